//! Tests of `generate`, `check`, `drop`, and revisions.

use crate::support::{Project, SOURCE_SPEC, repository};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const EBUILD: &str = "overlay/app-misc/demo/demo-1.0.ebuild";

#[test]
fn the_committed_overlay_and_schemas_are_what_the_program_writes() {
    let project = Project::shipped();
    project.run("check").exits(1);
    project
        .run("generate --dry-run")
        .ok()
        .says("+++ b/overlay/profiles/repo_name");
    assert!(!project.path("overlay").exists());
    project.run("generate").ok();
    for folder in ["overlay", "specs"] {
        project
            .bash(&format!(
                "diff -ru {}/{folder} {folder}",
                repository().display()
            ))
            .ok();
    }
    assert_eq!(
        project
            .bash("grep -rL 'yaml-language-server: .schema=' --include='*.yaml' specs || true")
            .stdout,
        ""
    );

    let times = "find overlay -printf '%p %i %T@\n' | sort";
    let before = project.bash(times).stdout;
    project.run("generate").ok().says("overlay/ is current");
    assert_eq!(project.bash(times).stdout, before);
}

#[test]
fn hand_edits_and_other_peoples_files_are_left_alone() {
    let project = Project::with_demo(SOURCE_SPEC);
    project.write("overlay/app-misc/demo/demo-0.1.ebuild", "mine");
    project.append(EBUILD, "# mine\n");
    project
        .run("check")
        .exits(1)
        .says("(edited by hand)")
        .says("demo-0.1.ebuild has no spec");
    project
        .run("generate")
        .exits(1)
        .says(EBUILD)
        .says("--force");
    project.run("drop demo-1.0").exits(1).says(EBUILD);
    assert!(project.read(EBUILD).ends_with("# mine\n"));

    project.run("generate --force").ok();
    project
        .run("drop app-misc/demo-2.0")
        .exits(2)
        .says("it has: 1.0");
    project.run("drop app-misc/demo-1.0").ok().says("drop 1.0");
    assert_eq!(
        project.bash("ls overlay/app-misc/demo").stdout,
        "demo-0.1.ebuild\n"
    );
}

#[test]
fn a_change_that_reaches_installed_systems_asks_for_a_revision() {
    let project = Project::with_demo(SOURCE_SPEC).committed();
    project.append(
        SPEC,
        "keywords: ~amd64\nbdepend: dev-build/make\ntest: {depend: dev-cpp/catch, catch2: {t: }}\n",
    );
    project.edit(SPEC, "A demonstration", "Reworded");
    project.run("generate").ok();

    project.append(SPEC, "rdepend: virtual/zlib\n");
    let before = project.contents();
    project
        .run("generate")
        .exits(1)
        .says("demo-1.0.ebuild")
        .says("--revbump")
        .says("--in-place");
    project
        .run("generate --dry-run --revbump")
        .ok()
        .says("+++ b/overlay/app-misc/demo/demo-1.0-r1.ebuild");
    assert!(project.contents() == before);
    project
        .bash("nvoverlay generate --revbump && ls overlay/app-misc/demo")
        .ok()
        .says("\ndemo-1.0-r1.ebuild\nmetadata.xml");

    // No user can have the new revision before it is committed.
    project.append(SPEC, "patches: fix.patch\n");
    project.write("specs/app-misc/demo/files/fix.patch", "one");
    project
        .bash("nvoverlay generate && git add -A && git commit -qm Patch")
        .ok();
    project.write("specs/app-misc/demo/files/fix.patch", "two");
    project.run("generate").exits(1).says("demo-1.0-r1.ebuild");
    project.run("generate --in-place").ok();
    project.run("check").ok();
}

#[test]
fn an_eclass_or_template_asks_for_a_revision_only_if_its_code_changes() {
    let project = Project::frozen().committed();
    let eclass = project.read("overlay/eclass/cuda-toolkit.eclass");
    project.write(
        "templates/eclass/cuda-toolkit.eclass",
        format!("# A remark.\n{eclass}"),
    );
    project.write(
        "templates/eclass/gpu-test.eclass",
        "gpu-test_finish() { :; }\n",
    );
    project.append("specs/dev-util/cuda/files/kernel.cu", "\n");
    project.run("generate").ok();

    project.write(
        "templates/eclass/cuda-toolkit.eclass",
        eclass.replace("99cuda", "98cuda"),
    );
    project
        .run("generate")
        .exits(1)
        .says("cuda-13.0.2-r1.ebuild")
        .never_says("cudnn");
    project
        .run("generate --revbump")
        .ok()
        .says("cuda-13.0.2-r2.ebuild")
        .says("nvidia-cuda-toolkit-13.0.2-r102.ebuild");
}

