//! The causes that a report finds among as many cells as a real night has, and the dates that it gives them.

use serde_json::{Value, json};

use crate::support::{Matrix, Planted, Project};

const THREE: [&str; 3] = [
    "the host ampere",
    "dev-libs/cudnn-9.25",
    "dev-libs/nccl with CUDA 12.6",
];

fn of_causes<'a>(report: &'a Value, key: &str) -> Vec<&'a str> {
    let causes = report["causes"].as_array().unwrap().iter();
    causes.map(|cause| cause[key].as_str().unwrap()).collect()
}

fn days(report: &Value) -> Vec<&str> {
    of_causes(report, "since")
        .into_iter()
        .map(|time| &time[8..10])
        .collect()
}

fn number_of(report: &Value, changes: &str) -> usize {
    report["changes"][changes].as_array().unwrap().len()
}

#[test]
fn three_faults_among_hundreds_of_cells_are_three_causes_and_come_first() {
    let project = Project::empty();
    let report = Matrix::with_three_faults().report(&project, 1);
    assert_eq!(report["cells"].as_array().unwrap().len(), 291);
    assert_eq!(of_causes(&report, "title"), THREE);
    let cudnn = &report["causes"][1];
    assert_eq!(
        cudnn["shared"],
        json!([{"kind": "release", "package": "dev-libs/cudnn", "version": "9.25"}])
    );
    assert_eq!(cudnn["cells"].as_array().unwrap().len(), 72);
    assert_eq!(
        cudnn["command"],
        "nvoverlay test =dev-libs/cudnn-9.25 --cuda=12.6 '--filter=Graph key'"
    );

    let terminal = project.run("report 1").exits(3).stdout;
    assert!(terminal.lines().count() < 30, "{terminal}");
    let expected = "Cause 2 of 3: dev-libs/cudnn-9.25\n    72 cells of dev-libs/cudnn, sci-ml/cudnn-frontend and \
        sci-ml/tensorrt fail, since 2026-01-01.\n    | tests: Graph key: failed\n    | serialize.cpp:136";
    assert!(
        terminal.starts_with("Cause 1 of 3") && terminal.contains(expected),
        "{terminal}"
    );
    assert!(
        project
            .read("1/results.json")
            .starts_with(r#"{"causes":[{"title":"the host ampere""#)
    );
    assert_eq!(
        project.read("1/summary.md").lines().nth(4),
        Some("### 1. the host ampere")
    );
}

#[test]
fn a_cause_is_what_its_cells_share_and_the_passing_ones_lack() {
    type Case = (&'static [&'static str], fn(&Planted) -> bool);
    let cases: [Case; 8] = [
        (&["dev-libs/cudnn-9.25"], |it| {
            it.has_new_cudnn() && !it.is("dev-libs/cudnn")
        }),
        (&["dev-libs/cudnn-9.25 and sm_86"], |it| {
            it.has_new_cudnn() && it.is_on("desk")
        }),
        (&["dev-libs/nccl-2.30"], |it| {
            it.0["cell"]["version"] == "2.30"
        }),
        (&["dev-libs/nccl-2.29 or dev-libs/nccl-2.30"], |it| {
            it.is("dev-libs/nccl")
        }),
        (&["sci-ml/cudnn-frontend with USE=samples"], |it| {
            it.0["cell"]["use"] != json!([])
        }),
        (&["dev-libs/cudss with sm_90"], |it| {
            it.is("dev-libs/cudss") && it.is_on("hopper")
        }),
        (&["dev-libs/cudss with CUDA 13.1 or CUDA 13.2"], |it| {
            it.is("dev-libs/cudss") && it.0["cell"]["cuda"].as_str() > Some("13.0")
        }),
        (&["dev-libs/cudnn-9.25", "dev-libs/nvcomp-5.0"], |it| {
            it.has_new_cudnn() || it.is("dev-libs/nvcomp")
        }),
    ];
    let project = Project::empty();
    for (expected, fails) in cases {
        let night = Matrix::green().with(|cell| {
            if fails(cell) {
                cell.ends_a_test("failed");
            }
        });
        assert_eq!(of_causes(&night.report(&project, 1), "title"), expected);
    }
}

