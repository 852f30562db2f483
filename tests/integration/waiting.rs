//! Tests of releases that are not complete yet, or that upstream has removed.

use serde_json::{Value, json};

use crate::support::{Project, Reply, SOURCE_SPEC, redistrib, redistrib_for_both};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const DEMO: &str = "app-misc/demo";

fn keeping_one(upstream: &str) -> Project {
    let project = Project::empty();
    let spec = SOURCE_SPEC
        .replace("github: example/demo", upstream)
        .replace("cmake", "prebuilt");
    project.write(SPEC, format!("{spec}releases: {{keep: 1}}\n"));
    project
}

fn with_assets() -> Project {
    let project =
        keeping_one("github: {repo: example/demo, assets: {amd64: x64.tgz, arm64: arm.tgz}}");
    project.append(SPEC, "cuda: {majors: 13}\n");
    project
}

fn library() -> Project {
    keeping_one("nvidia-redist: {product: lib, component: lib}")
}

fn publish(project: &Project, releases: &[(&str, &[&str])]) {
    let release = |(tag, assets): &(&str, &[&str])| {
        for name in *assets {
            project.server.put_archive(
                &format!("/example/demo/releases/download/{tag}/{name}"),
                tag,
            );
        }
        json!({ "tag_name": tag, "assets": Value::from_iter(assets.iter().map(|name| json!({ "name": name }))) })
    };
    project.server.put_releases(
        "example/demo",
        Value::from_iter(releases.iter().map(release)),
    );
}

const BOTH: &[&str] = &["x64.tgz", "arm.tgz"];

#[test]
fn a_half_published_release_waits_and_the_newest_whole_one_is_taken() {
    let project = with_assets();
    publish(&project, &[("v1", BOTH), ("v2", &["arm.tgz"])]);
    project
        .run("bump")
        .ok()
        .says("add 1\n")
        .says("passed over v2: it waits for an archive for amd64");

    publish(
        &project,
        &[
            ("v1", BOTH),
            ("v2", BOTH),
            ("v3", &["arm.tgz"]),
            ("v4", &[]),
        ],
    );
    project
        .run("bump")
        .ok()
        .says("add 2, drop 1")
        .says("passed over v4: it has no archive yet");
    project
        .run("outdated")
        .ok()
        .says("nothing to take")
        .says("passed over v3");
    project
        .run("bump demo --to 4")
        .exits(3)
        .says("release 4 has no archive yet");

    publish(&project, &[("v2", BOTH), ("v3", BOTH), ("v4", &[])]);
    project.run("bump").ok().says("add 3, drop 2");
}

#[test]
fn an_arch_keeps_its_last_version_until_the_spec_says_that_it_has_gone() {
    let project = with_assets();
    publish(&project, &[("v1", BOTH)]);
    project.run("bump").ok();
    publish(
        &project,
        &[("v1", BOTH), ("v2", &["arm.tgz"]), ("v3", &["arm.tgz"])],
    );
    project.run("bump demo --to 2").ok();
    project
        .run("bump")
        .ok()
        .says("add 3, drop 2")
        .says("1 stays, as the last version for amd64");

    project.edit(SPEC, "keep: 1", "keep: 1, gone: amd64");
    project.run("bump").ok().says("drop 1");
}

#[test]
fn a_cuda_major_keeps_its_last_version() {
    let project = library();
    redistrib_for_both(
        &project.server,
        "lib",
        "1.0.0",
        &["lib 1.0.0.1 cuda12", "lib 1.0.0.1 cuda13"],
    );
    project.run("bump").ok();
    for label in ["2.0.0", "3.0.0"] {
        redistrib_for_both(
            &project.server,
            "lib",
            label,
            &[&format!("lib {label}.1 cuda13")],
        );
        project
            .run("bump")
            .ok()
            .says("1.0.0.1 stays, as the last version for amd64 with CUDA 12, arm64 with CUDA 12");
    }
    assert_eq!(project.locked(DEMO), "1.0.0.1 3.0.0.1");

    redistrib_for_both(&project.server, "lib", "4.0.0", &["lib 4.0.0.1 cuda14"]);
    project.run("bump").ok().says("passed over 4.0.0: it waits");
}

#[test]
fn a_version_stays_while_another_spec_needs_it() {
    let project = Project::with_demo(&format!("{SOURCE_SPEC}releases: {{keep: 1}}\n"));
    let user = "specs/app-misc/user/package.yaml";
    project.write(user, "description: Needs it\nhomepage: https://example.org\nlicense: MIT\nrdepend: ~app-misc/demo-${PV}\n");
    project.run("bump user --to 1.0").ok();
    project.serve_tags(&["v1.0", "v2.0"]);
    project
        .run("bump")
        .ok()
        .says("1.0 stays, because app-misc/user-1.0 needs ~app-misc/demo-1.0");
    project
        .bash("nvoverlay bump user --to 2.0; nvoverlay drop user-1.0; nvoverlay bump")
        .ok();
    assert_eq!(project.locked(DEMO), "2.0");
}

#[test]
fn a_feed_that_begins_to_name_cuda_majors_has_lost_no_platform() {
    let project = library();
    project.append(SPEC, "overrides: {'<2.3': {cuda: {majors: 12}}}\n");
    redistrib_for_both(&project.server, "lib", "2.2.0", &["lib 2.2.0.0"]);
    project.run("bump").ok();
    redistrib_for_both(
        &project.server,
        "lib",
        "2.8.1",
        &["lib 2.8.1.0 cuda12", "lib 2.8.1.0 cuda13"],
    );
    project
        .run("bump")
        .ok()
        .says("add 2.8.1.0, drop 2.2.0.0")
        .never_says("gone");
}

