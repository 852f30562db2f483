//! A project that the released program made, `tests/fixtures/released-project`, under today's.

use crate::support::{Project, repository};

const CUDNN: &str = "specs/dev-libs/cudnn/package.yaml";

fn released() -> Project {
    Project::copy_of(&repository().join("tests/fixtures/released-project"))
}

#[test]
fn its_specs_generate_with_all_none_or_any_one_of_its_templates() {
    let project = released();
    let ebuilds = "nvoverlay generate >&2; nvoverlay check >&2; cat overlay/*/*/*.ebuild";
    project
        .bash(ebuilds)
        .ok()
        .says("<sys-devel/gcc-15_pre[cxx]");
    let script = r#"mv templates ../old
        facts() { nvoverlay generate >&2; grep -hE '^(inherit|SLOT|IUSE)|^.?[<>=]*[a-z]+-[a-z]+/' overlay/*/*/*.ebuild; }
        facts > ../built-in
        for file in $(cd ../old; ls {skeleton,macros,tests}.ebuild build/*); do
            install -D ../old/$file templates/$file
            facts | diff ../built-in -
            rm -r templates
        done
        nvoverlay generate; nvoverlay check"#;
    project.bash(script).ok();
}

#[test]
fn upgrade_replaces_what_is_untouched_and_loses_no_version() {
    let project = released();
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
    let project = released();
    project
        .bash("rm -r templates specs/dev-util/nvbit; nvoverlay drop cuda-11.8.0")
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
    let project = released();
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

    let empty = Project::empty();
    empty.bash("rm .built-in.sha256; nvoverlay upgrade").ok();
    assert_eq!(empty.bash("find specs -mindepth 1 -type d").ok().stdout, "");
}
