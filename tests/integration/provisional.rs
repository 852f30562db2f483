//! Tests of CUDA releases that `compat.yaml` does not list.

use crate::support::{Project, redistrib_for_both};

const TABLE: &str = "specs/compat.yaml";

fn release(project: &Project, label: &str) {
    redistrib_for_both(
        &project.server,
        "cuda",
        label,
        &[&format!("cuda_nvcc {label}")],
    );
}

#[test]
fn a_new_minor_gets_a_provisional_row_in_its_commit_and_a_new_major_asks() {
    let project = Project::frozen().committed();
    let before = project.read(TABLE);
    release(&project, "13.10.0");
    release(&project, "14.0.0");
    project
        .run("outdated cuda")
        .exits(1)
        .says("-> 13.10.0, 14.0.0")
        .says("provisional row");
    assert_eq!(project.read(TABLE), before);

    project
        .run("bump cuda --commit")
        .exits(2)
        .says("add 13.10.0")
        .says("compat.yaml does not know CUDA 14.0");
    let added = project
        .read(TABLE)
        .strip_prefix(&before)
        .unwrap()
        .to_owned();
    let (heading, values) = added.split_once("\n  min-driver").unwrap();
    assert!(
        heading.starts_with("13.10:\n  provisional: true") && before.ends_with(values),
        "{added}"
    );
    assert_eq!(project.bash("git status --porcelain").stdout, "");
    project.has_only_whole_commits();
    project
        .run("plan =dev-util/cuda-13.10* --sm 90")
        .ok()
        .says("13.10.0");
    project
        .run("bump cuda --to 14.0.0")
        .exits(2)
        .says("does not know CUDA 14.0");
}

#[test]
fn a_night_adds_the_row_only_with_the_release() {
    let project = Project::frozen().committed();
    project.run("publish").ok();
    let before = project.contents();
    release(&project, "13.10.0");
    let night = "FAKE_GPUS= nvoverlay nightly --nights ../nights --cuda 13.0 cuda";
    project
        .bash(night)
        .exits(3)
        .says("Waiting for the next night (1)\n    dev-util/cuda-13.10.0");
    assert!(project.contents() == before);

    let waivers = "$(cd specs; printf -- '--waive=%s ' [ds]*/*/ | sed 's|/ | |g')";
    project
        .bash(&format!("{night} {waivers}"))
        .exits(3)
        .says("2 published");
    assert!(project.read(TABLE).contains("13.10:\n  provisional: true"));
    project.has_only_whole_commits();
}

#[test]
fn the_row_is_added_to_a_table_as_people_save_it() {
    let project = Project::frozen();
    let saved = format!(
        "\u{feff}{}",
        project.read(TABLE).trim_end().replace('\n', "\r\n")
    );
    project.write(TABLE, &saved);
    release(&project, "13.6.0");
    project.run("bump cuda --to 13.6.0").ok();
    let table = project.read(TABLE);
    assert!(table.starts_with(&saved) && !table.replace("\r\n", "").contains('\n'));

    project.append(TABLE, "...\n");
    release(&project, "13.7.0");
    let before = project.contents();
    project
        .run("bump cuda")
        .exits(2)
        .says("cannot be added at the end");
    assert!(project.contents() == before);
}

#[test]
fn an_upgrade_takes_no_provisional_row_for_an_edit() {
    let project = Project::shipped();
    release(&project, "13.99.0");
    project.run("bump cuda --to 13.99.0").ok();
    let table = project.read(TABLE);
    project.run("upgrade").ok().never_says("compat.yaml");
    assert_eq!(project.read(TABLE), table);

    project.edit(TABLE, "  provisional: true", "");
    project.run("upgrade").says("compat.yaml");
}