#[test]
fn a_withdrawn_release_is_named_and_stops_nothing() {
    let project = library();
    project.edit(SPEC, "keep: 1", "keep: 1, pin: 1.0.0");
    redistrib_for_both(&project.server, "lib", "1.0.0", &["lib 1.0.0.1 cuda13"]);
    project.run("bump").ok();
    redistrib_for_both(&project.server, "lib", "2.0.0", &["lib 2.0.0.1 cuda13"]);
    let (old, note) = (
        "/compute/lib/redist/redistrib_1.0.0.json",
        "1.0.0.1: upstream no longer offers it",
    );
    project.server.script(old, &[Reply::Status(404, "")]);
    project.run("bump").ok().says("add 2.0.0.1").says(note);
    project.run("bump").ok().never_says(note);
    project.server.remove(old);
    project.run("outdated").ok().says(note);

    let project = Project::with_demo(SOURCE_SPEC);
    project.serve_tags(&["v0.9"]);
    project
        .run("bump")
        .ok()
        .says("1.0: upstream no longer offers it");
}

#[test]
fn a_label_need_not_resemble_the_version_in_it() {
    let project = library();
    let bundle = |label, version| {
        redistrib(
            &project.server,
            "lib",
            label,
            &[&format!("lib {version} linux-sbsa cuda13")],
        )
    };
    bundle("25.1.1", "0.4.0.1");
    bundle("25.5", "0.4.1.1");
    project.run("bump demo --to 0.4.0.1").ok();
    project
        .run("bump demo --to 0.4.0.2")
        .exits(2)
        .says("no release 0.4.0.2");
    project.edit(SPEC, "keep: 1", "keep: 1, within: '<1'");
    project.run("bump").ok().says("add 0.4.1.1, drop 0.4.0.1");
    bundle("25.9", "0.4.1.1");
    project
        .run("bump")
        .ok()
        .says("up to date")
        .never_says("passed over");

    // cuTENSOR's redistrib file 2.0.2.1 contains version 2.0.2.5, and its file 2.0.2 contains version 2.0.2.4.
    let project = library();
    redistrib_for_both(&project.server, "lib", "2.0.2", &["lib 2.0.2.4 cuda12"]);
    project.run("bump").ok();
    redistrib_for_both(&project.server, "lib", "2.0.2.1", &["lib 2.0.2.5 cuda12"]);
    project.run("bump").ok().says("add 2.0.2.5");
}

#[test]
fn an_archive_for_all_platforms_is_locked_and_a_misspelt_component_is_the_specs_fault() {
    let project = library();
    redistrib(
        &project.server,
        "lib",
        "1.0.0",
        &["lib 1.0.0.1 linux-all cuda13", "lib_extra 1 linux-all"],
    );
    project
        .run("bump")
        .ok()
        .says("left out the component \"lib_extra\"");
    let ebuild = project.read("overlay/app-misc/demo/demo-1.0.0.1.ebuild");
    assert!(
        ebuild.contains("cuda13? (") && ebuild.contains("-* ~amd64 ~arm64"),
        "{ebuild}"
    );

    project.edit(SPEC, "component: lib", "component: lob");
    project
        .run("bump")
        .exits(2)
        .says("no component lob; it has: lib, lib_extra");
}

#[test]
fn tensorrt_is_found_in_its_readme_and_dockerfiles_when_its_pages_are_shut() {
    let project = Project::frozen();
    let link = |version: &str, arch: &str, cuda: &str| {
        let path = format!(
            "/downloads/compute/machine-learning/tensorrt/{version}/tars/TensorRT-Enterprise-{version}.9-Linux-{arch}-cuda-{cuda}-Release-external.tar.zst"
        );
        project.server.put_archive(&path, &path);
        format!("https://developer.nvidia.com{path}")
    };
    project.run("bump tensorrt").exits(3).says("404");

    project
        .server
        .put("/tensorrt/download/10x", "<html>Log in</html>");
    let readme = format!(
        "[a]({})\n[b]({})",
        link("11.6.0", "x86_64", "13.5"),
        link("11.6.0", "x86_64", "12.9")
    );
    project
        .server
        .put("/NVIDIA/TensorRT/main/README.md", readme);
    project
        .run("bump tensorrt")
        .ok()
        .says("a page was not read")
        .says("it waits for an archive for arm64");

    let dockerfile = format!(
        "wget {} \\\nwget {} \\",
        link("11.6.0", "aarch64", "13.4"),
        link("11.6.0", "aarch64", "13.5")
    );
    project.server.put(
        "/NVIDIA/TensorRT/main/docker/ubuntu-24.04-aarch64.Dockerfile",
        dockerfile,
    );
    project
        .run("bump tensorrt")
        .ok()
        .says("add 11.6.0.9, drop 11.5.0.63");
    let manifest = project.read("overlay/sci-ml/tensorrt/Manifest");
    assert!(
        manifest.contains("aarch64-cuda-13.5") && !manifest.contains("cuda-13.4"),
        "{manifest}"
    );

    let dockerfile = link("11.6.0", "aarch64", "13.4");
    project.server.put(
        "/NVIDIA/TensorRT/main/docker/ubuntu-24.04-aarch64.Dockerfile",
        dockerfile,
    );
    project.run("bump tensorrt").ok().says("it stays locked");
    assert_eq!(project.read("overlay/sci-ml/tensorrt/Manifest"), manifest);
}
