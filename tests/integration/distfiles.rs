//! Tests of extra distfiles beside upstream's main source, and of live ebuilds.

use crate::support::{Project, SOURCE_SPEC, System, packed, sha256};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const EBUILD: &str = "overlay/app-misc/demo/demo-1.0.ebuild";
const MANIFEST: &str = "overlay/app-misc/demo/Manifest";
const DISTFILES: &str = "use: {extra: More}
distfiles:
  - https://github.com/x/weights-7.bin
  - {url: 'https://github.com/x/v${PV}/data.tar.gz', use: extra}
";

fn with_distfiles() -> Project {
    let project = Project::with_demo(&format!("{SOURCE_SPEC}{DISTFILES}"));
    project.server.put_tags("example/demo", &["v1.0"]);
    project.server.put("/x/weights-7.bin", "weights");
    project.server.put_archive("/x/v1.0/data.tar.gz", "one");
    project
        .run("generate")
        .exits(2)
        .says("weights-7.bin is not locked")
        .says("nvoverlay bump");
    project.run("bump").ok();
    project
}

#[test]
fn more_distfiles_are_named_and_locked_like_the_first() {
    let project = with_distfiles();
    let uris = "\thttps://github.com/x/weights-7.bin
\textra? ( https://github.com/x/v${PV}/data.tar.gz -> ${P}-data.tar.gz )
";
    assert!(
        project.read(EBUILD).contains(uris),
        "{}",
        project.read(EBUILD)
    );

    project.server.put_archive(
        "/example/demo/archive/refs/tags/v2.0.tar.gz",
        "the second release",
    );
    let data = project.server.put_archive("/x/v2.0/data.tar.gz", "two");
    project
        .bash("nvoverlay bump demo --to 2.0 && nvoverlay verify")
        .ok();
    let manifest = project.read(MANIFEST);
    assert_eq!(manifest.lines().count(), 5);
    assert!(manifest.contains(&format!(
        "demo-2.0-data.tar.gz {} SHA256 {}",
        data.len(),
        sha256(&data)
    )));

    project.edit(SPEC, "weights-7", "weights-8");
    project.server.put("/x/weights-8.bin", "for both versions");
    project.run("bump demo --to 2.0").ok();

    project.write(SPEC, SOURCE_SPEC);
    project.run("bump").ok();
    assert!(
        !project
            .read("specs/app-misc/demo/lock.json")
            .contains("weights")
    );
}

#[test]
fn another_url_under_a_locked_name_must_have_the_same_bytes() {
    let project = with_distfiles();
    project.edit(SPEC, "x/weights", "y/weights");
    project.server.put("/y/weights-7.bin", "changed");
    project
        .run("bump")
        .exits(1)
        .says("weights-7.bin has changed");
    project.server.put("/y/weights-7.bin", "weights");
    project.run("bump").ok();
    assert!(project.read(EBUILD).contains("y/weights-7.bin"));
}

#[test]
fn two_packages_can_each_wait_for_a_new_distfile() {
    let project = with_distfiles();
    project.bash("cp -r specs/app-misc/{demo,twin}; nvoverlay bump; sed -i s/weights-7/weights-8/ specs/*/*/*.yaml").ok();
    project.server.put("/x/weights-8.bin", "newer");
    project.bash("nvoverlay bump && nvoverlay check").ok();
}

#[test]
fn a_fetch_restricted_file_is_taken_from_distdir_and_never_requested() {
    let sdk = "distfiles: {url: 'https://github.com/log-in?to=sdk', name: 'sdk-${PV}.zip', fetch-restricted: true}\n";
    let project = Project::with_demo(&format!("{SOURCE_SPEC}{sdk}"));
    project.server.put("/log-in", "a form");
    project
        .run("bump demo --to 1.0")
        .exits(3)
        .says("save it as")
        .says("sdk-1.0.zip");
    project
        .bash("printf sdk > $DISTDIR/sdk-1.0.zip; nvoverlay bump demo --to 1.0")
        .exits(3)
        .says("not the kind of file that its name says");
    let sdk = packed("sdk.zip", "sdk", "the kit");
    std::fs::write(project.outside("distfiles/sdk-1.0.zip"), &sdk).unwrap();
    project
        .bash("nvoverlay bump demo --to 1.0; nvoverlay verify")
        .ok();
    assert!(project.read(MANIFEST).contains(&sha256(sdk)));
    let ebuild = project.read(EBUILD);
    for part in [
        "\tmirror+https://github.com/example/demo/",
        "\tsdk-${PV}.zip\n",
        "RESTRICT=\"fetch\"",
        "pkg_nofetch() {\n\teinfo \"Download sdk-${PV}.zip into DISTDIR, from\"\n\teinfo \"https://github.com/log-in?to=sdk\"\n}",
    ] {
        assert!(ebuild.contains(part), "{ebuild}");
    }
    project
        .bash("printf bad > $DISTDIR/sdk-1.0.zip; nvoverlay verify")
        .exits(1);
}

#[test]
fn an_asset_with_no_version_in_its_name_gets_one() {
    let project = Project::empty();
    project.write(
        SPEC,
        SOURCE_SPEC.replace(
            "example/demo",
            "{repo: example/demo, assets: {amd64: demo-linux.tgz}}",
        ),
    );
    let release =
        |tag| format!(r#"{{"tag_name": "{tag}", "assets": [{{"name": "demo-linux.tgz"}}]}}"#);
    project.server.put_releases(
        "example/demo",
        format!("[{}, {}]", release("v1.0"), release("v2.0")),
    );
    let [_, second] = ["v1.0", "v2.0"].map(|tag| {
        project.server.put_archive(
            &format!("/example/demo/releases/download/{tag}/demo-linux.tgz"),
            tag,
        )
    });
    project
        .bash("nvoverlay bump demo --to 1.0; nvoverlay bump")
        .ok();
    assert!(
        project
            .read(EBUILD)
            .contains("/v${PV}/demo-linux.tgz -> ${P}-linux.tgz")
    );
    assert!(project.read(MANIFEST).contains(&format!(
        "demo-2.0-linux.tgz {} SHA256 {}",
        second.len(),
        sha256(&second)
    )));
}

#[test]
fn a_live_ebuild_clones_has_no_keywords_and_needs_no_revision_or_proof() {
    let project = with_distfiles();
    project.append(
        SPEC,
        "live: true\nrevision: 3\nsource-dir: demo-${PV}/src\noverrides: {9999: {pdepend: a/b}}\n",
    );
    let project = project.committed();
    let live = project.read("overlay/app-misc/demo/demo-9999.ebuild");
    for part in [
        "inherit git-r3 cmake",
        "EGIT_REPO_URI=\"https://github.com/example/demo.git\"",
        "v1.0/data.tar.gz -> demo-1.0-data.tar.gz",
        "src_unpack() {\n\tgit-r3_src_unpack\n\tdefault\n}",
    ] {
        assert!(live.contains(part), "{live}");
    }
    for absent in ["KEYWORDS", "EGIT_COMMIT", "archive/refs", "\nS="] {
        assert!(!live.contains(absent), "{live}");
    }
    project.run("plan --sm 90").ok().never_says("9999");

    project.run("publish").ok();
    project.edit(SPEC, "a/b", "a/c");
    project
        .bash("nvoverlay generate && git commit -qam Live")
        .ok();
    project.write(
        "results/results.json",
        include_str!("../fixtures/results-format-1.json"),
    );
    project.run("publish --require results").ok();
}

/// Locks a package whose source is the asset `source`. Each entry of `distfiles` is a file name and an optional USE
/// flag. Every archive contains one file, in a folder that is named like the archive, with hyphens instead of dots.
fn lock_archives(project: &Project, package: &str, source: &str, distfiles: &[&str], more: &str) {
    let serve = |folder: &str, name: &str| {
        let kind = match name.rsplit('.').next().unwrap() {
            "crate" => "gz",
            "whl" | "jar" | "ZIP" => "zip",
            other => other,
        };
        let archive = packed(kind, &name.replace('.', "-"), name);
        project.server.put(&format!("{folder}/{name}"), archive);
    };
    serve(&format!("/x/{package}/releases/download/v1"), source);
    project.server.put_releases(
        &format!("x/{package}"),
        format!(r#"[{{"tag_name": "v1", "assets": [{{"name": "{source}"}}]}}]"#),
    );
    let distfiles = distfiles.iter().map(|distfile| {
        let (name, flag) = distfile.split_once(' ').unwrap_or((distfile, "null"));
        serve("/x", name);
        format!("{{url: 'https://github.com/x/{name}', use: {flag}}}")
    });
    let spec = format!(
        "description: Archives of several kinds
homepage: https://example.org/demo
license: MIT
upstream: {{github: {{repo: x/{package}, assets: {{amd64: {source}}}}}}}
distfiles: [{}]
{more}",
        Vec::from_iter(distfiles).join(", ")
    );
    project.write(&format!("specs/app-misc/{package}/package.yaml"), spec);
    project.run(&format!("bump {package}")).ok();
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn every_kind_of_archive_is_unpacked_and_pkgcheck_is_clean() {
    const INSTALLS: &str = "phases:
  src_install: |
    [[ -f content ]] || die
    insinto /usr/share/${PN}
    doins -r \"${WORKDIR}\"/*
";
    let project = Project::empty();
    lock_archives(&project, "zipped", "a-1.zip", &[], INSTALLS);
    let others = [
        "c-1.crate",
        "d-1.zst",
        "e-1.tar.xz",
        "f-1.whl on",
        "g-1.jar on",
        "h-1.ZIP on",
        "i-1.zip off",
    ];
    let more = format!("use: {{on: Wanted, off: Unwanted}}\n{INSTALLS}");
    lock_archives(&project, "mixed", "b-1.tar.zst", &others, &more);

    let system = System::new(&project);
    system.sh("nvoverlay -C /project check --pkgcheck").ok();
    system
        .sh("echo app-misc/mixed on > /etc/portage/package.use/mixed")
        .ok();
    // The system has no unzip until Portage installs it as a dependency.
    system.emerge("app-misc/zipped app-misc/mixed");
    let list = "cd /usr/share; tar -xOf mixed/d-1; echo; grep -h '' {zipped,mixed}/*/content";
    assert_eq!(
        Vec::from_iter(system.sh(list).ok().stdout.lines()),
        [
            "d-1.zst",
            "a-1.zip",
            "b-1.tar.zst",
            "c-1.crate",
            "e-1.tar.xz",
            "f-1.whl",
            "g-1.jar",
            "h-1.ZIP"
        ]
    );
}

#[test]
fn an_ebuild_gets_only_the_unpackers_that_its_spec_lacks() {
    const FLAGS: &str = "use: {x: One, y: Two}\n";
    let project = Project::empty();
    let own = "inherit: unpacker\nbdepend: app-arch/zstd\n";
    let replaced = "phases: {src_unpack: unzip it}\n";
    let binary = "build: {prebuilt: {install: {from: bin, to: /opt/demo}}}\n";
    for (package, source, distfiles, more, eclasses, tools) in [
        ("a", "a-1.tgz", &["b-1.tar.xz"][..], "", "", ""),
        ("c", "c-1.zip", &["d-1.jar x"], "", "", "app-arch/unzip"),
        ("e", "e-1.crate", &[], "", "more-archives", ""),
        (
            "f",
            "f-1.tgz",
            &["g-1.zip x", "h-1.whl x", "i-1.tar.zst y"],
            "",
            "more-archives",
            "y? ( app-arch/zstd ) x? ( app-arch/unzip )",
        ),
        ("j", "j-1.tar.zst", &[], own, "unpacker", "app-arch/zstd"),
        ("k", "k-1.whl", &[], replaced, "", "app-arch/unzip"),
        (
            "l",
            "l-1.tar.zst",
            &["m-1.zip x"],
            binary,
            "nvidia-prebuilt",
            "app-arch/zstd x? ( app-arch/unzip )",
        ),
    ] {
        lock_archives(
            &project,
            package,
            source,
            distfiles,
            &format!("{FLAGS}{more}"),
        );
        let ebuild = format!("overlay/app-misc/{package}/{package}-1.ebuild");
        let read = format!("inherit() {{ all=$*; }}; set +u; source {ebuild}; echo $all/ $BDEPEND");
        assert_eq!(
            project.bash(&read).ok().stdout.trim(),
            format!("{eclasses}/ {tools}").trim()
        );
    }
}

#[test]
fn a_clone_is_followed_by_the_unpacker_that_its_distfiles_need() {
    let more = "live: true\ndistfiles: https://github.com/x/data-7.tar.zst\n";
    let project = Project::with_demo(&format!("{SOURCE_SPEC}{more}"));
    project.server.put_archive("/x/data-7.tar.zst", "data");
    project.run("bump demo --to 1.0").ok();
    let live = project.read("overlay/app-misc/demo/demo-9999.ebuild");
    let phase = "src_unpack() {\n\tgit-r3_src_unpack\n\tmore-archives_src_unpack\n}";
    assert!(live.contains(phase), "{live}");
}
