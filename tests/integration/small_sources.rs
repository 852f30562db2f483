//! Tests, with real emerge, of the shipped specs that follow GitHub. Small source folders replace upstream's archives.

use crate::support::{Project, System, rig, some, stack_project};

#[test]
#[ignore = "long: use tests/run --long"]
fn long_the_frontends_samples_have_names_of_their_own() {
    let project = stack_project();
    project.lock_small_source("sci-ml/cudnn-frontend", "v1.24.0");
    let system = System::new(&project);
    system.add_snippet();
    let programs = || {
        let find = "find /usr/bin -name '*samples' -printf '%f>%l\\n' | sort";
        system.sh(find).ok().stdout
    };
    system.emerge("sci-ml/cudnn-frontend");
    assert_eq!(programs(), "");

    system
        .sh("echo sci-ml/cudnn-frontend samples > /etc/portage/package.use/samples")
        .ok();
    system.emerge("sci-ml/cudnn-frontend");
    assert_eq!(
        Vec::from_iter(programs().lines()),
        ["cudnn-frontend-legacy-samples>", "cudnn-frontend-samples>",]
    );
    assert_eq!(
        system
            .sh("cudnn-frontend-samples; cudnn-frontend-legacy-samples")
            .ok()
            .stdout,
        "built as samples\nbuilt as legacy_samples\n"
    );
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn nccl_finds_a_gcc_that_nvcc_accepts_under_the_chost_of_arm64() {
    const CHOST: &str = "aarch64-unknown-linux-gnu";
    let project = stack_project();
    project.lock_small_source("dev-libs/nccl", "v2.30.7-1");
    let mut system = System::new(&project);
    system.bind(rig().join("compilers"), "/srv");
    system.add_snippet();
    // This machine's compilers move to the folders that they would have on arm64. CUDA 13.0 refuses gcc 16.
    system
        .sh(&format!(
            "mv /usr/x86_64-pc-linux-gnu /usr/{CHOST}; ln -s /srv/gcc-bin/{{13,16}} /usr/{CHOST}/gcc-bin
            printf '%s\\n' CHOST={CHOST} CUDAARCHS=90-real >> /etc/portage/make.conf"
        ))
        .ok();
    system
        .emerge("dev-libs/nccl")
        .says(&format!("-ccbin /usr/{CHOST}/gcc-bin/14/g++ -gencode"));
    system
        .sh("python3 -c 'import ctypes; it = ctypes.CDLL(\"libnccl.so.2\"); print(\"gcc\", it.host_gcc(), it.device_gcc())'")
        .ok()
        .says("gcc 14 14");

    system
        .sh(&format!(
            "rm -r /usr/{CHOST}/gcc-bin/{{13,14}}; emerge dev-libs/nccl"
        ))
        .exits(1)
        .says(&format!("none of these is installed for {CHOST}"));
}

#[test]
fn a_bump_adds_an_nvbit_for_todays_drivers_and_keeps_the_old_one() {
    let project = Project::frozen().committed();
    let old = "overlay/dev-util/nvbit/nvbit-1.5.5-r1.ebuild";
    let before = project.read(old);
    project.serve_nvbit(&["v1.8.2", "v1.8", "v1.7.5", "1.7.1", "1.5.5"]);
    project.run("bump nvbit").ok().says("add 1.8.2");
    assert_eq!(project.locked("dev-util/nvbit"), "1.5.5 1.8.2");
    // The feed has an arm64 archive of 1.5.5 too, which changes only SRC_URI.
    let rest = |ebuild: &str| ebuild.split_once("\nLICENSE=").unwrap().1.to_owned();
    assert_eq!(rest(&project.read(old)), rest(&before));
    let new = project.read("overlay/dev-util/nvbit/nvbit-1.8.2.ebuild");
    for text in [
        "download/v${PV}/nvbit-Linux-aarch64-${PV}.tar.bz2",
        "KEYWORDS=\"-* ~amd64 ~arm64\"",
    ] {
        assert!(new.contains(text), "{new}");
    }

    project
        .bash("for version in 1.7.1 1.8; do nvoverlay bump nvbit --to $version; done")
        .ok();
    for (cell, reason) in [
        ("1.8.2 --cuda 13.0 --sm 90 --driver 595.104.02", ""),
        ("1.8.2 --cuda 11.8 --sm 86", "CUDA 11"),
        ("1.8 --cuda 12.9 --sm 120 --driver 575.57.08", ""),
        ("1.8 --cuda 12.9 --sm 90 --driver 580.95.05", "575 or older"),
        ("1.7.1 --cuda 12.6 --sm 90 --driver 560", "555 or older"),
        ("1.7.1 --cuda 12.9 --sm 120", "not sm_120"),
        ("1.5.5 --cuda 11.8 --sm 90", "not sm_90"),
    ] {
        let plan = project.run(&format!("plan --json =dev-util/nvbit-{cell}"));
        let planned = &plan.ok().json()["cells"][0];
        let given = planned["reason"].as_str().unwrap_or_default();
        assert!(
            planned["runnable"] == reason.is_empty() && given.contains(reason),
            "{cell}: {planned}"
        );
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_each_later_layout_of_nvbit_installs_and_its_test_builds_a_tool() {
    let project = stack_project();
    project.serve_nvbit(&["v1.8.2", "v1.7.5"]);
    project
        .bash("for version in 1.7.5 1.8.2; do nvoverlay bump nvbit --to $version; done")
        .ok();
    let system = System::new(&project);
    system.add_snippet();
    system
        .sh("sed -i s/toolkit-13.1/toolkit-13/ /etc/portage/package.mask/nvidia-stack")
        .ok();
    system.emerge("dev-util/nvidia-cuda-toolkit");
    // There is no GPU, so a script answers the query for the GPU architecture.
    system
        .sh(
            "printf '#!/bin/sh\\necho 90\\n' > /opt/cuda/bin/__nvcc_device_query
            echo 'FEATURES=\"${FEATURES} test\"' >> /etc/portage/make.conf",
        )
        .ok();
    for (version, flag, folders) in some(
        1,
        [
            (
                "1.7.5",
                "examples",
                "core test-apps tools tools/instr_count",
            ),
            ("1.8.2", "-examples", "core tools tools/cmake"),
            (
                "1.8.2",
                "examples",
                "core test-apps tools tools/cmake tools/instr_count",
            ),
        ],
    ) {
        system
            .sh(&format!(
                "echo dev-util/nvbit {flag} > /etc/portage/package.use/nvbit"
            ))
            .ok();
        system
            .emerge(&format!("=dev-util/nvbit-{version}"))
            .says("1 passed");
        let list = "cd /opt/nvbit; shopt -s nullglob; ls -d * tools/* | xargs";
        assert_eq!(system.sh(list).ok().stdout.trim(), folders);
    }
}
