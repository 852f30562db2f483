//! Sources beside upstream's own, and live ebuilds.

use crate::support::{Project, SOURCE_SPEC, packed, sha256};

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
    project
        .server
        .put("/repos/example/demo/tags", r#"[{"name": "v1.0"}]"#);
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
        .says("not what its name says");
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
    project.server.put(
        "/repos/example/demo/releases",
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
