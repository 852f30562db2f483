//! Tests of the matrix that `plan` gives for the shipped specs.

use serde_json::{Value, json};

use crate::support::{Project, SOURCE_SPEC, run};

fn cells(project: &Project, arguments: &str) -> Vec<Value> {
    project.run(&format!("plan --json {arguments}")).ok().json()["cells"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn a_cell_that_cannot_run_says_why() {
    let project = Project::frozen();
    project.append("specs/dev-libs/cudss/package.yaml", "keywords: []\n");
    for (arguments, runnable, reason) in [
        (
            "cuda:13.0 --sm 70",
            false,
            "12.9 is the last toolkit for it",
        ),
        (
            "cudnn-9.14.0.64 --cuda 12.9 --sm 70",
            false,
            "needs sm_75 or newer, not sm_70: 9.10.2.21 is the last version that runs on this GPU",
        ),
        ("cuda:13.1 --sm 90 --driver 580", true, "PTX will not load"),
        (
            "cudnn-9.28.1.4 --cuda 13.0 --sm 90 --driver 580.95.05",
            false,
            "615.71.09",
        ),
        (
            "nvbit --cuda 11.8 --sm 86 --driver 525.60.13",
            false,
            "needs driver 510 or older",
        ),
        (
            "cudnn-9.28.1.4 --cuda 12.9 --sm 90 --driver 580.95.05",
            true,
            "",
        ),
        (
            "cuda:13.0 --sm 90 --driver 575.57.08",
            false,
            "needs driver 580.65.06",
        ),
        (
            "cuda:11.8 --sm 120",
            false,
            "12.8 is the first toolkit for it",
        ),
        (
            "cudnn-8.9.7.29 --cuda 13.0 --sm 90",
            false,
            "no build for CUDA 13",
        ),
        (
            "<tensorrt-10.6 --cuda 12.6 --sm 90",
            false,
            "CVE-2026-24188",
        ),
        ("tensorrt-10.5.0.18 --cuda 12.6 --sm 90", true, ""),
        ("megengine --use default --sm 90", true, ""),
        (
            "megengine --use cuda --cuda 13.0 --sm 90",
            false,
            "no build for CUDA 13",
        ),
        ("cudss --cuda 13.0 --sm 90", false, "no keyword"),
        (
            "cudnn-frontend-1.16.1 --cuda 12.9 --sm 70",
            false,
            "it needs >=dev-libs/cudnn-9:= >=dev-libs/cudnn-9.14",
        ),
    ] {
        let [cell] = &cells(&project, arguments)[..] else {
            panic!("{arguments} gives several cells")
        };
        let given = cell["reason"].as_str().unwrap_or_default();
        assert!(
            cell["runnable"] == runnable
                && given.contains(reason)
                && given.is_empty() == reason.is_empty(),
            "{arguments}: {cell}"
        );
    }
    assert!(
        cells(&project, "--sm 70,90")
            .iter()
            .all(|cell| cell["runnable"] == true || cell["reason"].is_string())
    );
}

#[test]
fn a_cell_pins_the_newest_dependencies_that_can_run() {
    let project = Project::frozen();
    let expected = json!({
        "package": "sci-ml/cudnn-frontend", "version": "1.16.1", "cuda": "13.0", "use": [], "gpu": "sm_90",
        "dependencies": {"dev-libs/cudnn": "9.22.0.52", "dev-util/nvidia-cuda-toolkit": "13.0.2"},
        "runnable": true, "reason": null,
    });
    assert_eq!(
        cells(&project, "=sci-ml/cudnn-frontend-1.16.1 --cuda 13.0"),
        [expected]
    );
    let cudnn = |more: &str| {
        cells(
            &project,
            &format!("cudnn-frontend --cuda 13.0 --driver 620 {more}"),
        )[0]["dependencies"]["dev-libs/cudnn"]
            .clone()
    };
    assert_eq!(
        [cudnn(""), cudnn("--with <cudnn-9.20")],
        ["9.28.1.4", "9.14.0.64"]
    );

    project
        .run("plan cudn")
        .exits(2)
        .says("did you mean")
        .says("cudnn");
    project
        .run("plan cudnn --cuda 12.7")
        .exits(2)
        .says("12.6, 12.8");
    project
        .run("plan cudnn-7")
        .exits(2)
        .says("no version matches");
    project
        .run("plan cudnn --use sampels")
        .exits(2)
        .says("sampels");
    run(project.command(&["plan", "cudss"]).env("FAKE_GPUS", ""))
        .ok()
        .says("no GPU here");
}

#[test]
fn use_sets_honour_required_use() {
    let flags = "use: {a: {default: true}, b: , c: }\nrequired-use: ^^ ( a b )\n";
    let project = Project::with_demo(&format!(
        "{SOURCE_SPEC}{flags}test: {{use-sets: [default, minimal, maximal, b, b -a]}}\n"
    ));
    let sets: Vec<_> = cells(&project, "")
        .iter()
        .map(|cell| format!("{} {}", cell["use"], cell["runnable"]))
        .collect();
    assert_eq!(
        sets,
        [
            r#"["a"] true"#,
            r#"["b","c"] true"#,
            r#"["a","b"] false"#,
            r#"["b"] true"#
        ]
    );
}

#[test]
fn the_maximal_use_set_keeps_one_flag_of_each_exclusive_pair() {
    let pairs = |each: fn(u32) -> String| (1..=12).map(each).collect::<String>();
    let flags = pairs(|number| format!("a{number}: , b{number}: , "));
    let rules = pairs(|number| format!("?? ( a{number} b{number} ) "));
    let project = Project::with_demo(&format!(
        "{SOURCE_SPEC}use: {{{flags}}}\nrequired-use: '{rules}'\n"
    ));
    let cell = &cells(&project, "--use maximal")[0];
    assert_eq!(cell["runnable"], true);
    assert_eq!(cell["use"].as_array().unwrap().len(), 12);
}

#[test]
fn a_change_selects_its_package_and_those_that_depend_on_it() {
    let project = Project::frozen().committed();
    assert_eq!(
        cells(&project, "--changed-since HEAD"),
        [(); 0].map(|()| Value::Null)
    );
    project.append("specs/dev-libs/cudnn/files/convolve.cpp", "\n");
    let mut packages: Vec<_> = cells(&project, "--changed-since HEAD")
        .iter()
        .map(|cell| cell["package"].clone())
        .collect();
    packages.dedup();
    assert_eq!(
        packages,
        [
            "dev-libs/cudnn",
            "sci-ml/cudnn-frontend",
            "sci-ml/megengine",
            "sci-ml/pytorch-bin"
        ]
    );
    project.run("plan --changed-since nowhere").exits(2);
    project
        .bash("git update-ref refs/remotes/origin/sync HEAD; nvoverlay plan --changed-since sync")
        .exits(2)
        .says("Did you mean `origin/sync`?");

    project
        .run("test cudss --dry-run")
        .exits(1)
        .says("not current");
    project
        .bash("nvoverlay generate; nvoverlay test cudss --cuda 13.0 --dry-run; test ! -e results")
        .ok()
        .says("nvoverlay test =dev-libs/cudss-1.0.0.35");
}