#[test]
fn a_dependency_that_does_not_compile_is_one_cause_with_its_consumers() {
    let night = Matrix::green().with(|cell| {
        if cell.has_new_cudnn() && cell.0["cell"]["cuda"] == "13.0" {
            cell.fails_to_compile();
            if !cell.is("dev-libs/cudnn") {
                cell.0["failure"]["blame"] = json!("dependency");
                cell.0["failure"]["package"] = json!("dev-libs/cudnn-9.25-r1");
            }
        } else if cell.is_on("ampere") {
            cell.loses_its_gpu();
        }
    });
    let report = night.report(&Project::empty(), 1);
    assert_eq!(
        of_causes(&report, "title"),
        ["the host ampere", "dev-libs/cudnn-9.25 and CUDA 13.0"]
    );
    assert_eq!(
        report["causes"][1]["command"],
        "nvoverlay test =dev-libs/cudnn-9.25 --cuda=13.0"
    );
}

#[test]
fn one_compile_error_in_two_packages_on_one_cuda_release_is_one_cause() {
    let project = Project::empty();
    let together = ["dev-libs/cudss and dev-libs/nccl with CUDA 12.6"].as_slice();
    let apart = [
        "dev-libs/nccl with CUDA 12.6",
        "dev-libs/cudss with CUDA 12.6",
    ]
    .as_slice();
    for (nccl, error_in_cudss, expected) in [
        (
            ["2.29", "2.30"],
            "solve.cu:7:1: error: no such member",
            together,
        ),
        (
            ["2.30", "2.30"],
            "solve.cu:7:1: error: no such member",
            together,
        ),
        (
            ["2.29", "2.30"],
            "solve.cu:7:1: error: no such header",
            apart,
        ),
    ] {
        let night = Matrix::green().with(|cell| {
            let is_nccl = nccl.iter().any(|it| cell.0["cell"]["version"] == *it);
            if cell.0["cell"]["cuda"] == "12.6" && (is_nccl || cell.is("dev-libs/cudss")) {
                cell.fails_to_compile();
                if !is_nccl {
                    cell.0["failure"]["message"] = json!(error_in_cudss);
                }
            }
        });
        assert_eq!(of_causes(&night.report(&project, 1), "title"), expected);
    }
}

#[test]
fn link_errors_and_cmake_errors_are_compared_by_their_own_words() {
    let link = |symbol| {
        format!(
            "a.cc:(.text+0x1): undefined reference to `{symbol}'\ncollect2: error: ld returned 1 exit status"
        )
    };
    let cmake = |line, target| {
        format!("CMake Error at CMakeLists.txt:{line} (add_library):\n  {target} was not found")
    };
    for (errors, causes) in [
        ([link("f"), link("f")], 1),
        ([link("f"), link("g")], 2),
        ([cmake(12, "nvtx"), cmake(40, "nvtx")], 1),
        ([cmake(12, "nvtx"), cmake(12, "cupti")], 2),
    ] {
        // The packages fail either with one of the run's CUDA releases, or with the only one.
        for has_passing_cells in [true, false] {
            let mut night = Matrix::green().with(|cell| {
                let place = ["dev-libs/cudss", "dev-libs/nccl"]
                    .iter()
                    .position(|it| cell.is(it));
                if let Some(place) = place.filter(|_| cell.0["cell"]["cuda"] == "12.6") {
                    cell.fails_to_compile();
                    cell.0["failure"]["message"] = json!(errors[place]);
                }
            });
            night
                .cells()
                .retain(|it| has_passing_cells || it["verdict"] == "failed");
            let report = night.report(&Project::empty(), 1);
            let titles = of_causes(&report, "title");
            assert_eq!(titles.len(), causes, "{errors:?}: {titles:?}");
        }
    }
}

