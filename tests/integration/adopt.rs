//! Tests of `init --adopt`, which adds a project to an existing overlay.

use std::path::PathBuf;

use crate::support::{
    Demo, Project, Ran, SOURCE_SPEC, System, outcomes, repository, stack_project,
};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const MASKS: &str = "profiles/package.mask";

fn authors_overlay() -> PathBuf {
    repository().join("tests/fixtures/authors-overlay")
}

fn adopt(project: &Project, addition: &str) {
    project
        .bash(
            "nvoverlay init . --adopt && nvoverlay generate && git add -A && git commit -qm Adopt",
        )
        .ok();
    project.write(SPEC, format!("{SOURCE_SPEC}{addition}"));
    project
        .server
        .put_archive("/example/demo/archive/refs/tags/v1.0.tar.gz", "one");
    project.run("bump demo --to 1.0 --commit").ok();
}

/// Returns the lines that the first commit has and the last commit lacks.
fn lost_lines(project: &Project) -> String {
    let first = "$(git rev-list --max-parents=0 HEAD)";
    project
        .bash(&format!("git diff --numstat {first} | awk '$2 != 0'"))
        .ok()
        .stdout
}

#[test]
fn generated_packages_join_the_authors_and_nothing_of_theirs_changes() {
    let project = Project::copy_of(&authors_overlay());
    let masks = project.read(MASKS);
    project.run("init .").exits(2).says("--adopt");
    adopt(&project, "mask: not ready\n");

    assert_eq!(lost_lines(&project), "");
    assert_eq!(project.bash("git status --short").stdout, "");
    assert!(!project.path("overlay").exists());
    assert!(
        project
            .read("specs/overlay.yaml")
            .contains("name: authors\n")
    );
    assert!(project.read("app-misc/demo/Manifest").contains(" BLAKE2B "));
    assert!(
        project
            .read(MASKS)
            .contains("# not ready\n~app-misc/demo-1.0\n")
    );
    assert_eq!(project.run("check").ok().stderr, "");
    project
        .bash("git clone -q . ../clone && nvoverlay -C ../clone check && nvoverlay publish")
        .ok();
    project.bash("git diff --exit-code main sync").ok();

    // The author edits the shared file again. Our commit must not include that edit.
    project.append(MASKS, "app-misc/later\n");
    project.run("check").ok();
    project.run("drop --all demo --commit").ok();
    assert_eq!(project.read("profiles/categories"), "specs\napp-misc\n");
    assert_eq!(project.read(MASKS), format!("{masks}app-misc/later\n"));
    assert_eq!(
        project.bash(&format!("git show HEAD:{MASKS}")).stdout,
        masks
    );
}

#[test]
fn what_would_overwrite_the_authors_work_is_refused() {
    let project = Project::copy_of(&authors_overlay());
    adopt(&project, "mask: not ready\n");
    project.edit(MASKS, "not ready", "my own words");
    project.run("generate").exits(1).says(MASKS);
    project.run("generate --force").ok();

    project.bash("cp -r specs/app-misc/{demo,greeter}").ok();
    project.edit("specs/app-misc/greeter/lock.json", "\"1.0\"", "\"1\"");
    project
        .run("generate --force")
        .exits(1)
        .says("app-misc/greeter/greeter-1.ebuild: the spec generates this version too");
    project.bash("mkdir specs/dev-libs ../outside; mv specs/{app-misc/greeter,dev-libs}; ln -s ../outside dev-libs").ok();
    project.run("generate --force").exits(2).says("a link");
    assert_eq!(lost_lines(&project), "");
}

#[test]
fn a_mask_folder_gets_a_file_and_other_layouts_a_reason() {
    let project = Project::copy_of(&authors_overlay());
    project.bash("mv profiles/package.mask theirs; mkdir profiles/package.mask; mv theirs profiles/package.mask").ok();
    project.edit("metadata/layout.conf", "= true", "= false");
    project
        .run("init . --adopt")
        .exits(2)
        .says("thin-manifests = true");
    project
        .run("init profiles --adopt")
        .exits(2)
        .says("the folder is not an overlay");
    assert!(!project.path("specs").exists());

    project.write(
        "metadata/layout.conf",
        "\u{feff}masters=gentoo guru\r\nthin-manifests = True\r\n",
    );
    adopt(&project, "mask: not ready\n");
    assert!(
        project
            .read("specs/overlay.yaml")
            .contains("masters: [gentoo, guru]\nhashes: [BLAKE2B, SHA512]\n")
    );
    assert_eq!(
        project.read("profiles/package.mask/nvoverlay"),
        "# not ready\n~app-misc/demo-1.0\n"
    );
}

