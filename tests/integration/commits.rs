//! Tests that every commit is complete, contains only what it needs, and can be finished after the program is killed.

use crate::support::{Project, SOURCE_SPEC, redistrib_for_both};

const SPEC: &str = "specs/app-misc/demo/package.yaml";

fn status(project: &Project) -> String {
    project.bash("git status --porcelain").stdout
}

#[test]
fn an_edited_table_goes_into_the_commit_that_needs_it_with_what_it_changes() {
    let project = Project::frozen().committed();
    project.edit("specs/compat.yaml", "gcc: 16", "gcc: 15");
    project.edit("specs/dev-libs/nccl/package.yaml", "Collective", "Reworded");
    redistrib_for_both(
        &project.server,
        "cudnn",
        "9.30.0",
        &["cudnn 9.30.0.1 cuda13"],
    );
    redistrib_for_both(&project.server, "cuda", "13.6.0", &["cuda_nvcc 13.6.0"]);

    project.run("bump cudnn --commit --revbump").ok();
    project
        .bash("git show --stat=200")
        .ok()
        .never_says("compat.yaml")
        .never_says("dev-util");
    project.run("bump cuda --commit").ok();
    project
        .bash("git log -1")
        .ok()
        .says("This commit needs these changes too:\n    - specs/compat.yaml");
    assert!(
        status(&project)
            .lines()
            .all(|line| line.contains("nccl") || line.contains(".nvoverlay.sha256"))
    );
    project.has_only_whole_commits();
}

#[test]
fn a_change_to_all_locks_is_committed_together() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&["v1.0"]);
    project
        .bash("cp -r specs/app-misc/{demo,twin}; nvoverlay bump")
        .ok();
    let project = project.committed();
    project.edit(
        "specs/overlay.yaml",
        "hashes: [SHA256]",
        "hashes: [BLAKE2B, SHA512]",
    );
    project.run("bump --commit").ok();
    assert_eq!(status(&project), "");
    project.has_only_whole_commits();
}

#[test]
fn a_deleted_patch_and_an_executable_file_are_committed_as_they_are() {
    let project = Project::with_demo(&format!(
        "{SOURCE_SPEC}overrides: {{'<2': {{patches: old.patch}}}}\n"
    ));
    project.write("specs/app-misc/demo/files/old.patch", "");
    project.serve_tags(&["v1.0", "v2.0"]);
    project.run("bump").ok();
    let project = project.committed();

    project.write(SPEC, SOURCE_SPEC);
    project
        .bash("cd specs/app-misc/demo/files; rm old.patch; echo true > tool; chmod +x tool")
        .ok();
    project.run("drop demo-1.0 --commit").ok();
    assert_eq!(status(&project), "");
    project
        .bash("git ls-tree -r HEAD specs")
        .ok()
        .says("100755")
        .never_says("old.patch");
    project.has_only_whole_commits();
}

#[test]
fn a_moved_package_is_committed_with_its_old_folder_and_those_that_need_it() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&["v1.0"]);
    project.bash("cp -r specs/app-misc/{demo,user}; echo 'bdepend: app-misc/demo' >> specs/app-misc/user/package.yaml; nvoverlay bump").ok();
    let project = project.committed();
    project.append(SPEC, "moved-from: app-misc/demo\n");
    project.bash("mkdir specs/dev-libs; mv specs/{app-misc,dev-libs}/demo; sed -i s,app-misc/,dev-libs/, specs/*/user/*.yaml").ok();
    project.run("bump dev-libs/demo --commit").ok();
    assert_eq!(status(&project), "");
    project.has_only_whole_commits();
}

#[test]
fn a_drop_that_was_killed_before_its_commit_finishes() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&["v1.0", "v2.0"]);
    project.run("bump").ok();
    let project = project.committed();
    project
        .bash("nvoverlay drop demo-1.0; git checkout -q overlay")
        .ok();
    project
        .run("drop demo-1.0 --commit")
        .ok()
        .says("app-misc/demo: drop 1.0");
    project
        .run("drop demo-1.0 --commit")
        .exits(2)
        .says("has no version 1.0");

    project.run("drop --all demo").ok();
    project
        .run("drop --all demo --commit")
        .ok()
        .says("app-misc/demo: treeclean");
    project.run("drop --all demo --commit").exits(2);
    assert_eq!(status(&project), "");
    project.has_only_whole_commits();
}

#[test]
fn a_new_products_licence_is_a_eula_and_is_committed_with_it_from_any_subfolder() {
    let project = Project::frozen().committed();
    redistrib_for_both(
        &project.server,
        "widget",
        "1.0.0",
        &["libwidget 1.0.0.1 cuda13"],
    );
    project.bash("cd specs/dev-libs; nvoverlay new dev-libs/widget --redist widget; cd widget; nvoverlay bump widget --commit").ok();
    let groups = project
        .bash("git show HEAD:overlay/profiles/license_groups")
        .ok()
        .stdout;
    assert!(
        groups
            .lines()
            .any(|line| line.starts_with("EULA NVIDIA-NVBit ") && line.ends_with(" NVIDIA-widget")),
        "{groups}"
    );
    assert_eq!(status(&project), "");
}

#[test]
fn publish_follows_the_remotes_branch_or_refuses() {
    let project = Project::with_demo(SOURCE_SPEC).committed();
    let helpers = r#"
        export GIT_{AUTHOR,COMMITTER}_NAME=T GIT_{AUTHOR,COMMITTER}_EMAIL=t@example.org
        reword() { sed -i "s/^description: .*/description: $1/" specs/*/*/*.yaml; nvoverlay generate; git commit -qam "$1"; }"#;
    let run = |script: &str| project.bash(&format!("{helpers}\n{script}"));
    run("nvoverlay publish; git clone -q --bare . ../remote; git remote add origin ../remote; git clone -q ../remote ../other").ok();

    run("cd ../other; reword One; nvoverlay publish; git push -q origin main sync").ok();
    run("git pull -q origin main; git fetch -q; reword Two; nvoverlay publish; git push -q origin main sync").ok();

    run("cd ../other; reword Three; nvoverlay publish; git fetch -q; nvoverlay publish")
        .exits(2)
        .says("have diverged");
    run("cd ../other; git branch -f sync origin/sync; nvoverlay publish; git push -qn origin sync")
        .ok();

    run("git clone -q --depth 1 file://$PWD/../remote ../shallow; cd ../shallow; reword Four; nvoverlay publish")
        .exits(2)
        .says("git fetch origin sync:refs/remotes/origin/sync");
    run("cd ../shallow; git fetch -q origin sync:refs/remotes/origin/sync; nvoverlay publish; git push -qn origin sync").ok();

    run("git worktree add -q ../tree sync; reword Five; nvoverlay publish")
        .exits(2)
        .says("is checked out in");
    run("git -C ../tree switch -q --detach; nvoverlay publish").ok();
}
