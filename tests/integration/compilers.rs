//! Tests of the real nvcc of each CUDA toolkit in `tests/fixtures/frozen`, with real gccs and two releases of glibc.

use serde_json::Value;

use crate::support::{Project, Ran, System, is_long, rig};

const SPEC: &str = "specs/dev-util/cuda/package.yaml";
pub const GCC_BIN: &str = "/usr/x86_64-pc-linux-gnu/gcc-bin";
const NEWEST_GCC: u32 = 16;

/// A system on which some CUDA toolkit slots are installed, each with only its compiler.
pub struct Slots {
    pub project: Project,
    pub system: System,
    /// The installed slots, such as `12.9`.
    installed: Vec<String>,
}

impl Slots {
    pub fn emerge(flags: &str, is_wanted: impl Fn(&str) -> bool) -> Self {
        let project = Project::frozen();
        // These tests check the shipped compat.yaml, so it replaces the frozen copy.
        project.write("specs/compat.yaml", include_str!("../../specs/compat.yaml"));
        let files = rig().join("compilers");
        let lock: Value =
            serde_json::from_str(&project.read("specs/dev-util/cuda/lock.json")).unwrap();
        project.bash("rm specs/dev-util/cuda/lock.json").ok();
        project.edit("specs/overlay.yaml", "[amd64, arm64]", "[amd64]");
        // Nsight Systems is the only profiler that the test environment has.
        project.edit(SPEC, "programs: ncu", "programs: nsys");
        project
            .server
            .put_folder("/compute/cuda/redist", &files.join("cuda"));
        let mut installed = Vec::new();
        for release in lock["releases"].as_array().unwrap() {
            let label = release["label"].as_str().unwrap();
            let slot = label.rsplit_once('.').unwrap().0;
            if is_wanted(slot) {
                project.run(&format!("bump cuda --to {label}")).ok();
                installed.push(slot.to_owned());
            }
        }

        let mut system = System::new(&project);
        system.bind(files, "/srv");
        system.add_snippet();
        system
            .sh(&format!(
                "find /srv/cuda -name '*.tar.xz' -exec ln -st /var/cache/distfiles {{}} +
                ln -s /srv/gcc-bin/* {GCC_BIN}
                echo 'dev-util/cuda -* {flags}' > /etc/portage/package.use/cuda"
            ))
            .ok();
        let atoms = Vec::from_iter(installed.iter().map(|slot| format!("dev-util/cuda:{slot}")));
        system.emerge(&atoms.join(" "));
        system.has_no_dangling_link();
        Self {
            project,
            system,
            installed,
        }
    }

    /// Returns the value of `key` for this slot in `compat.yaml`, without brackets or commas.
    fn limit(&self, slot: &str, key: &str) -> String {
        let table = self.project.read("specs/compat.yaml");
        let entry = table.split_once(&format!("\n{slot}:")).unwrap().1;
        let value = entry.split_once(&format!("  {key}: ")).unwrap().1;
        value.lines().next().unwrap().replace(['[', ']', ','], "")
    }

    /// Runs the toolkit's own test of its row of `compat.yaml`.
    /// The values come from the ebuild, and `variables` override them.
    fn check_compat(&self, slot: &str, variables: &str) -> Ran {
        self.system.sh(&format!(
            r#". /opt/cuda-{slot}/env.sh; cd /project/overlay/dev-util/cuda
            eval "$(sed -n 's/local -x COMPAT/export COMPAT/p' cuda-{slot}*.ebuild)"
            {variables} bash files/check-compat.sh"#
        ))
    }

    /// Compiles, links and runs a program that prints what it was built with.
    fn probe(&self, slot: &str, path: &str, options: &str) -> Ran {
        self.system.sh(&format!(
            ". /opt/cuda-{slot}/env.sh; PATH={path}:$PATH
            timeout 60 nvcc {options} /source/tests/fixtures/compiler/probe.cu; ./a.out"
        ))
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn every_toolkit_compiles_whatever_the_gcc_and_glibc_and_has_the_limits_on_record() {
    let slots = Slots::emerge("", |slot| is_long() || slot == "12.9");
    for slot in &slots.installed {
        let ask = |script: &str| {
            slots
                .system
                .sh(&format!("cd /opt/cuda-{slot}; {script}"))
                .ok()
                .stdout
        };
        let [gcc, clang, sm] = ["gcc", "clang", "sm"].map(|key| slots.limit(slot, key));
        let row = format!(
            "nvcc has gcc: {gcc}, clang: {clang}, sm: [{}]\n",
            sm.replace(' ', ", ")
        );
        slots.check_compat(slot, "").ok().says(&row);
        slots.check_compat(slot, "COMPAT_GCC=7 COMPAT_SM=75").ok();
        for (promise, fault) in [
            ("GCC=99", "gcc 99"),
            ("CLANG=99", "clang 99"),
            ("SM='75 999'", "sm_999"),
        ] {
            slots
                .check_compat(slot, &format!("COMPAT_{promise}"))
                .exits(1)
                .says(&format!("promises {fault}"));
        }
        assert_eq!(ask("find . -name 'libOpenCL*'"), "", "{slot}");
    }

    for glibc in ["old", "new"] {
        for slot in &slots.installed {
            let supported: u32 = slots.limit(slot, "gcc").parse().unwrap();
            for active in std::collections::BTreeSet::from([supported, NEWEST_GCC]) {
                slots
                    .probe(slot, &format!("{GCC_BIN}/{active}"), "")
                    .ok()
                    .says(&format!("CUDA {slot}, gcc {supported}, {glibc} glibc"));
            }
        }
        slots.system.sh("cp -r /srv/new-glibc/include /usr").ok();
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_toolkits_own_tests_refuse_a_row_that_promises_too_much() {
    let slots = Slots::emerge("", |slot| slot == "12.9");
    let emerge = "USE=test FEATURES=test GPU_TEST_SM=90 GPU_TEST_FILTER='hold*' emerge -1 dev-util/cuda:12.9";
    slots.system.sh(emerge).ok().says("1 passed");
    slots
        .project
        .edit("specs/compat.yaml", "101, 103, 120", "101, 103, 110, 120");
    slots.project.run("generate").ok();
    slots.system.sh(emerge).exits(1).says("promises sm_110");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn nvcc_works_under_ccache_with_a_much_older_gcc_and_with_the_users_own() {
    let slots = Slots::emerge("", |slot| slot == "12.9");
    slots
        .probe("12.9", "/usr/lib/ccache", "")
        .ok()
        .says("gcc 14");
    let too_new = format!("{GCC_BIN}/15");
    slots
        .probe("12.9", &format!("/usr/lib/ccache:{too_new}"), "")
        .ok()
        .says("gcc 14");

    slots
        .probe("12.9", &too_new, &format!("-ccbin {GCC_BIN}/13/g++"))
        .ok()
        .says("gcc 13");
    slots
        .probe("12.9", &too_new, &format!("-ccbin {too_new}/g++"))
        .exits(1)
        .says("unsupported GNU version");

    slots.system.sh(&format!("rm -r {GCC_BIN}/{{13,14}}")).ok();
    slots.probe("12.9", &too_new, "").ok().says("gcc 11");
    slots
        .system
        .sh("cat /var/db/pkg/dev-util/cuda-12.9*/RDEPEND")
        .ok()
        .says("<sys-devel/gcc-15_pre");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_pkg_config_gives_thrust_cub_and_libcudacxx_in_every_slot() {
    let slots = Slots::emerge("", |_| true);
    for slot in &slots.installed {
        slots
            .system
            .sh(&format!(
                ". /opt/cuda-{slot}/env.sh
                g++ -Werror=missing-include-dirs $(pkg-config --cflags cudart-{slot}) /source/tests/fixtures/compiler/cccl.cpp
                ./a.out"
            ))
            .ok()
            .says("length 5");
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn env_sh_touches_only_what_is_its_own_and_nsys_starts() {
    let slots = Slots::emerge("nsight", |slot| slot == "11.8");
    let before = "export CUDAQ_HOME=/opt/nvidia/cudaq PATH=/opt/nvidia/cudaq/bin:/opt/cudax:/opt/cuda-12.9/bin:/opt/cuda/bin:/usr/bin
        export CPATH=/opt/nvidia/cuda12/cudnn/include CUDNN_LIB=/opt/nvidia/cuda12/cudnn";
    for shell in ["bash", "dash"] {
        slots
            .system
            .sh(&format!(
                "{shell} -euc '{before}; . /opt/cuda-11.8/env.sh; env; nsys --version'"
            ))
            .ok()
            .says("PATH=/opt/cuda-11.8/bin:/opt/nvidia/cudaq/bin:/opt/cudax:/usr/bin\n")
            .says("CUDAQ_HOME=/opt/nvidia/cudaq\n")
            .says("Nsight Systems version 2022.4")
            .never_says("=\n")
            .never_says("cudnn");
    }
}