#[test]
fn a_candidates_first_error_is_not_that_of_a_test_which_fails_without_it() {
    let project = Project::empty();
    let mut night = Matrix::green();
    night.cells().truncate(1);
    night.cells()[0]["verdict"] = json!("failed");
    night.cells()[0]["suites"][0]["tests"][0]["outcome"] = json!("failed");
    night.clone().report(&project, 1);

    Planted::change(&mut night.cells()[0], |it| it.ends_a_test("crashed"));
    night.cells()[0]["candidate"] = json!({ "package": "dev-util/toolkit", "version": "11.8.1" });
    let report = night.report(&project, 2);
    assert!(of_causes(&report, "first_error")[0].starts_with("tests: Graph key: crashed"));
    assert_eq!(report["cells"][0]["history"], json!([null]));
}

#[test]
fn where_every_cell_fails_the_release_that_is_new_since_the_baseline_is_named() {
    let project = Project::empty();
    let with_cudnn = |version: &'static str| {
        Matrix::green().with(|cell| {
            if cell.is("sci-ml/tensorrt") {
                cell.0["cell"]["dependencies"]["dev-libs/cudnn"] = json!(version);
                if version == "9.30" {
                    cell.ends_a_test("failed");
                }
            }
        })
    };
    with_cudnn("9.25").report(&project, 1);
    for night in [2, 3] {
        let report = with_cudnn("9.30").report(&project, night);
        assert_eq!(of_causes(&report, "title"), ["dev-libs/cudnn-9.30"]);
        assert_eq!(days(&report), ["02"]);
    }
}

#[test]
fn the_same_night_again_is_still_failing_and_says_since_when() {
    let project = Project::empty();
    Matrix::green().report(&project, 1);
    assert_eq!(
        number_of(
            &Matrix::with_three_faults().report(&project, 2),
            "new_failures"
        ),
        78
    );
    let report = Matrix::with_three_faults().report(&project, 3);
    assert_eq!(days(&report), ["02"; 3]);
    assert_eq!(number_of(&report, "new_failures"), 0);
    assert_eq!(number_of(&report, "still_failing"), 78);
    project
        .run("report 3")
        .says("Still failing (78)")
        .says("sm_86, since 2026-01-02");
    assert!(!project.read("3/index.html").contains("Nothing changed"));
}

#[test]
fn a_night_of_broken_hosts_names_them_and_loses_no_history() {
    let project = Project::empty();
    let failing = || {
        Matrix::green().with(|cell| {
            if cell.has_new_cudnn() {
                cell.ends_a_test("failed");
            }
        })
    };
    Matrix::green().report(&project, 1);
    failing().report(&project, 2);
    for night in [3, 4] {
        let report = Matrix::green()
            .with(Planted::loses_its_gpu)
            .report(&project, night);
        assert_eq!(
            of_causes(&report, "title"),
            ["the host ampere or the host desk or the host hopper"]
        );
        assert_eq!(days(&report), ["03"]);
        assert!(
            !project
                .read(&format!("{night}/index.html"))
                .contains("Nothing changed")
        );
    }

    let report = failing().report(&project, 5);
    assert_eq!(days(&report), ["02"]);
    assert_eq!(number_of(&report, "new_failures"), 0);
    let cell = &report["cells"][report["causes"][0]["cells"][0].as_u64().unwrap() as usize];
    assert_eq!(
        cell["history"],
        json!(["passed", "failed", "environment", "environment"])
    );
    assert_eq!(
        cell["suites"][0]["tests"][1]["history"],
        json!(["passed", "failed", null, null])
    );
}

#[test]
fn a_cell_that_failed_to_compile_and_now_crashes_is_not_fixed() {
    let project = Project::empty();
    let with_first = |plant: fn(&mut Planted)| {
        let mut night = Matrix::green();
        Planted::change(&mut night.cells()[0], plant);
        night
    };
    with_first(Planted::fails_to_compile).report(&project, 1);
    let report = with_first(|cell| cell.ends_a_test("crashed")).report(&project, 2);
    assert_eq!(
        ["fixed", "new_failures", "still_failing"].map(|it| number_of(&report, it)),
        [0, 0, 1]
    );
    assert_eq!(number_of(&Matrix::green().report(&project, 3), "fixed"), 1);
}

