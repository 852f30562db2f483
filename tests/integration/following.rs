//! Tests of `outdated`, `bump`, `drop` and `nightly` on the hand-written packages of an adopted overlay.
//! Real Portage reads the ebuilds.

use serde_json::Value;

use crate::support::hand_written::{HEAD, Overlay, PHASES};
use crate::support::{SOURCE_SPEC, System, Upload, run};

const COMMIT: &str = "3f85508cddcba4e4a8a22414af379816f7945222";
const PATCH: &str = "--- a/content\n+++ b/content\n@@ -1 +1 @@\n-good\n+good and patched\n";

fn entry<'a>(output: &'a Value, name: &str) -> &'a Value {
    let mut packages = output["packages"].as_array().unwrap().iter();
    packages
        .find(|it| it["package"] == format!("app-misc/{name}"))
        .unwrap()
}

#[test]
fn outdated_follows_hand_written_packages_and_says_why_it_cannot_follow_the_others() {
    let overlay = Overlay::new();
    for name in [
        "plain",
        "builds",
        "corrected",
        "alone",
        "gone",
        "nameless",
        "perl",
        "broken",
    ] {
        overlay.add(name, "");
    }
    overlay.releases(
        "plain",
        &[
            ("v1.1", ""),
            ("v1.2-rc1", ""),
            ("v20190101", ""),
            ("other-v7", ""),
        ],
    );
    overlay.bash("rm app-misc/builds/*.ebuild").ok();
    overlay.ebuild(
        "builds",
        "0_pre700",
        &HEAD.replace("v${PV}", "b${PV#0_pre}"),
    );
    overlay.releases("builds", &[("b700", ""), ("b1001", ""), ("v3.0", "")]);
    overlay.write(
        "specs/app-misc/corrected/package.yaml",
        "upstream: {github: {repo: example/elsewhere, tag: 'rel-${PV}'}}\nreleases: {within: '<3'}\n",
    );
    overlay.releases("elsewhere", &[("rel-2.0", ""), ("rel-3.0", "")]);
    overlay.write(
        "specs/app-misc/alone/package.yaml",
        "releases: {by-hand: true}\n",
    );
    overlay.server.remove("/example/gone.git/info/refs");
    overlay.remote_ids("nameless", &[]);
    overlay.remote_ids("perl", &[("cpan", "Some-Module")]);
    overlay.append(
        "app-misc/broken/broken-1.0.ebuild",
        "inherit no-such-eclass\n",
    );

    let output = overlay.run("outdated --json").exits(1).json();
    for (name, newer) in [
        ("plain", "1.1"),
        ("builds", "0_pre1001"),
        ("corrected", "2.0"),
    ] {
        assert_eq!(entry(&output, name)["newer"], serde_json::json!([newer]));
    }
    for (name, why) in [
        ("alone", "by-hand"),
        ("gone", "404"),
        ("nameless", "no remote-id"),
        ("perl", "cpan Some-Module"),
        ("broken", "no-such-eclass"),
    ] {
        let told = entry(&output, name)["not_followed"].to_string();
        assert!(told.contains(why), "{name}: {output}");
    }
    overlay
        .run("outdated perl")
        .ok()
        .says("not followed: no feed is known for cpan");
}

