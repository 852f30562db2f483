//! Tests of how upstream's tags become Gentoo's versions, and of the messages about tags that are passed over.

use serde_json::{Value, json};

use crate::support::{Project, SOURCE_SPEC, repository};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const DEMO: &str = "app-misc/demo";
const NEW: &str = "new app-misc/demo --github example/demo --license MIT";

fn with_feed(keys: &str) -> Project {
    let project = Project::empty();
    project.write(
        SPEC,
        SOURCE_SPEC.replace(
            "example/demo\n",
            &format!("{{repo: example/demo, {keys}}}\n"),
        ),
    );
    project
}

fn with_repository(tags: &[&str]) -> Project {
    let project = Project::empty();
    project.server.put("/repos/example/demo", "{}");
    project.serve_tags(tags);
    project
}

/// Lists the releases that are passed over, each as `label reason`.
fn passed_over(project: &Project, command: &str) -> Vec<String> {
    let result = project.run(&format!("{command} --json")).json();
    let text = |it: &Value| {
        format!(
            "{} {}",
            it["label"].as_str().unwrap(),
            it["reason"].as_str().unwrap()
        )
    };
    result["packages"][0]["passed_over"]
        .as_array()
        .unwrap()
        .iter()
        .map(text)
        .collect()
}

#[test]
fn of_real_repositories_tags_new_and_bump_choose_the_current_release_or_ask() {
    let table = std::fs::read_to_string(repository().join("tests/fixtures/tags.tsv")).unwrap();
    let rows = Vec::from_iter(table.lines().filter(|line| !line.starts_with('#')));
    assert!(rows.len() >= 20);
    for row in rows {
        let [name, answer, version, tags] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("{row}");
        };
        let project = with_repository(&Vec::from_iter(tags.split(' ')));
        if answer == "-" {
            project.run(NEW).ok();
        } else {
            project.run(NEW).exits(2).says("--tag").says(answer);
            project.run(&format!("{NEW} --tag {answer}")).ok();
        }
        project.run("bump").ok();
        assert_eq!(project.locked(DEMO), version, "{name}");
    }
}

#[test]
fn new_reads_underscores_and_refuses_a_tag_that_is_not_there() {
    let project = with_repository(&["release_0_9_2", "release_0_9_13", "nightly"]);
    project
        .run(&format!("{NEW} --tag v1"))
        .exits(2)
        .says("has no tag v1");
    project
        .bash(&format!("nvoverlay {NEW}; nvoverlay bump"))
        .ok();
    assert_eq!(project.locked(DEMO), "0.9.13");
}

#[test]
fn a_newer_tag_of_another_shape_is_named_until_the_spec_takes_or_ignores_it() {
    let project = with_feed("tag: 'v${PV}-1'");
    project.serve_tags(&["v3.4.5-0", "v3.5.19-1"]);
    project.run("bump").ok().never_says("passed over");

    project.serve_tags(&["v3.4.5-0", "v3.5.19-1", "v3.5.19-2", "v3.6.5-0", "docs-9.0"]);
    project
        .server
        .put_tags("example/demo", &["v3.5.19-1", "v4\u{1b}[2J"]);
    project
        .run("outdated")
        .ok()
        .says("passed over v4")
        .never_says("\u{1b}");
    project.serve_tags(&["v3.4.5-0", "v3.5.19-1", "v3.5.19-2", "v3.6.5-0", "docs-9.0"]);
    for command in ["outdated", "bump"] {
        project
            .run(command)
            .ok()
            .says("passed over docs-9.0, v3.6.5-0, v3.5.19-2: ")
            .never_says("up to date");
    }

    project.edit(
        SPEC,
        "'v${PV}-1'",
        r"{pattern: 'v([\d.]+)-\d+', version: $1}, ignore: docs-.*",
    );
    assert_eq!(passed_over(&project, "outdated"), [""; 0]);
    project.run("bump").ok().says("add 3.6.5");
    project.serve_tags(&["v3.5.19-1", "v3.6.5-0", "v3.6.5-1"]);
    assert_eq!(passed_over(&project, "bump"), ["v3.6.5-1 same-version"]);
    assert!(
        project
            .read("overlay/app-misc/demo/demo-3.6.5.ebuild")
            .contains("v${PV}-0.tar.gz")
    );
}