#[test]
fn a_failing_cell_that_begins_to_fail_in_another_way_has_a_new_failure_and_a_new_date() {
    let project = Project::empty();
    let with_first = |night: u32, plant: fn(&mut Planted)| {
        let mut run = Matrix::green();
        Planted::change(&mut run.cells()[0], plant);
        let report = run.report(&project, night);
        let new = number_of(&report, "new_failures");
        (new, days(&report).concat())
    };
    let old_test = |cell: &mut Planted| cell.ends_a_test("failed");
    let other_test = |cell: &mut Planted| {
        cell.ends_a_test("failed");
        cell.0["suites"][0]["tests"][0]["outcome"] = json!("failed");
    };
    with_first(1, old_test);
    assert_eq!(with_first(2, old_test), (0, "01".into()));
    assert_eq!(with_first(3, Planted::fails_to_compile), (1, "03".into()));
    assert_eq!(with_first(4, Planted::fails_to_compile), (0, "03".into()));
    assert_eq!(with_first(5, other_test), (1, "05".into()));
}

#[test]
fn a_new_cause_does_not_take_the_date_of_an_old_failure_among_its_cells() {
    let project = Project::empty();
    let night = |is_gpu_bad: bool| {
        Matrix::green().with(|cell| {
            if cell.is("sci-ml/tensorrt") || is_gpu_bad && cell.is_on("desk") {
                cell.ends_a_test("failed");
            }
        })
    };
    night(false).report(&project, 1);
    let report = night(true).report(&project, 2);
    assert_eq!(days(&report)[0], "02", "{}", report["causes"]);
}

#[test]
fn a_skip_is_suggested_only_where_the_architecture_is_the_one_difference() {
    let project = Project::empty();
    for (cudnn, cause, skips) in [
        ("9.30", "dev-libs/cudnn-9.30", 0),
        ("9.25", "sci-ml/tensorrt with sm_90", 1),
    ] {
        let night = Matrix::green().with(|cell| {
            if cell.is("sci-ml/tensorrt") && cell.is_on("hopper") {
                cell.0["cell"]["dependencies"]["dev-libs/cudnn"] = json!(cudnn);
                cell.ends_a_test("failed");
            }
        });
        let report = night.report(&project, 1);
        assert_eq!(of_causes(&report, "title"), [cause]);
        assert_eq!(number_of(&report, "suggested_skips"), skips);
        assert_eq!(
            project
                .read("1/summary.md")
                .contains("The cause could also be sm\\_90"),
            skips == 0
        );
    }
}

#[test]
fn cells_that_a_run_did_not_come_to_have_not_vanished() {
    let project = Project::empty();
    Matrix::green().report(&project, 1);
    let mut cut_off = Matrix::green();
    cut_off.cells().truncate(10);
    cut_off.0["complete"] = json!(false);
    let report = cut_off.report(&project, 2);
    assert_eq!(number_of(&report, "vanished"), 0);
    assert_eq!(number_of(&report, "not_reached"), 281);
    let report = Matrix::green().report(&project, 3);
    assert_eq!(report["cells"][290]["history"], json!(["passed", null]));
}

#[test]
fn a_binary_that_lists_no_test_a_filter_and_an_excluded_cell_are_shown() {
    let project = Project::empty();
    let mut night = Matrix::green();
    Planted::change(&mut night.cells()[0], |it| it.ends_a_test("failed"));
    night.cells()[0]["suites"][0]["problem"] = json!("it cannot list its tests");
    night.cells()[1]["provenance"]["filters"] = json!(["Graph"]);
    night.report(&project, 1);
    for file in ["1/summary.md", "1/index.html"] {
        for text in [
            "it cannot list its tests",
            "only tests that match Graph",
            "it has no build for CUDA 11",
        ] {
            assert!(project.read(file).contains(text), "{file}: {text}");
        }
    }
}