#[test]
fn a_bump_copies_the_newest_ebuild_and_a_drop_takes_only_its_own_lines() {
    let overlay = Overlay::new();
    let data = "SRC_URI+=\" test? ( https://github.com/example/data.tar.gz )\"\n";
    overlay.add("plain", "");
    overlay.ebuild("plain", "1.1-r2", &format!("{HEAD}{data}{PHASES}"));
    overlay.distfile("plain", "data.tar.gz", b"data");
    overlay.write("app-misc/plain/plain-9999.ebuild", "EAPI=8\nSLOT=0\n");
    overlay.releases(
        "plain",
        &[("v1.2", "passed over"), ("v1.10", "good, and new")],
    );
    let overlay = overlay.started();
    let manifest = || overlay.read("app-misc/plain/Manifest");
    let before = manifest();

    overlay.append("app-misc/plain/metadata.xml", "\n");
    overlay.run("bump --commit").exits(1).says("not committed");
    overlay.git("checkout -q .");
    overlay
        .run("bump --commit")
        .ok()
        .says("app-misc/plain: add 1.10");
    let year = overlay.bash("date -u +%Y").stdout;
    let copy = format!("{HEAD}{data}{PHASES}").replace("2025", year.trim());
    assert_eq!(
        overlay.read("app-misc/plain/plain-1.10.ebuild"),
        copy.replace("\"amd64\"", "\"~amd64\"")
    );
    let line = overlay.line_for("plain-1.10.tar.gz");
    assert_eq!(manifest(), format!("{before}{line}\n"));
    assert_eq!(
        overlay.git("show --format=%s --name-status"),
        "app-misc/plain: add 1.10\n\nM\tapp-misc/plain/Manifest\nA\tapp-misc/plain/plain-1.10.ebuild\n"
    );
    overlay.run("bump --commit").ok().says("up to date");

    // The feed would bring a dropped release back, and the older ebuild still needs the data.
    overlay.run("drop plain-1.10 --commit").ok();
    assert_eq!(manifest(), before);
    overlay
        .run("outdated")
        .exits(1)
        .says("it was dropped")
        .says("-> 1.2");
    overlay.run("bump plain --to 1.10").ok();
    overlay.run("bump --commit").ok().says("plain: add 1.10");
    assert!(!overlay.path("specs/app-misc").exists());
    overlay
        .run("drop plain-1.1 --commit")
        .ok()
        .says("app-misc/plain: drop 1.1");
    assert!(!manifest().contains("plain-1.1.tar") && manifest().contains("data.tar"));

    overlay
        .run("drop --all plain --commit")
        .ok()
        .says("treeclean");
    assert!(!overlay.path("app-misc").exists());
    assert_eq!(overlay.git("status --short"), "");
}

#[test]
fn a_drop_breaks_no_link_and_outlasts_a_takeover() {
    let overlay = Overlay::new();
    overlay.add("plain", "");
    overlay.ebuild("plain", "1.2", HEAD);
    overlay
        .bash("ln -s plain-1.0.ebuild app-misc/plain/plain-1.1.ebuild")
        .ok();
    overlay.releases("plain", &[("v1.0", "good\n"), ("v1.2", "good\n")]);
    let overlay = overlay.started();
    overlay.run("drop plain-1.0").exits(1).says("is a link to");
    overlay
        .run("drop plain-1.0 plain-1.1 plain-1.2")
        .exits(2)
        .says("drop --all");
    overlay.run("drop plain-1.2 --commit").ok();

    let spec = SOURCE_SPEC.replace("example/demo", "example/plain");
    overlay.write("specs/app-misc/plain/package.yaml", spec);
    overlay
        .run("bump --commit")
        .ok()
        .says("v1.2: it was dropped")
        .says("add 1.0");
    assert!(!overlay.path("specs/app-misc/plain/followed.json").exists());
    assert_eq!(overlay.git("status --short"), "");
}

#[test]
fn keep_spares_the_target_of_a_link_and_a_whole_drop_leaves_no_link() {
    let overlay = Overlay::new();
    overlay.add("plain", "");
    overlay.edit("app-misc/plain/plain-1.0.ebuild", "\"amd64", "\"~amd64");
    overlay
        .bash("ln -s plain-1.0.ebuild app-misc/plain/plain-9999.ebuild")
        .ok();
    overlay.write("specs/app-misc/plain/package.yaml", "releases: {keep: 1}\n");
    overlay.releases("plain", &[("v1.1", "good")]);
    let overlay = overlay.started();
    overlay.run("bump --commit").ok().says("add 1.1");
    assert!(overlay.path("app-misc/plain/plain-9999.ebuild").exists());
    overlay.run("drop --all plain --commit").ok();
    assert!(!overlay.path("app-misc").exists());
}

#[test]
fn keep_drops_hand_written_versions_but_no_stable_one() {
    let overlay = Overlay::new();
    overlay.add("plain", "");
    overlay.ebuild("plain", "1.1", &HEAD.replace("\"amd64", "\"~amd64"));
    overlay.write("specs/app-misc/plain/package.yaml", "releases: {keep: 1}\n");
    overlay.releases("plain", &[("v1.2", "good")]);
    let overlay = overlay.started();
    overlay
        .run("bump --commit")
        .ok()
        .says("add 1.2, drop 1.1")
        .says("1.0 stays, because it is stable");
    assert_eq!(
        overlay.files("plain"),
        "Manifest metadata.xml plain-1.0.ebuild plain-1.2.ebuild\n"
    );
    let lines = ["1.0", "1.2"].map(|it| overlay.line_for(&format!("plain-{it}.tar.gz")) + "\n");
    assert_eq!(overlay.read("app-misc/plain/Manifest"), lines.concat());
}