#[test]
fn each_newer_release_that_the_policy_leaves_is_named_with_its_reason() {
    let project = Project::with_demo(&format!("{SOURCE_SPEC}releases: {{within: '<3'}}\n"));
    project.serve_tags(&["v0.9", "v1.0", "v1.1", "v2.0", "v2.1-beta2", "v3.0"]);
    let expected = [
        "v3.0 out-of-range",
        "v2.1-beta2 prerelease",
        "v1.1 superseded",
    ];
    assert_eq!(passed_over(&project, "outdated"), expected);
    assert_eq!(passed_over(&project, "bump"), expected);
    project
        .run("outdated")
        .ok()
        .says("up to date")
        .says("passed over v2.1-beta2: a pre-release");

    project.edit(SPEC, "within", "prereleases: true, within");
    project.run("bump").ok().says("add 2.1_beta2");
}

#[test]
fn a_lone_a_is_an_alpha_unless_later_letters_show_it_to_be_a_patch() {
    let project = with_feed("");
    project.serve_tags(&["v26.06.00", "v26.08.00a"]);
    project.run("bump").ok().says("add 26.06.00\n");
    project.serve_tags(&["v26.06.00", "v26.08.00a", "v26.08.00"]);
    project.run("bump").ok().says("add 26.08.00\n");

    let project = with_feed("");
    project.serve_tags(&["v3.1", "v3.1c", "v3.3", "v3.3a"]);
    project.run("bump").ok().says("add 3.3a");
}

#[test]
fn a_spec_maps_a_tag_to_a_version_and_a_locked_tag_keeps_its_own() {
    let project = with_feed("tag: 'b${PV}'");
    project.serve_tags(&["b8838"]);
    project.run("bump").ok().says("add 8838");
    project.edit(SPEC, "'b${PV}'", r"{pattern: 'b(\d+)', version: 0_pre$1}");
    project
        .run("bump")
        .ok()
        .says("b8838 is locked as 8838, and would now be 0_pre8838");

    project
        .bash("nvoverlay drop demo-8838; nvoverlay bump demo --to 0_pre8838")
        .ok();
    let ebuild = project.read("overlay/app-misc/demo/demo-0_pre8838.ebuild");
    assert!(
        ebuild.contains("tags/b8838.tar.gz -> ${P}.tar.gz\"\nS=\"${WORKDIR}/demo-b8838\""),
        "{ebuild}"
    );
}

#[test]
fn to_finds_a_pre_release_and_its_assets_under_upstreams_spelling() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&["v1.0", "v2.0.0-rc.1"]);
    project.run("bump demo --to 2.0.0_rc1").ok();
    project
        .run("bump demo --to 2.0.0_rc2")
        .exits(2)
        .says("no release 2.0.0_rc2");

    let project = with_feed("assets: {amd64: 'demo-${PV}.tgz'}");
    let releases =
        json!([{"tag_name": "v2.0.0-rc.1", "assets": [{"name": "demo-2.0.0-rc.1.tgz"}]}]);
    project.server.put_releases("example/demo", &releases);
    project.server.put_archive(
        "/example/demo/releases/download/v2.0.0-rc.1/demo-2.0.0-rc.1.tgz",
        "x",
    );
    project.run("bump demo --to 2.0.0_rc1").ok();
}

#[test]
fn a_mistake_in_the_spec_exits_2_whoever_shows_it() {
    let releases = json!([{"tag_name": "v1.0", "assets": [{"name": "demo-linux.tgz"}]}]);
    for (keys, message) in [
        ("tag: 'r${PV}'", "matches none of the tags, such as v1.0"),
        (
            "assets: {amd64: demo-linus.tgz}",
            "the newest has demo-linux.tgz",
        ),
        (
            r"tag: {pattern: 'v(\d+', version: $1}",
            "not a regular expression",
        ),
        (
            r"tag: {pattern: 'v(\d+)', version: $1.$2}",
            "the number of groups is 1",
        ),
        ("tag: v1", "needs ${PV} once"),
    ] {
        let project = with_feed(keys);
        project.serve_tags(&["v1.0"]);
        project.server.put_releases("example/demo", &releases);
        for command in ["bump", "outdated"] {
            project.run(command).exits(2).says(message);
        }
    }
}

/// llama.cpp has tags of this kind, and GitHub marks the later tags as pre-releases.
#[test]
fn the_builds_of_a_project_with_no_releases_are_no_pre_releases() {
    let project = with_feed(r"tag: {pattern: 'b(\d+)', version: 0_pre$1}");
    project.serve_tags(&["b8837", "b8838"]);
    project.run("bump").ok().says("add 0_pre8838");

    project.serve_tags(&["b10723"]);
    let marked = json!([{"tag_name": "b10723", "prerelease": true, "assets": []}]);
    project.server.put_releases("example/demo", &marked);
    project.run("bump").ok().says("add 0_pre10723");

    let project = with_feed("");
    project.serve_tags(&["v0-rc1", "v0.1-pre1", "v2.0-pre1"]);
    project.run("bump").ok().never_says("add");
}
