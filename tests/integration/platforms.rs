//! Tests of which upstream file is chosen for each platform.

use serde_json::json;

use crate::support::{Project, SOURCE_SPEC};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const EBUILD: &str = "overlay/app-misc/demo/demo-2.0.ebuild";
const PATTERN: &str = r"'demo-(?<version>\d\.\d)[\w.-]*\.tgz'";

fn page(files: &str) -> String {
    format!("page: {{url: https://github.com/page, base: https://github.com/dl, files: {files}}}")
}

fn assets(assets: &str) -> String {
    format!("github: {{repo: example/demo, assets: {assets}}}")
}

fn write_spec(project: &Project, feed: &str, rest: &str) {
    project.write(
        SPEC,
        SOURCE_SPEC.replace("github: example/demo", feed) + rest,
    );
}

/// Serves the files on a page, and as the assets of the release 2.0.
fn serve(project: &Project, names: &str) {
    let server = &project.server;
    server.put("/page", names);
    let assets = Vec::from_iter(names.split(' ').map(|name| json!({ "name": name })));
    server.put_releases(
        "example/demo",
        json!([{"tag_name": "v2.0", "assets": assets}]),
    );
    for name in names.split(' ') {
        server.put_archive(&format!("/dl/{name}"), name);
        server.put_archive(
            &format!("/example/demo/releases/download/v2.0/{name}"),
            name,
        );
    }
}

#[test]
fn a_pattern_that_matches_several_files_of_one_release_is_refused() {
    let project = Project::empty();
    write_spec(&project, &page(&format!("{{amd64: {PATTERN}}}")), "");
    let three = "demo-2.0-debug.tgz demo-2.0-static.tgz demo-2.0.tgz";
    serve(&project, three);
    for command in ["bump", "bump demo --to 2.0", "outdated"] {
        let refused = project.run(command).exits(2);
        refused.says(&three.replace(' ', ", "));
    }

    // The bump must work despite a repeated link, and despite ambiguous files in a release that it does not take.
    serve(
        &project,
        "demo-1.0-a.tgz demo-1.0-b.tgz demo-2.0.tgz demo-2.0.tgz",
    );
    project.run("bump").ok().says("add 2.0");
    serve(&project, three);
    project.run("bump").ok().says("up to date");
}

#[test]
fn only_builds_for_minors_of_one_cuda_major_stand_for_each_other() {
    let project = Project::empty();
    let pattern = r"'demo-(?<version>\d\.\d)-cuda(?<cuda>\d+)[\w.-]*\.tgz'";
    write_spec(&project, &page(&format!("{{amd64: {pattern}}}")), "");
    let minors = "demo-2.0-cuda13.2.tgz demo-2.0-cuda13.10.tgz demo-2.0-cuda13.1.tgz";
    serve(&project, &format!("{minors} demo-2.0-cuda13.1-debug.tgz"));
    project.run("bump").exits(2).says("cuda13.1-debug.tgz");
    serve(&project, minors);
    project.run("bump").ok();
    assert!(project.read(EBUILD).contains("cuda13.10.tgz"));
}

#[test]
fn a_keyword_with_no_file_is_refused_and_one_file_can_serve_every_platform() {
    let name = "'demo-${PV}.tgz'";
    for (feed, file) in [(page as fn(&str) -> String, PATTERN), (assets, name)] {
        let project = Project::empty();
        serve(&project, "demo-2.0.tgz");
        let for_amd64 = feed(&format!("{{amd64: {file}}}"));
        write_spec(&project, &for_amd64, "");
        project.run("bump").ok();

        let both = "keywords: [~amd64, ~arm64]\n";
        write_spec(&project, &for_amd64, both);
        project.run("generate").exits(2).says("no file for arm64");
        write_spec(
            &project,
            &feed(&format!("{{all: {file}, amd64: {file}}}")),
            both,
        );
        project.run("generate").exits(2).says("`all` is for every");

        write_spec(&project, &feed(file), both);
        project.run("bump").ok();
        project.run("bump").ok().says("up to date");
        let ebuild = project.read(EBUILD);
        assert!(ebuild.contains("KEYWORDS=\"~amd64 ~arm64\""), "{ebuild}");
        assert!(!ebuild.contains("amd64?"), "{ebuild}");
        assert_eq!(ebuild.matches(".tgz").count(), 1, "{ebuild}");
    }
}

#[test]
fn a_version_that_has_no_file_for_an_arch_lacks_its_keyword() {
    let project = Project::empty();
    serve(&project, "demo-2.0.tgz");
    let feed = assets("{amd64: 'demo-${PV}.tgz', arm64: 'demo-${PV}-arm.tgz'}");
    write_spec(&project, &feed, "keywords: ['-*', ~amd64, ~arm64]\n");
    project.run("bump").ok();
    assert!(project.read(EBUILD).contains("KEYWORDS=\"-* ~amd64\"\n"));
}