#[test]
fn a_copy_that_would_be_wrong_is_not_made_and_its_line_is_named() {
    let github = "https://github.com/example";
    let cases = [
        (
            "commit",
            format!("SUB=\"{COMMIT}\"\nSRC_URI+=\" {github}/sub/archive/${{SUB}}.tar.gz\"\n"),
            format!(
                "commit-1.0.ebuild:13 pins a download that does not change with the version: SUB=\"{COMMIT}\""
            ),
        ),
        (
            "stamp",
            "MY_COMMIT=de298c2\n".to_owned(),
            ":13 pins a commit of the old release: MY_COMMIT=de298c2".to_owned(),
        ),
        (
            "masked",
            String::new(),
            "profiles/package.mask has =app-misc/masked-1.0".to_owned(),
        ),
        (
            "stale",
            String::new(),
            "the Manifest already has a different file named stale-1.1.tar.gz".to_owned(),
        ),
        (
            "vendor",
            format!("SRC_URI+=\" {github}/${{P}}-deps.tar.xz\"\n"),
            format!(":13 needs {github}/vendor-1.1-deps.tar.xz, which is not there"),
        ),
        (
            "named",
            "PATCHES=( \"${FILESDIR}\"/${P}-fix.patch )\n".to_owned(),
            ":13 needs files/named-1.1-fix.patch, which is not there".to_owned(),
        ),
        (
            "patched",
            "PATCHES=( \"${FILESDIR}\"/fix.patch )\n".to_owned(),
            "the patch fix.patch no longer applies".to_owned(),
        ),
        (
            "hidden",
            "IUSE=gui\nsrc_prepare() {\n\tno-such-tool || die\n\tdefault\n\t\
             use gui && eapply \"${FILESDIR}\"/fix.patch\n}\n"
                .to_owned(),
            "the patch fix.patch no longer applies".to_owned(),
        ),
        (
            "remote",
            format!("SRC_URI+=\" {github}/far.patch\"\nPATCHES=( \"${{DISTDIR}}\"/far.patch )\n"),
            "the patch far.patch no longer applies".to_owned(),
        ),
    ];
    let overlay = Overlay::new();
    for (name, lines, _) in &cases {
        overlay.add(name, lines);
        overlay.write(&format!("app-misc/{name}/files/fix.patch"), PATCH);
        overlay.releases(name, &[("v1.0.1", "good\n"), ("v1.1", "changed\n")]);
    }
    overlay.write("profiles/package.mask", "=app-misc/masked-1.0\n");
    overlay.distfile("stale", "stale-1.1.tar.gz", b"an older attempt");
    overlay.distfile("remote", "far.patch", PATCH.as_bytes());
    overlay
        .server
        .put("/example/far.patch", PATCH.as_bytes().to_vec());
    overlay.bash("rm ../distfiles/far.patch").ok();
    let overlay = overlay.started();
    let output = overlay.run("bump --json").ok().json();
    for (name, _, why) in &cases {
        let passed_over = &entry(&output, name)["passed_over"][0];
        assert_eq!(passed_over["reason"], "needs-person", "{passed_over}");
        assert!(
            passed_over["why"].as_str().unwrap().contains(why),
            "{passed_over}"
        );
    }
    overlay
        .run("bump stamp --to 1.1")
        .exits(1)
        .says("MY_COMMIT");
    assert_eq!(overlay.git("status --short"), "");

    overlay.write(
        "specs/app-misc/stamp/package.yaml",
        "releases: {constant: MY_COMMIT}\n",
    );
    overlay.run("bump stamp").ok().says("add 1.1");
    overlay
        .run("bump patched --to 1.0.1")
        .ok()
        .says("add 1.0.1")
        .never_says("note");
}