/// Set NVOVERLAY_OVERLAY to run this test on a real overlay instead of the fixture.
#[test]
#[ignore = "needs the test environment: use tests/run"]
fn pkgcheck_finds_nothing_new_in_an_adopted_overlay() {
    let overlay = std::env::var_os("NVOVERLAY_OVERLAY").map_or(authors_overlay(), PathBuf::from);
    let project = Project::copy_of(&overlay);
    let system = System::new(&project);
    let scan = "rm -f /etc/portage/repos.conf/overlay.conf; cd /project; pkgcheck scan --cache=-git -R StrReporter | sort";
    let before = system.sh(scan).ok().stdout;
    adopt(
        &project,
        "keywords: ~amd64\nmask: not ready\ntest: {commands: {it works: 'true'}}\n",
    );
    let after = system.sh(scan).ok().stdout;
    let new = Vec::from_iter(after.lines().filter(|line| !before.contains(line)));
    assert_eq!(new, [""; 0]);
    assert_eq!(lost_lines(&project), "");
    system.sh("nvoverlay -C /project check --pkgcheck").ok();
}

fn in_rig(project: &Project, line: &str) -> Ran {
    project.run(&format!("{line} {}", Demo::setup("bubblewrap").join(" ")))
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn hand_written_ebuilds_are_planned_tested_and_gated_from_portages_metadata() {
    let project = Project::copy_of(&authors_overlay());
    project.bash("nvoverlay init . --adopt; nvoverlay generate; git add -A; git commit -qm Adopt; nvoverlay publish").ok();
    project.write(
        "app-misc/broken/broken-1.ebuild",
        "EAPI=8\ninherit nothing\n",
    );
    in_rig(&project, "plan --sm 90 --use default --use maximal")
        .ok()
        .says("run  app-misc/greeter-1 [polite] sm_90")
        .says("run  app-misc/greeter-1 [loud rude] sm_90")
        .says("skip app-misc/greeter-2 [polite] sm_90\n       it is masked")
        .says("note: Portage cannot describe =app-misc/broken-1::authors");
    in_rig(&project, "plan broken --sm 90")
        .exits(2)
        .says("nothing.eclass");

    project.append("eclass/greeting.eclass", "# A change to its inputs.\n");
    project
        .bash("rm -r app-misc/broken; git commit -qam Change")
        .ok();
    let publish = || project.run("publish --require results");
    in_rig(&project, "test greeter --build-only").ok();
    publish()
        .exits(1)
        .says("app-misc/greeter-1: it was built, and none of its tests ran");
    let rude = in_rig(&project, "test greeter --use maximal --json")
        .exits(1)
        .json();
    let failed = rude["cells"].as_array().unwrap().last().unwrap();
    assert_eq!(failed["failure"]["phase"], "test");
    assert_eq!(failed["failure"]["blame"], "package");
    publish().exits(1).says("No waiver covers");
    let passed = in_rig(&project, "test --changed-since HEAD~ --json")
        .ok()
        .json();
    assert_eq!(outcomes(&passed["cells"][0])["src_test"], "passed");
    publish().ok();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_consumer_from_gentoo_is_built_against_the_overlays_stack() {
    let project = stack_project();
    let tested = in_rig(
        &project,
        "test app-misc/optional-user::gentoo --cuda 13.0 --accept-license * --json",
    )
    .ok()
    .json();
    let cell = &tested["cells"][0];
    assert_eq!(tested["cells"].as_array().unwrap().len(), 1);
    assert_eq!(cell["cell"]["repository"], "gentoo");
    assert_eq!(
        cell["cell"]["dependencies"]["dev-util/nvidia-cuda-toolkit"],
        "13.0.2"
    );
    assert_eq!(outcomes(cell)["src_test"], "passed");

    in_rig(
        &project,
        "plan app-misc/optional-user::gentoo --sm 90 --cuda all",
    )
    .ok()
    .says("skip app-misc/optional-user-1::gentoo [cuda] CUDA 12.9")
    .says("1 of 2 cells");
    in_rig(&project, "plan app-misc/nothing::gentoo --sm 90")
        .exits(2)
        .says("no version");
}
