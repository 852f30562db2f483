//! Tests of a package's later life: the package becomes stable, is revised, moves, and is removed.

use crate::support::{Project, SOURCE_SPEC};

const SPEC: &str = "specs/app-misc/demo/package.yaml";

fn keywords(project: &Project) -> String {
    let script = "cd overlay/app-misc/demo; for it in *.ebuild; do echo $it $(grep KEYWORDS $it); done | LC_ALL=C sort";
    project.bash(script).ok().stdout
}

#[test]
fn only_the_named_version_is_stable_and_no_bump_drops_it() {
    let project = Project::with_demo(&format!(
        "{SOURCE_SPEC}releases: {{keep: 1}}\nstable: {{amd64: [1.0, 1.5]}}\n"
    ));
    project.run("generate").ok().says("lists 1.5 as stable");
    project.server.put_tags("example/demo", &["v2.0"]);
    project
        .server
        .put_archive("/example/demo/archive/refs/tags/v2.0.tar.gz", "two");
    project.run("bump").ok();
    assert_eq!(
        keywords(&project),
        "demo-1.0.ebuild KEYWORDS=\"amd64 ~arm64\"\ndemo-2.0.ebuild KEYWORDS=\"~amd64 ~arm64\"\n"
    );
}

#[test]
fn a_new_revision_of_a_stable_version_is_testing_beside_the_old_one() {
    for stable in ["stable: {amd64: 1.0}", "keywords: [amd64, ~arm64]"] {
        let project = Project::with_demo(&format!(
            "{SOURCE_SPEC}{stable}\npatches: old.patch\ndistfiles: https://github.com/data-7.bin\n"
        ));
        project.write("specs/app-misc/demo/files/old.patch", "old");
        project.server.put("/data-7.bin", "data");
        project.run("bump demo --to 1.0").ok();
        let project = project.committed();

        project.write("specs/app-misc/demo/files/old.patch", "new");
        project
            .run("generate --revbump")
            .exits(2)
            .says("another name");
        project
            .bash("mv specs/app-misc/demo/files/{old,new}.patch")
            .ok();
        project.write(SPEC, format!("{SOURCE_SPEC}{stable}\npatches: new.patch\n"));
        project
            .run("generate --revbump --dry-run")
            .ok()
            .says("demo-1.0-r1.ebuild");
        assert!(!project.path("specs/app-misc/demo/stable").exists());
        let lost = "nvoverlay generate --revbump >&2; nvoverlay check >&2; git diff --name-only overlay/app-misc";
        assert_eq!(project.bash(lost).ok().stdout, "");
        assert_eq!(
            keywords(&project),
            "demo-1.0-r1.ebuild KEYWORDS=\"~amd64 ~arm64\"\ndemo-1.0.ebuild KEYWORDS=\"amd64 ~arm64\"\n"
        );

        project
            .bash("rm -r specs/app-misc/demo/stable; nvoverlay generate")
            .ok();
        assert_eq!(
            keywords(&project),
            "demo-1.0-r1.ebuild KEYWORDS=\"amd64 ~arm64\"\n"
        );
        assert!(
            !project
                .read("overlay/app-misc/demo/Manifest")
                .contains("data-7")
        );
    }
}

#[test]
fn a_kept_revision_is_neither_dropped_nor_renamed_by_accident() {
    let project = Project::with_demo(&format!("{SOURCE_SPEC}stable: {{amd64: 1.0}}\n")).committed();
    project.append(SPEC, "rdepend: a/b\n");
    project
        .bash("nvoverlay generate --revbump; git add -A; git commit -qm Revise")
        .ok();
    project
        .run("drop demo-1.0-r1")
        .exits(2)
        .says("one of several revisions");

    project.append(SPEC, "moved-from: app-misc/demo\n");
    project
        .bash("mv specs/app-misc/{demo,other}; nvoverlay generate")
        .exits(2)
        .says("demo-1.0.ebuild has the package's former name");
    project
        .bash("mv specs/app-misc/{other,demo}; git checkout -q specs; nvoverlay drop demo-1.0 --commit")
        .ok()
        .says(" app-misc/demo: drop 1.0\n");
}