#[test]
fn a_phase_that_bash_cannot_parse_fails_the_check_and_is_not_published() {
    let project = Project::with_demo(&format!(
        "{SOURCE_SPEC}phases: {{src_install: if true; then echo}}\n"
    ))
    .committed();
    for command in ["check", "publish"] {
        project
            .run(command)
            .exits(2)
            .says("package.yaml:8:")
            .says("syntax error");
    }
}

#[test]
fn init_overwrites_nothing_and_other_commands_need_a_project() {
    let project = Project::empty();
    project.append("specs/overlay.yaml", "# mine\n");
    project.run("init .").exits(2).says("specs/overlay.yaml");
    project
        .run("-C .. generate")
        .exits(2)
        .says("nvoverlay init");
    assert!(!project.outside(".nvoverlay").exists() && !project.path("specs/dev-libs").exists());
}

#[test]
fn specs_and_locks_of_format_1_open_whole() {
    let project = Project::empty();
    let stored = repository().join("tests/fixtures/specs-format-1");
    project
        .bash(&format!(
            "cp -r {}/. specs; nvoverlay generate",
            stored.display()
        ))
        .ok();
    for package in ["dev-libs/cudss", "dev-libs/nccl", "sci-ml/cudnn-frontend"] {
        let lock: serde_json::Value =
            serde_json::from_str(&project.read(&format!("specs/{package}/lock.json"))).unwrap();
        let manifest = project.read(&format!("overlay/{package}/Manifest"));
        let releases = lock["releases"].as_array().unwrap();
        let files = releases
            .iter()
            .flat_map(|release| release["files"].as_array().unwrap());
        assert_eq!(files.count(), manifest.lines().count(), "{package}");
    }
    let ebuild = project.read("overlay/sci-ml/cudnn-frontend/cudnn-frontend-1.16.1-r100.ebuild");
    for line in ["gpu-test_sm 52 86", "gpu-test_catch2 bin/samples 60m"] {
        assert!(ebuild.contains(line), "{ebuild}");
    }
}

#[test]
fn a_toolkit_that_loses_a_component_asks_for_a_revision() {
    let project = Project::frozen().committed();
    project.edit("specs/dev-util/cuda/package.yaml", "cuda_cuxxfilt,", "");
    project
        .run("generate")
        .exits(1)
        .says("cuda-13.0.2-r1.ebuild")
        .never_says("cudnn");
}

#[test]
fn with_no_record_of_an_ebuilds_recipe_any_change_to_its_code_asks() {
    let project = Project::with_demo(SOURCE_SPEC).committed();
    project
        .bash("sed -i '/^#/d' overlay/.nvoverlay.sha256")
        .ok();
    project.append("specs/overlay.yaml", "copyright: 2026 Example Authors\n");
    project
        .run("generate --dry-run")
        .ok()
        .never_says("--revbump");
    project.edit(SPEC, "A demonstration", "Reworded");
    project.run("generate").exits(1).says("--revbump");
}

#[test]
fn an_eclass_is_shipped_however_it_is_inherited() {
    let preamble = "preamble: |\n  if true; then\n    inherit \\\n      branch\n  fi\n";
    let project = Project::with_demo(&format!("{SOURCE_SPEC}{preamble}"));
    project.write("specs/files/eclass/verbatim.eclass", "inherit below\n");
    for name in ["branch", "below", "unused"] {
        project.write(&format!("templates/eclass/{name}.eclass"), ":\n");
    }
    project.run("generate").ok();
    let is_shipped = |name| {
        project
            .path(&format!("overlay/eclass/{name}.eclass"))
            .exists()
    };
    assert_eq!(
        ["branch", "below", "unused"].map(is_shipped),
        [true, true, false]
    );
}
