//! Snapshots of whole ebuilds and reports.
//! A snapshot shows how a change affects the output, but not that the output is right.

use crate::support::{Project, repository};

#[test]
fn ebuilds_read_as_they_did() {
    let project = Project::empty();
    let specs = repository().join("tests/fixtures/specs-format-1");
    let script = format!("cp -r '{}'/. specs; nvoverlay generate", specs.display());
    project.bash(&script).ok();
    for ebuild in [
        "dev-libs/cudss/cudss-1.0.0.35-r100",
        "dev-libs/nccl/nccl-2.28.9",
        "sci-ml/cudnn-frontend/cudnn-frontend-1.16.1-r100",
    ] {
        let name = ebuild.rsplit('/').next().unwrap();
        insta::assert_snapshot!(name, project.read(&format!("overlay/{ebuild}.ebuild")));
    }
}

#[test]
fn the_reports_of_a_night_read_as_they_did() {
    let project = Project::empty();
    project.write(
        "night/results.json",
        include_str!("../fixtures/results-of-a-night.json"),
    );
    project
        .bash("nvoverlay report night --out again > terminal.txt")
        .exits(1);
    insta::assert_snapshot!("terminal", project.read("terminal.txt"));
    insta::assert_snapshot!("markdown", project.read("again/summary.md"));
    insta::assert_snapshot!("junit", project.read("again/junit.xml"));
    insta::assert_snapshot!("page", project.read("again/index.html"));
}