#[test]
fn patches_that_exclude_each_other_do_not_stop_a_copy() {
    let overlay = Overlay::new();
    overlay.add(
        "either",
        "IUSE='a b'\nsrc_prepare() {\n\tuse a && eapply \"${FILESDIR}\"/fix.patch\n\t\
         use b && eapply \"${FILESDIR}\"/fix.patch\n\tdefault\n}\n",
    );
    overlay.write("app-misc/either/files/fix.patch", PATCH);
    overlay.releases("either", &[("v1.1", "good\n")]);
    overlay
        .run("bump")
        .ok()
        .says("add 1.1")
        .says("the old release fails too");
}

#[test]
fn a_changed_python_requirement_needs_a_person_and_an_unchanged_one_does_not() {
    let overlay = Overlay::new();
    let sdist = |version, requirement: &str| {
        let requirements = [requirement, &format!("snake-core=={version}")];
        let lines = requirements.map(|it| format!("Requires-Dist: {it}"));
        Upload::sdist("snake", version, &[&lines[0], &lines[1]])
    };
    let ebuild = HEAD.replace(
        "github.com/example/${PN}/archive/refs/tags/v${PV}.tar.gz -> ",
        "files.example.org/packages/source/s/snake/",
    ) + "RDEPEND=\">=dev-python/six-1.10 ~dev-python/snake-core-${PV} dev-lang/python:3.12\"\n\
         IUSE=test\nBDEPEND=\"test? ( >=dev-python/six-1.17 dev-python/sympy )\"\n";
    overlay.write("app-misc/snake/snake-1.0.ebuild", ebuild);
    overlay.remote_ids("snake", &[("github", "example/snake"), ("pypi", "snake")]);
    let mut uploads = vec![sdist("1.0", "six>=1.10"), sdist("1.1", "six >= 1.10")];
    overlay.distfile("snake", "snake-1.0.tar.gz", &uploads[0].bytes());
    overlay.server.put_index("snake", &uploads);
    overlay.run("bump").ok().says("add 1.1");

    for (version, requirement, why) in [
        (
            "1.2",
            "six>=1.16",
            "it requires six>=1.16 in place of six>=1.10",
        ),
        (
            "1.3",
            "six[all]>=1.10",
            "it requires six[all]>=1.10 in place of",
        ),
        (
            "1.4",
            "six>=1.10\nRequires-Dist: sympy",
            "it now requires sympy",
        ),
        (
            "1.5",
            "six>=1.10\nRequires-Python: >=3.13",
            "it no longer supports Python 3.12",
        ),
    ] {
        uploads.push(sdist(version, requirement));
        overlay.server.put_index("snake", &uploads);
        overlay
            .run("bump")
            .ok()
            .says(&format!("needs a person: {why}"));
        assert!(!overlay.files("snake").contains(version));
    }
}

