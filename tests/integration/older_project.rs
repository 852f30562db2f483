//! Tests of `upgrade` on a project that began with older built-in files.

use crate::support::{Project, repository};

const CUDNN: &str = "specs/dev-libs/cudnn/package.yaml";

/// Makes a project with older specs and locks, a copy of an older template, and a file that is no longer built in.
/// The project lacks one library, the Python packages, and CUDA 13.4.
fn older() -> Project {
    let project = Project::frozen();
    let script = format!(
        "cp -r {0}/tests/fixtures/specs-format-1/*/ specs
        mkdir templates; cp {0}/templates/skeleton.ebuild templates
        echo '{{# Older. #}}' >> templates/skeleton.ebuild
        echo '# Older.' >> {CUDNN}
        echo '// Older.' > specs/dev-libs/cudnn/files/older.cpp
        rm -r specs/dev-libs/nvcomp specs/dev-python specs/sci-ml/pytorch-bin
        nvoverlay drop cuda-13.4.3
        find specs templates -type f -exec sha256sum {{}} + > .built-in.sha256",
        repository().display()
    );
    project.bash(&script).ok();
    project
}

#[test]
fn upgrade_replaces_what_is_untouched_and_loses_no_version() {
    let project = older();
    project
        .bash("sed -i 's/$/\r/' specs/dev-libs/cudnn/package.yaml")
        .ok();
    let project = project.committed();
    let before = project.contents();
    project
        .run("upgrade --dry-run")
        .ok()
        .says(&format!("update {CUDNN}"));
    assert!(project.contents() == before);

    let versions = "grep -o '\"version\":\"[^\"]*' specs/*/*/lock.json";
    let locked = project.bash(versions).ok().stdout;
    project.run("upgrade").ok().never_says("(edited)");
    let now = project.bash(versions).ok().stdout;
    assert!(locked.lines().all(|line| now.contains(line)) && now.len() > locked.len());
    let same = format!(
        "diff -ru -x lock.json {0}/specs specs; cmp {0}/templates/skeleton.ebuild templates/skeleton.ebuild",
        repository().display()
    );
    project.bash(&same).ok();
    project
        .bash("nvoverlay generate --revbump; nvoverlay check")
        .ok();
    project.run("upgrade").ok().says("nothing to replace");
}

#[test]
fn upgrade_keeps_edits_removals_and_a_bumped_lock() {
    let project = older();
    project
        .bash("rm -r templates specs/dev-util/nvbit; nvoverlay drop cuda-13.0.2")
        .ok();
    project.append(CUDNN, "# Mine.\n");
    project.append("specs/overlay.yaml", "copyright: 2026 Example Authors\n");
    let edited = project.read(CUDNN);
    let toolkits = project.locked("dev-util/cuda");

    project
        .run("upgrade")
        .ok()
        .says(&format!("keep   {CUDNN} (edited)"))
        .says("\n-# Mine.\n")
        .never_says("overlay.yaml");
    assert_eq!(project.read(CUDNN), edited);
    assert_eq!(project.locked("dev-util/cuda"), toolkits);
    assert!(!project.path("specs/dev-util/nvbit").exists() && !project.path("templates").exists());
    project.run("generate").ok();
}

#[test]
fn upgrade_adds_nothing_that_the_project_cannot_render() {
    let project = older();
    project.append("specs/compat.yaml", "# Mine.\n");
    project.edit("specs/compat.yaml", "13.4", "14.4");
    let toolkits = project.locked("dev-util/cuda");
    project
        .run("upgrade")
        .ok()
        .says("are left out")
        .says("does not know CUDA");
    assert_eq!(project.locked("dev-util/cuda"), toolkits);
    project.run("generate").ok();
}

#[test]
fn upgrade_changes_nothing_in_a_project_with_no_record_of_what_it_was_given() {
    for project in [older(), Project::empty()] {
        let before = project.contents();
        project.bash("rm .built-in.sha256; nvoverlay upgrade").ok();
        assert!(project.contents() == before);
    }
}
