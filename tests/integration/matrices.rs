//! Tests of whole matrices: every container engine, Slurm, caches, resumed runs, and what a second night shows.

use std::process::Command;

use crate::support::{Demo, finish, outcomes, run, start, wait_until};

const SLURM: [&str; 4] = ["--slurm", "big=90", "--slurm", "small=86"];
/// Shell tests, which build faster than the Catch2 binary.
/// The waiting test prints nothing, because a write would end it after its reader is killed.
const COMMAND_TESTS: &str = r#"test:
  commands:
    passes: "true"
    waits: while [[ ${DEMO_WAIT} == *${PV_UNDER_TEST}* && ! -e /run/nvoverlay/distfiles/go ]]; do sleep 0.2; set +x; done
phases:
  src_test:
    before: export PV_UNDER_TEST=${PV}
"#;

fn quick_demo() -> Demo {
    let demo = Demo::new();
    let spec = demo.read(Demo::SPEC);
    demo.write(
        Demo::SPEC,
        spec[..spec.find("test:\n").unwrap()].replace("$(usex test)", "OFF") + COMMAND_TESTS,
    );
    demo.run("generate").ok();
    demo
}

fn on_two_gpus(demo: &Demo, engine: &str, arguments: &[&str]) -> Command {
    let mut command = demo.test_command(engine, arguments);
    command.env("FAKE_GPUS", "9.0 8.6");
    command
}

