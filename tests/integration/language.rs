//! What a spec can say, and the ebuild that comes of it.

use crate::support::{Project, SOURCE_SPEC};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const EBUILD: &str = "overlay/app-misc/demo/demo-1.0.ebuild";

fn generated(addition: &str) -> Project {
    let project = Project::with_demo(&format!("{SOURCE_SPEC}{addition}"));
    project.bash("nvoverlay generate && nvoverlay check").ok();
    project
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[test]
fn an_authors_own_keys_keep_their_case_when_specs_merge() {
    let project = generated(
        "    options: {CUDAToolkit_ROOT: a, OLD: b}
overrides:
  1: {BUILD: {CMake: {Options: {CUDATOOLKIT_ROOT: c, OLD: }}}}
",
    );
    let ebuild = project.read(EBUILD);
    assert_has(&ebuild, &["-DCUDAToolkit_ROOT=a", "-DCUDATOOLKIT_ROOT=c"]);
    assert!(!ebuild.contains("OLD"));
}

#[test]
fn a_bare_flag_is_declared_under_extends_and_only_null_removes_one() {
    let project = generated("use: {static-libs: , debug: , examples: }\n");
    project.write(
        "specs/app-misc/child/package.yaml",
        "extends: app-misc/demo\nuse:\n  static-libs:\n  debug: null\n  examples: ~\n",
    );
    project.run("generate").ok();
    let child = project.read("overlay/app-misc/child/child-1.0.ebuild");
    assert_has(&child, &["IUSE=\"static-libs\""]);
}