#[test]
fn a_list_of_crates_is_copied_only_while_cargo_lock_has_the_same_ones() {
    let overlay = Overlay::new();
    overlay.add(
        "rusty",
        "CRATES=adler2-2.0.1\nSRC_URI+=\" https://github.com/${CRATES}.crate\"\n",
    );
    let release = |version: &str, of_crate: &str, rust: &str| {
        let lock = format!(
            "[[package]]\nname = 'rusty'\nversion = '{version}'\n\
             [[package]]\nname = 'adler2'\nversion = '{of_crate}'\nsource = 'registry'\n"
        );
        let bytes = Upload::sdist("rusty", version, &[])
            .with("rust/Cargo.lock", lock)
            .with(
                "rust/Cargo.toml",
                format!("[package]\nrust-version = \"{rust}\"\n"),
            )
            .bytes();
        let path = format!("/example/rusty/archive/refs/tags/v{version}.tar.gz");
        overlay
            .server
            .put_tags("example/rusty", &[&format!("v{version}")]);
        overlay.server.put(&path, bytes.clone());
        bytes
    };
    overlay.write("app-misc/rusty/Manifest", "");
    overlay.distfile(
        "rusty",
        "rusty-1.0.tar.gz",
        &release("1.0", "2.0.1", "1.80"),
    );
    overlay.distfile("rusty", "adler2-2.0.1.crate", b"a crate");
    release("1.1", "2.0.1", "1.80");
    overlay.run("bump").ok().says("add 1.1");
    release("1.1.1", "2.0.1", "1.85");
    overlay.run("bump").ok().says("it now requires Rust 1.85");
    release("1.2", "2.0.2", "1.80");
    overlay
        .run("bump")
        .ok()
        .says("rusty-1.1.ebuild:13 pins the crates of the old release: CRATES=");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_hand_written_bump_waits_for_review_and_its_merge_needs_no_second_build() {
    let overlay = Overlay::new();
    overlay.add("sound", "PATCHES=( \"${FILESDIR}\"/fix.patch )\n");
    overlay.write("app-misc/sound/files/fix.patch", PATCH);
    overlay.edit("app-misc/sound/sound-1.0.ebuild", "\"amd64", "\"~amd64");
    overlay.write("specs/app-misc/sound/package.yaml", "releases: {keep: 1}\n");
    let overlay = overlay.started();
    overlay.releases("sound", &[("v1.1", "good\n")]);
    run(&mut overlay.night_command(&["--review"])).ok();
    assert_eq!(overlay.published(), ["sound-1.0"]);

    // A newer release that needs a person's help must not remove the review branch.
    overlay.releases("sound", &[("v1.1", "good\n"), ("v1.2", "changed\n")]);
    run(&mut overlay.night_command(&["--review"])).says("no longer applies");
    overlay.git("fetch -q --prune");
    overlay.releases("sound", &[("v1.1", "good\n")]);
    overlay
        .bash("git merge -q origin/review/app-misc/sound-1.1; git push -q origin main")
        .ok();
    let line = overlay.line_for("sound-1.1.tar.gz");
    assert_eq!(overlay.read("app-misc/sound/Manifest"), line + "\n");
    run(&mut overlay.night_command(&["--review"])).ok();
    assert_eq!(overlay.published(), ["sound-1.1"]);
    let cells = overlay.report()["cells"].as_array().unwrap().clone();
    assert!(
        !cells.is_empty() && cells.iter().all(|it| it["reused"] == true),
        "{cells:?}"
    );
}

#[test]
fn a_night_bumps_one_hand_written_package_holds_one_and_asks_for_a_person_on_a_third() {
    let overlay = Overlay::new();
    overlay.add("sound", "");
    overlay.add("failing", "");
    overlay.add("pinned", &format!("BUILD_COMMIT=\"{COMMIT}\"\n"));
    let overlay = overlay.started();
    let system = System::new(&overlay);
    let scan = || {
        let script = "printf '[authors]\\nlocation = /project\\n' > /etc/portage/repos.conf/overlay.conf
            cd /project; pkgcheck scan --cache=-git -R FormatReporter --format '{package} {name}' | sort -u";
        system.sh(script).ok().stdout
    };
    let complaints = scan();

    overlay.releases("sound", &[("v1.1", "good, and new\n")]);
    overlay.releases("failing", &[("v1.1", "bad\n")]);
    overlay.releases("pinned", &[("v1.1", "good\n")]);
    overlay.night().exits(1).says("BUILD_COMMIT");
    assert_eq!(overlay.listed("published"), ["sound-1.1"]);
    assert_eq!(overlay.listed("held"), ["failing-1.1"]);
    assert_eq!(overlay.listed("passed_over"), ["pinned-v1.1"]);
    assert_eq!(
        overlay.published(),
        ["failing-1.0", "pinned-1.0", "sound-1.0", "sound-1.1"]
    );
    assert_eq!(overlay.git("status --short"), "");
    assert_eq!(scan(), complaints);
    system
        .sh("echo '*/*::authors' > /etc/portage/package.accept_keywords/overlay")
        .ok();
    system.emerge("app-misc/sound");
    system
        .sh("cat /usr/share/sound/content")
        .ok()
        .says("good, and new");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_hold_stands_with_no_commit_until_a_person_mends_the_ebuild_that_is_copied() {
    let overlay = Overlay::new();
    overlay.add("failing", "");
    let overlay = overlay.started();
    overlay.releases("failing", &[("v1.1", "bad\n")]);
    overlay.night().exits(1);
    let head = overlay.git("rev-parse HEAD");
    overlay.night().exits(1);
    assert_eq!(overlay.git("rev-parse HEAD"), head);
    overlay.maintain("sed -i 's/grep -q good/grep -q -e good -e bad/' app-misc/failing/*.ebuild");
    overlay.night().ok();
    assert_eq!(overlay.listed("published"), ["failing-1.1"]);
    assert!(!overlay.path("specs/app-misc").exists());
}