#[test]
fn a_move_is_announced_and_leaves_no_dependency_dangling() {
    let project = Project::frozen();
    // PyTorch is removed because its dependency on cuDNN is derived, and so would follow the move automatically.
    project.bash("rm -r specs/sci-ml/pytorch-bin").ok();
    let project = project.committed();
    project
        .bash("mkdir specs/sci-libs; git mv specs/{dev-libs,sci-libs}/cudnn")
        .ok();
    let gone = "sci-ml/cudnn-frontend depends on dev-libs/cudnn, which would be left with no spec";
    project.run("check").exits(1).says(gone);
    project
        .run("generate")
        .exits(1)
        .says(gone)
        .says("moved-from");

    project.append(
        "specs/sci-libs/cudnn/package.yaml",
        "moved-from: dev-libs/cudnn\n",
    );
    project
        .bash("nvoverlay generate && git add -A && git commit -qm Move")
        .ok();
    assert_eq!(
        project.read("overlay/profiles/updates/nvoverlay"),
        "move dev-libs/cudnn sci-libs/cudnn\n"
    );
    assert!(
        project
            .path("overlay/sci-libs/cudnn/cudnn-9.14.0.64-r101.ebuild")
            .exists()
    );
    for command in ["check", "publish"] {
        project
            .run(command)
            .exits(1)
            .says("which has moved to sci-libs/cudnn");
    }
    let mend = "sed -i s,dev-libs/cudnn,sci-libs/cudnn, specs/sci-ml/*/package.yaml";
    project
        .bash(&format!(
            "{mend}; nvoverlay generate --in-place; nvoverlay check"
        ))
        .ok();
}

#[test]
fn a_whole_package_is_removed_only_if_nothing_needs_it() {
    let project = Project::frozen().committed();
    let before = project.contents();
    project.run("drop nvbit").exits(2).says("--all");
    project
        .run("drop --all cutensor")
        .exits(1)
        .says("depends on dev-libs/cutensor");
    project
        .run("drop --all cudnn")
        .exits(2)
        .says("the release requires `nvidia-cudnn-cu13");
    project
        .run("drop --all dev-util/cuda")
        .exits(2)
        .says("extended by dev-util/nvidia-cuda-toolkit");
    assert!(project.contents() == before);

    project
        .run("drop --all nvbit --commit")
        .ok()
        .says("dev-util/nvbit: treeclean");
    assert_eq!(
        project
            .bash("git status --short; git ls-files '*/nvbit/*'")
            .ok()
            .stdout,
        ""
    );
    project.run("check").ok();
}

#[test]
fn products_ask_for_a_revision_only_where_they_decide_what_is_installed() {
    const LIBRARY: &str = "library: build, ";
    const READS: &str = "phases: {pkg_postinst: 'elog ${NVIDIA_HEADERS}'}\n";
    let flagged = |x, y| format!("[{{use: x, libraries: {x}}}, {{use: y, libraries: {y}}}]");
    let plain = |libraries| format!("[{{use: x, libraries: z}}, {{libraries: {libraries}}}]");
    let headers = |headers| format!("{{headers: {headers}}}");
    for (build, more, old, new, asks) in [
        (LIBRARY, "", plain("[a, b]"), plain("[b, a]"), true),
        (LIBRARY, "", plain("[a, b]"), plain("[a, c]"), false),
        (LIBRARY, "", plain("a"), plain("a").replace('z', "w"), false),
        (LIBRARY, "", plain("a"), plain("[]"), true),
        (LIBRARY, "", flagged("a", "b"), flagged("a", "c"), true),
        (
            LIBRARY,
            "",
            flagged("a", "b"),
            flagged("[a, c]", "b"),
            false,
        ),
        (LIBRARY, "", headers("a.h"), headers("b.h"), false),
        ("", "", plain("[a, b]"), plain("[b, a]"), false),
        ("", "inherit: cuda-library\n", plain("a"), plain("b"), true),
        ("", READS, headers("a.h"), headers("b.h"), true),
        ("", "inherit: mine\n", headers("a.h"), headers("b.h"), true),
    ] {
        let spec = |products| {
            let make = format!("make: {{{build}products: {products}}}");
            SOURCE_SPEC.replace("cmake:", &make) + "use: {x: One, y: Two}\n" + more
        };
        let project = Project::with_demo(&spec(&old));
        project.write("templates/eclass/mine.eclass", "DOCS=${NVIDIA_HEADERS}\n");
        let project = project.committed();
        project.write(SPEC, spec(&new));
        let generated = project.run("generate");
        assert_eq!(
            (generated.code, generated.stderr.contains("--revbump")),
            (Some(i32::from(asks)), asks),
            "{old} to {}{}",
            spec(&new),
            generated.stderr
        );
    }
}

#[test]
fn another_first_library_of_a_binary_package_asks_for_a_revision() {
    let project = Project::frozen().committed();
    // Another release of nvoverlay may have recorded different digests of what the same ebuilds install.
    project
        .bash("sed -i 's/^# recipe /&0/' overlay/.nvoverlay.sha256; git commit -qam Older; nvoverlay generate")
        .ok();
    project.edit(
        "specs/dev-libs/cudnn/package.yaml",
        "[cudnn, cudnn_adv,",
        "[cudnn_adv, cudnn,",
    );
    project
        .run("generate")
        .exits(1)
        .says("cudnn-9.14.0.64")
        .never_says("cudnn-8");
}
