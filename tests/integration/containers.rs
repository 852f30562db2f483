//! Tests of `test` on one cell, with real emerge and real Catch2 in real container engines. Only the GPU is fake.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use crate::support::{Demo, Ran, outcomes, run, wait_until};

fn every_outcome_is_told_apart(engine: &str) {
    let demo = Demo::new();
    let filters = [
        "ok*", "fails*", "skips*", "flaky", "*crash*", "exits*", "hangs", "*star*", "exclude*",
        "reshape*",
    ];
    let arguments: Vec<_> = filters
        .iter()
        .flat_map(|filter| ["--filter", filter])
        .collect();
    demo.test(engine, &arguments)
        .exits(1)
        .says("compile app-misc/catch-demo-1.0")
        .says("a package is at fault");

    let results = demo.results();
    let expected = BTreeMap::from([
        ("ok: plain", "passed"),
        ("ok: by architecture", "passed"),
        ("ok: confined", "passed"),
        ("ok: may name its threads", "passed"),
        ("ok: not on 86", "passed"),
        ("fails 1", "failed"),
        ("fails 2", "failed"),
        ("fails 3", "failed"),
        (
            "fails 4, with \"quotes\" & <b>[brackets]</b> \\ é $(id)",
            "failed",
        ),
        ("skips itself", "skipped-itself"),
        ("flaky", "flaky"),
        ("crashes", "crashed"),
        ("after the crash", "passed"),
        ("exits with 0", "crashed"),
        ("hangs", "timed-out"),
        ("*star, then -dash", "passed"),
        ("exclude:prefix", "passed"),
        ("reshape (3,4,5) to (6,10) [fast]", "skipped-by-rule"),
        ("reshape (3,4,5) to (6,10)", "passed"),
    ]);
    assert_eq!(outcomes(&results["cells"][0]), expected);
    assert!(demo.read("results/results.json").contains("42 == 1"));
    assert!(
        demo.read("results/junit.xml")
            .contains(r#"tests="20" skipped="2" errors="0" failures="8""#)
    );
    // A user who runs a plain emerge sees only this count.
    assert!(demo.has_logged("7 failed"));
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn every_outcome_is_told_apart_in_podman() {
    every_outcome_is_told_apart("podman");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn every_outcome_is_told_apart_in_bubblewrap() {
    every_outcome_is_told_apart("bubblewrap");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_green_run_installs_no_test_binary_and_can_be_repeated() {
    let demo = Demo::new();
    let arguments = [
        "--filter",
        "ok*",
        "--filter",
        "flaky",
        "--sm",
        "8.6",
        "--seed",
        "7",
        "--keep-work",
        "--debug",
        "--verbose",
    ];
    demo.test("bubblewrap", &arguments)
        .ok()
        .says("ok: not on 86 (Ampere lacks it)")
        .says("-ggdb")
        .says("Randomness seeded to: 7");
    demo.bash("test -x results/cells/*/work/app-misc/catch-demo-1.0/work/*_build/tests")
        .ok();
    assert!(demo.has_logged(">>> /usr/include/demo.h") && !demo.has_logged(">>> /usr/bin/tests"));

    let first = demo.results();
    demo.bash(first["cells"][0]["provenance"]["command"].as_str().unwrap())
        .ok();
    assert_eq!(
        outcomes(&demo.results()["cells"][0]),
        outcomes(&first["cells"][0])
    );
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn four_failures_and_all_skipped_both_exit_4_and_neither_passes() {
    let demo = Demo::new();
    demo.test("bubblewrap", &["--filter", "fails*"])
        .exits(1)
        .says("4 failed");

    demo.test("bubblewrap", &["--filter", "skips*"])
        .exits(1)
        .says("1 skipped itself")
        .says("Every test skipped itself");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_failed_build_names_its_phase_and_first_error() {
    let demo = Demo::new();
    demo.test("podman", &["--use", "broken"]).exits(1);
    let failure = &demo.results()["cells"][0]["failure"];
    assert_eq!(failure["phase"], "compile");
    assert!(
        failure["message"]
            .as_str()
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .contains("undeclared_name"),
        "{failure}"
    );
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_licence_is_accepted_only_when_the_user_says_so() {
    let demo = Demo::new();
    demo.edit(Demo::SPEC, "license: MIT", "license: NVIDIA-CUDA");
    demo.run("generate").ok();
    demo.test("bubblewrap", &[])
        .exits(3)
        .says("NVIDIA-CUDA")
        .says("--accept-license");
    demo.test(
        "bubblewrap",
        &["--accept-license", "NVIDIA-CUDA", "--filter", "ok: plain"],
    )
    .ok();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_driver_that_does_not_start_blames_no_test() {
    let demo = Demo::new();
    for (variable, cause) in [
        ("FAKE_CUINIT=100", "cuInit gives error 100"),
        ("FAKE_CUINIT=34", "is a stub"),
        ("FAKE_FIRST_GPU=7", "has the GPU 00000007"),
    ] {
        demo.test("podman", &["--env", variable])
            .exits(3)
            .says(cause)
            .says("a machine is at fault")
            .never_says("skip");
        assert!(outcomes(&demo.results()["cells"][0]).is_empty());
    }
}

#[test]
fn with_no_gpu_the_exit_code_is_3() {
    let project = crate::support::Project::frozen();
    project.run("generate").ok();
    run(project.command(&["test", "cudnn"]).env("FAKE_GPUS", ""))
        .exits(3)
        .says("no GPU");
    run(project
        .command(&["test", "cudnn"])
        .env("CUDA_VISIBLE_DEVICES", ""))
    .exits(3)
    .says("CUDA_VISIBLE_DEVICES");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_failed_test_is_the_machines_fault_only_if_the_gpu_has_gone() {
    let demo = Demo::new();
    // The GPU check before the tests found the real driver, so the package is to blame for loading a stub.
    demo.test("bubblewrap", &["--filter", "host: stub*"])
        .exits(1);
    demo.test("bubblewrap", &["--filter", "host: loses*"])
        .exits(3)
        .says("cuInit gives error 999");
}

/// Runs `doctor` with podman, in a mount namespace where the sed script `edit` has changed the CDI file.
fn doctor_with_cdi(demo: &Demo, edit: &str) -> Ran {
    let script = format!(
        "text=$(sed '{edit}' /run/cdi/nvidia.json); mount -t tmpfs tmpfs /run/cdi; echo \"$text\" > /run/cdi/nvidia.json; exec \"$@\""
    );
    let mut command = Command::new("unshare");
    demo.isolate(&mut command);
    run(command
        .args([
            "--mount",
            "sh",
            "-c",
            &script,
            "sh",
            env!("CARGO_BIN_EXE_nvoverlay"),
            "doctor",
        ])
        .args(Demo::setup("podman")))
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn device_nodes_for_a_group_are_opened_to_the_build_user_or_explained() {
    let demo = Demo::new();
    // The device nodes of the test environment have mode 0660 and the group video.
    doctor_with_cdi(&demo, "").says("ok   container on GPU 0");
    doctor_with_cdi(&demo, "s,/dev/nvidia0,/dev/nvidia1,").says("the container sees no GPU");
    doctor_with_cdi(&demo, "s/\"fileMode\": 432/\"fileMode\": 384/g")
        .exits(3)
        .says("portage may not open /dev/nvidia");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_stale_cdi_file_comes_with_the_command_that_regenerates_it() {
    let demo = Demo::new();
    let remedy = "nvidia-ctk cdi generate --output=/var/run/cdi/nvidia.json";
    doctor_with_cdi(&demo, "s,driver/libcuda.so.1,driver/libcuda.so.570,")
        .exits(3)
        .says("libcuda.so.570")
        .says(remedy);
    doctor_with_cdi(&demo, "s,nvidia-uvm,nvidia-modeset,")
        .exits(3)
        .says("lacks /dev/nvidia-uvm")
        .says(remedy);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_timeout_or_an_interrupt_removes_the_container_and_writes_the_results() {
    let demo = Demo::new();
    demo.append(
        Demo::SPEC,
        "phases:\n  src_unpack: echo stuck; sleep 1000\n",
    );
    demo.run("generate").ok();

    let child = demo
        .test_command("podman", &[])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the build got stuck", || demo.has_logged("stuck"));
    assert_eq!(demo.containers("podman"), 1);
    run(Command::new("kill").args(["-INT", &child.id().to_string()])).ok();
    Ran::from(child.wait_with_output().unwrap())
        .exits(3)
        .says("Cut off");
    assert_eq!(
        (
            demo.containers("podman"),
            demo.results()["cells"][0]["verdict"].as_str()
        ),
        (0, Some("interrupted"))
    );

    demo.test("podman", &["--timeout", "30s"])
        .exits(1)
        .says("unpack phase")
        .says("time limit of 30s");
    assert_eq!(demo.containers("podman"), 0);
    assert!(demo.read("results/junit.xml").contains("time limit"));
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_shell_opens_in_the_failed_container() {
    let demo = Demo::new();
    demo.append(Demo::SPEC, "phases:\n  src_prepare: die planted\n");
    demo.run("generate").ok();
    let test = format!(
        "{} test --shell {}",
        env!("CARGO_BIN_EXE_nvoverlay"),
        Demo::setup("bubblewrap").join(" ")
    );
    demo.bash(&format!(
        "echo 'ls app-misc/*/work/*; exit' | script -qec '{test}' /dev/null"
    ))
    .exits(1)
    .says("tests.cpp")
    .says("planted");
}