/// Checks whether the waiting test has printed its last output, `set +x`.
/// A kill must come after that, because later output would meet a closed pipe and end the container.
fn is_waiting(demo: &Demo) -> bool {
    demo.bash("grep -q 'set +x' results/cells/*/test.log").code == Some(0)
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn every_engine_and_slurm_give_the_same_verdicts() {
    let demo = Demo::new();
    let arguments = [
        "--filter",
        "ok*",
        "--env",
        "DEMO_FAIL_ON=sm86",
        "--run-skipped",
    ];
    let mut first = None;
    for (engine, scheduler) in [
        ("podman", &[][..]),
        ("docker", &[]),
        ("bubblewrap", &[]),
        ("bubblewrap", &SLURM),
    ] {
        run(on_two_gpus(&demo, engine, &arguments).args(scheduler))
            .exits(1)
            .says("Skip rules that match no test (1)\n    app-misc/catch-demo-1.0 sm_86: tests: renamed long ago")
            .says("Skipped tests that pass (1)\n    app-misc/catch-demo-1.0 sm_86: tests: ok: not on 86")
            .says("- tests: [\"ok: by architecture\"]\n              sm: [86]");
        let results = demo.results();
        assert_eq!(
            demo.cell_fields("verdict"),
            "failed passed",
            "{engine} {scheduler:?}"
        );
        let seen = format!(
            "{:?}",
            [
                outcomes(&results["cells"][0]),
                outcomes(&results["cells"][1])
            ]
        );
        assert_eq!(
            first.get_or_insert(seen.clone()),
            &seen,
            "{engine} {scheduler:?}"
        );
    }

    // The suggested skip rule is valid YAML for the spec, and makes the run pass.
    let yaml = demo.results()["changes"]["suggested_skips"][0]["yaml"]
        .as_str()
        .unwrap()
        .to_owned();
    demo.append(Demo::SPEC, yaml.split_once("skip:\n").unwrap().1);
    demo.run("generate").ok();
    run(&mut on_two_gpus(&demo, "bubblewrap", &arguments)).ok();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_killed_run_loses_no_result_and_the_next_clears_up() {
    for engine in ["podman", "docker"] {
        let demo = quick_demo();
        demo.release("2.0");
        let arguments = ["--env", "DEMO_WAIT=2.0"];
        let mut child = start(demo.test_command(engine, &arguments));
        wait_until("the second cell ran", || is_waiting(&demo));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(
            demo.read("results/junit.xml")
                .contains("the run is unfinished")
        );
        assert_eq!(
            (
                demo.containers(engine),
                demo.cell_fields("verdict").as_str()
            ),
            (1, "passed"),
            "{engine}"
        );

        // The test may continue only after the container of the killed run has been removed.
        let again = start(demo.test_command(engine, &arguments));
        wait_until("the cell started afresh", || !is_waiting(&demo));
        demo.bash("touch $DISTDIR/go").ok();
        finish(again).ok();
        assert_eq!(
            (demo.containers(engine), demo.cell_fields("reused").as_str()),
            (0, "true false"),
            "{engine}"
        );
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_slurm_jobs_that_are_cancelled_or_lost_are_the_environments_fault() {
    let demo = quick_demo();
    let arguments = [
        "--slurm",
        "big=90",
        "--sbatch=--comment=nightly",
        "--env",
        "DEMO_WAIT=1.0",
    ];
    let job = || demo.slurm_jobs("%A").pop();
    let end_with = |script: &dyn Fn(u32) -> String| {
        demo.bash("rm -rf results").ok();
        let child = start(on_two_gpus(&demo, "podman", &arguments));
        wait_until("the job ran", || is_waiting(&demo));
        demo.bash(&script(child.id())).ok();
        finish(child).exits(3)
    };

    end_with(&|_| format!("scancel {}", job().unwrap()))
        .says("pre-empted, was cancelled or ran out of time");
    assert_eq!(demo.cell_fields("verdict"), "environment");
    end_with(&|_| {
        format!(
            "kill -KILL $(scontrol listpids {} | awk 'NR > 1 && $4 == 0 {{print $1}}')",
            job().unwrap()
        )
    })
    .says("was lost");
    end_with(&|harness| format!("kill -INT {harness}")).says("Cut off");
    assert_eq!((job(), demo.containers("podman")), (None, 0));
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_results_and_binary_packages_are_reused_only_while_their_inputs_stand() {
    let demo = quick_demo();
    let library = demo
        .read(Demo::SPEC)
        .split("test:\n")
        .next()
        .unwrap()
        .to_owned()
        + "source-dir: catch-demo-${PV}\n";
    demo.write(
        "specs/dev-libs/base/package.yaml",
        library + "phases:\n  src_install: keepdir /var/lib/base-one\n",
    );
    demo.bash("sed -i /products:/d specs/dev-libs/base/package.yaml")
        .ok();
    demo.append(Demo::SPEC, "rdepend: dev-libs/base\n");
    demo.run("bump base").ok();

    demo.test("bubblewrap", &["--reuse"])
        .ok()
        .says("emerge dev-libs/base-1.0");
    demo.test("bubblewrap", &["--reuse", "--results", "second"])
        .ok()
        .says("(reused from ")
        .never_says("preflight");
    demo.bash("test -s second/cells/catch*/build.log").ok();
    run(demo
        .test_command("bubblewrap", &["--reuse"])
        .env("FAKE_DRIVER", "590.1"))
    .ok()
    .says("cached dev-libs/base-1.0");
    demo.test("bubblewrap", &["--clean"])
        .ok()
        .says("emerge dev-libs/base-1.0");

    // The version, flags and dependencies stay the same, so Portage alone would reuse the old binary package.
    demo.edit("specs/dev-libs/base/package.yaml", "base-one", "base-two");
    demo.run("generate").ok();
    demo.test("bubblewrap", &["--reuse"])
        .ok()
        .says("emerge dev-libs/base-1.0");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn only_an_overlay_that_passed_is_published_and_a_second_night_shows_what_broke() {
    let demo = Demo(quick_demo().0.committed());
    demo.test("bubblewrap", &["--results", "../first"]).ok();
    demo.run("publish --require ../first").ok();

    demo.write("specs/app-misc/other/package.yaml", demo.read(Demo::SPEC));
    demo.bash("nvoverlay bump other --commit").ok();
    demo.test("bubblewrap", &["catch-demo"]).ok();
    demo.run("publish --require results")
        .exits(1)
        .says("app-misc/other-1.0: it was not tested");
    demo.bash("test -z \"$(git status --porcelain)\"; git reset -q --hard HEAD~")
        .ok();

    demo.edit(
        Demo::SPEC,
        "passes: \"true\"",
        "passes: echo planted; false",
    );
    demo.bash("nvoverlay generate && git commit -qam Regress")
        .ok();
    demo.run("publish --require ../first")
        .exits(1)
        .says("another state of the overlay");
    demo.test("bubblewrap", &["--baseline", "../first"])
        .exits(1)
        .says("New failures (1)\n    app-misc/catch-demo-1.0 sm_90: commands: passes");
    demo.run("publish --require results")
        .exits(1)
        .says("fails: commands: passes: failed");
    assert_eq!(
        demo.results()["cells"][0]["provenance"]["overlay_commit"],
        demo.bash("git rev-parse HEAD").stdout.trim()
    );
}
