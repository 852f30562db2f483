//! Tests of `nvidia-stack check`, with real users, ld.so and nvcc, and a fake driver. Each test sets up some faults.

use serde_json::Value;

use crate::support::{Project, Ran, System, rig, some};

const NVCC: &str = "/srv/nvidia/cuda-13.0/bin/nvcc";
const STUB: &str = "/srv/nvidia/cuda-13.0/targets/x86_64-linux/lib/stubs/libcuda.so";
const KERNEL: &str = "/source/tests/fixtures/check/kernel.cu";
const CHECK: &str = "nvidia-stack check --json";

struct Machine {
    system: System,
    _project: Project,
}

struct Report(Value);

impl Machine {
    fn new() -> Self {
        let project = Project::frozen();
        project.run("generate").ok();
        let mut system = System::new(&project);
        system.bind(rig().join("nvidia"), "/srv/nvidia");
        system.bind(rig().join("compilers"), "/srv/compilers");
        system.sh(". /source/tests/fixtures/check/install.sh").ok();
        Self {
            system,
            _project: project,
        }
    }

    fn sh(&self, script: &str) -> Ran {
        self.system
            .sh(&format!(". /source/tests/fixtures/check/boot.sh\n{script}"))
    }

    /// Runs a script that ends with `nvidia-stack check`. Exactly the checks in `failures` must fail.
    #[track_caller]
    fn fails(&self, failures: &[&str], script: &str) -> Report {
        let report = self.sh(script).exits((!failures.is_empty()).into()).json();
        let checks = report["checks"].as_object().unwrap().iter();
        let failed = checks.filter(|(_, it)| it["status"] == "failed");
        let failed = Vec::from_iter(failed.map(|(name, _)| name.as_str()));
        assert_eq!(failed, failures, "{script}\n{report:#}");
        assert_eq!(report["failed"], !failures.is_empty());
        Report(report)
    }

    #[track_caller]
    fn passes(&self, script: &str) -> Report {
        self.fails(&[], script)
    }
}

impl Report {
    /// Asserts that `check` has this status, and that each of `words` is in the check's message or commands.
    #[track_caller]
    fn has(self, check: &str, status: &str, words: &[&str]) -> Self {
        let found = &self.0["checks"][check];
        assert_eq!(found["status"], status, "{:#}", self.0);
        let text = format!(
            "{}\n{}",
            found["message"].as_str().unwrap(),
            self.fix(check)
        );
        for word in words {
            assert!(text.contains(word), "no {word:?} in {found:#}");
        }
        self
    }

    fn fix(&self, check: &str) -> String {
        let commands = self.0["checks"][check]["fix"].as_array().unwrap();
        Vec::from_iter(commands.iter().map(|it| it.as_str().unwrap())).join("\n")
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_machine_that_works_passes_and_is_not_changed() {
    let machine = Machine::new();
    let list = "find /dev /root /tmp /opt/overlay -mindepth 1 -printf '%p %m\\n'";
    machine
        .sh(&format!(
            "export PATH=$PATH:$(dirname {NVCC}); before=$({list})
            mount --bind /dev/nvidiactl /dev/nvidiactl
            FAKE_FAULT=meddles FAKE_GPUS='9.0 8.6' nvidia-stack check
            diff <(echo \"$before\") <({list})"
        ))
        .ok()
        .says("GPU 0 (Stand-in GPU, sm_90) and GPU 1 (Stand-in GPU, sm_86)")
        .says("CUDA 13.0 suits sm_86 and sm_90 with driver 580.95.05")
        .says("\nCUDA works.\n");
    machine
        .passes(&format!("as member {CHECK}"))
        .has("kernel", "ok", &[])
        .has("compiler", "skipped", &["only to build"]);
    for slip in ["absent", "/dev/null", "--user absent", "--service absent"] {
        machine.sh(&format!("{CHECK} {slip}")).exits(2);
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn trouble_with_the_module_is_named_once() {
    let machine = Machine::new();
    let fails = |check: &str, plant: &str, words: &[&str]| {
        machine
            .fails(&[check], &format!("{plant}; {CHECK}"))
            .has(check, "failed", words)
            .has("kernel", "skipped", &[]);
    };
    let leftover = "record x11-drivers/nvidia-drivers-580.95.05 '' '' /usr/lib/*/libcuda.so.580*
        cp /usr/lib/*/libcuda.so.580* /usr/local/lib/libcuda.so.550.54.14; ldconfig";
    let report = machine
        .fails(&["versions"], &format!("{leftover}; {CHECK}"))
        .has("versions", "failed", &["/usr/local/lib/libcuda.so.550"]);
    machine.passes(&format!("{}; {CHECK}", report.fix("versions")));

    let old = "echo 575.57.08 > /sys/module/nvidia/version";
    fails(
        "versions",
        old,
        &["580.95.05", "575.57.08", "@module-rebuild"],
    );
    let built =
        "printf '#!/bin/sh\necho 580.95.05' > /usr/sbin/modinfo; chmod +x /usr/sbin/modinfo";
    let report = machine.fails(&["versions"], &format!("{built}; {CHECK}"));
    assert_eq!(report.fix("versions"), "reboot");

    let unload = "rm -r /sys/module/* /dev/nvidia*";
    fails("module", unload, &["is not loaded", "modprobe nvidia"]);
    fails("module", "rm -r /lib/modules/*", &["@module-rebuild"]);
    let nouveau = "ln -s ../../drivers/nouveau /sys/bus/pci/devices/0000:01:00.0/driver";
    fails(
        "module",
        nouveau,
        &["nouveau controls the GPU", "blacklist"],
    );
    let remove = "rm /usr/lib/*/libcuda.so*";
    fails("module", remove, &["emerge x11-drivers/nvidia-drivers"]);
    let container = "export container=podman; rm /dev/nvidia*";
    fails("libcuda", container, &["--gpus all"]);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_missing_node_fails_only_where_no_program_could_make_it() {
    let machine = Machine::new();
    let plant = "rm /dev/nvidia-uvm";
    let words = ["/dev/nvidia-uvm is missing", "nvidia-modprobe -u -c 0"];
    machine
        .passes(&format!("{plant}; {CHECK} --user member"))
        .has("nodes", "warning", &words)
        .has("kernel", "skipped", &[]);
    machine
        .sh(&format!("{plant}; nvidia-stack check"))
        .ok()
        .says("no kernel was run")
        .never_says("CUDA works");
    machine
        .fails(&["nodes"], &format!("{plant}; container=podman {CHECK}"))
        .has("nodes", "failed", &["--gpus all"]);
    // bubblewrap lets no program gain privileges. Many services have the same restriction.
    machine
        .fails(&["nodes"], &format!("{plant}; as member {CHECK}"))
        .has("nodes", "failed", &words);
    machine
        .fails(
            &["access"],
            &format!("rm /dev/nvidia*; {CHECK} --user outsider"),
        )
        .has("access", "failed", &["gpasswd -a outsider video"]);

    let orin = "rm -rf /dev/nvidia* /sys/module/*; mkdir -p /dev/nvgpu/igpu0; node nvgpu/igpu0/ctrl; node nvmap";
    machine
        .passes(&format!("{orin}; FAKE_GPUS=8.7 as member {CHECK}"))
        .has("kernel", "ok", &["sm_87"]);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_user_outside_the_group_is_told_from_one_who_must_log_in_again() {
    let machine = Machine::new();
    let outside = format!("as outsider {CHECK}");
    machine
        .fails(&["access"], &format!("container=podman {outside}"))
        .has("access", "failed", &["--group-add 44"]);
    let report = machine
        .fails(&["access"], &outside)
        .has("access", "failed", &["not in the group video"])
        .has("kernel", "skipped", &[]);
    machine.sh(&report.fix("access")).ok();
    let old_login = format!("setpriv --reuid outsider --regid outsider --clear-groups {CHECK}");
    machine.fails(&["access"], &old_login).has(
        "access",
        "failed",
        &["Log in again", "newgrp video"],
    );
    machine.passes(&outside).has("kernel", "ok", &[]);

    let plant = "chown 0:0 /dev/nvidia0";
    let report = machine.fails(&["access"], &format!("{plant}; {outside}"));
    machine.passes(&format!("{plant}; {}; {outside}", report.fix("access")));
    // A job may have only one of the machine's GPUs.
    machine.passes(&format!("{plant}; node nvidia1; {outside}"));
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn an_openrc_service_has_the_groups_of_its_user() {
    let machine = Machine::new();
    let check = format!("{CHECK} --service llm");
    let with = |script: &str, settings: &str| {
        format!("echo '{script}' > /etc/init.d/llm; echo '{settings}' > /etc/conf.d/llm; {check}")
    };
    machine
        .passes(&with(r#"command_user="member:member""#, ""))
        .has("access", "ok", &["user member"]);
    let script = ": ${LLM_USER:=member}\ncommand_user=\"${LLM_USER}:${LLM_GROUP:-nogroup}\"";
    machine
        .fails(
            &["access"],
            &format!(
                "record acct-user/outsider-0 '' ''; {}",
                with(script, "LLM_USER=outsider")
            ),
        )
        .has(
            "access",
            "failed",
            &[
                "gpasswd -a outsider video",
                "ACCT_USER_OUTSIDER_GROUPS_ADD",
                "rc-service llm restart",
            ],
        );
    machine.passes(&with(script, "LLM_USER=outsider\nLLM_GROUP=video"));
    machine
        .passes(&with("command_user=$(touch /tmp/ran)", ""))
        .has("access", "skipped", &["--user"]);
    machine.sh("test ! -e /tmp/ran").ok();
    machine.fails(&["visible"], &with(script, "export CUDA_VISIBLE_DEVICES=3"));

    let running = "mkdir -p /run/openrc/options/llm; trap 'kill $!' EXIT
        setpriv --reuid member --regid member --clear-groups sleep 60 &
        until [[ $(</proc/$!/comm) == sleep ]]; do sleep 0.01; done; echo $! > /run/openrc/options/llm/child_pid";
    let report = machine.fails(&["access"], &format!("{running}; {}", with(script, "")));
    assert_eq!(report.fix("access"), "rc-service llm restart");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_systemd_service_has_the_groups_and_devices_of_its_unit() {
    let machine = Machine::new();
    machine
        .sh("mkdir -p /run/systemd/system; printf '#!/bin/sh\ncat /run/shown' > /usr/bin/systemctl; chmod +x /usr/bin/systemctl")
        .ok();
    let with = |shown: &str| {
        format!(
            "printf '%s\\n' Id=llm.service LoadState=loaded MainPID=0 {shown} > /run/shown; {CHECK} --service llm"
        )
    };
    let group = "SupplementaryGroups=video";
    for (shown, fix) in [
        ("User=member Group=member", None),
        ("User=outsider", Some(group)),
        ("User=llm DynamicUser=yes", Some(group)),
        ("User=llm DynamicUser=yes SupplementaryGroups=video", None),
        ("PrivateDevices=yes", Some("PrivateDevices=no")),
        (
            "'DeviceAllow=char-rtc r' 'DeviceAllow=/dev/nvidiactl rw'",
            Some("DeviceAllow=/dev/nvidia0 rw"),
        ),
        ("DevicePolicy=closed 'DeviceAllow=char-me* rwm'", None),
    ] {
        match fix {
            Some(fix) => machine.fails(&["access"], &with(shown)).has(
                "access",
                "failed",
                &[fix, "llm.service.d"],
            ),
            None => machine.passes(&with(shown)).has("access", "ok", &[]),
        };
    }
    machine.fails(
        &["visible"],
        &with("'Environment=A=1 CUDA_VISIBLE_DEVICES='"),
    );
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_stub_is_named_with_the_setting_that_leads_to_it() {
    let machine = Machine::new();
    machine
        .sh(&format!(
            "mkdir /opt/x /opt/stubs; cp {STUB} /opt/x/libcuda.so.1; cp {STUB} /opt/stubs"
        ))
        .ok();
    let plant = "export LD_LIBRARY_PATH=/opt/kept:/opt/x/";
    let report = machine
        .fails(&["libcuda"], &format!("{plant}; {CHECK}"))
        .has(
            "libcuda",
            "failed",
            &["/opt/x/libcuda.so.1 is a stub", "=/opt/kept"],
        );
    machine.passes(&format!("{plant}; {}; {CHECK}", report.fix("libcuda")));
    machine
        .passes(&format!("LD_LIBRARY_PATH=/opt/stubs {CHECK}"))
        .has("libcuda", "warning", &["/opt/stubs/libcuda.so is a stub"]);

    // An RPATH also applies to a program's libraries, and a RUNPATH does not. ldd gives the expected answer.
    machine.sh(&format!("echo 'int main() {{}}' > m.c; gcc -shared m.c -Wl,--no-as-needed {STUB} -o /usr/lib/libuser.so")).ok();
    for (library, tags) in [("user", "enable"), ("user", "disable"), ("cuda", "enable")] {
        let build = format!(
            "gcc m.c -o /opt/p -L/opt/stubs -Wl,--no-as-needed,--{tags}-new-dtags,-rpath,'$ORIGIN/x' -l{library}; ldd /opt/p"
        );
        let check = format!("{CHECK} /opt/p");
        if machine.sh(&build).ok().stdout.contains("/opt/x/libcuda") {
            let report = machine.fails(&["libcuda"], &check).has(
                "libcuda",
                "failed",
                &["RUNPATH of /opt/p"],
            );
            machine.passes(&format!("{}; {check}", report.fix("libcuda")));
        } else {
            machine.passes(&check);
        }
    }
    machine
        .fails(
            &["libcuda"],
            &format!("echo /opt/stubs > /etc/ld.so.conf.d/00.conf; ldconfig; {CHECK}"),
        )
        .has(
            "libcuda",
            "failed",
            &["/opt/stubs/libcuda.so.1", "ld.so.cache"],
        );
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_driver_that_misbehaves_still_gives_an_answer() {
    let machine = Machine::new();
    for (fault, words) in [
        ("hang", ["no answer", "dmesg"]),
        ("crash", ["signal 6", "dmesg"]),
        ("suspend", ["(999)", "rmmod nvidia_uvm"]),
        ("full", ["(2)", "nvidia-smi"]),
        ("last-miscounts", ["GPU 1", "differs from the CPU's"]),
    ] {
        let timeout = if fault == "hang" { 1 } else { 60 };
        machine
            .fails(
                &["kernel"],
                &format!("FAKE_GPUS='9.0 9.0' FAKE_FAULT={fault} {CHECK} --timeout {timeout}"),
            )
            .has("kernel", "failed", &words);
    }
    for hiding in ["", "1"] {
        machine
            .fails(
                &["visible"],
                &format!("CUDA_VISIBLE_DEVICES={hiding} {CHECK}"),
            )
            .has("visible", "failed", &["unset CUDA_VISIBLE_DEVICES"]);
    }
    machine.passes(&format!("CUDA_VISIBLE_DEVICES=0 {CHECK}"));
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_users_nvcc_is_held_against_the_gpu_the_driver_and_gcc() {
    let machine = Machine::new();
    let new_gcc = format!("export PATH=$PATH:$(dirname {NVCC})
        mkdir -p /opt/gcc; for it in gcc g++; do ln -sf /srv/compilers/gcc/16/bin/*-gnu-$it /opt/gcc/$it; done; PATH=/opt/gcc:$PATH");
    machine
        .fails(&["compiler"], &format!("{new_gcc}; {CHECK}"))
        .has("compiler", "failed", &["later than 15", "sys-devel/gcc:15"]);

    let with = |release: &str, check: &str| {
        format!(
            "mkdir -p /opt/cuda/bin; printf '#!/bin/sh\necho release {release},' > /opt/cuda/bin/nvcc; chmod +x /opt/cuda/bin/nvcc; {check}"
        )
    };
    machine
        .fails(
            &["toolkit"],
            &with("13.0", &format!("FAKE_GPUS=6.1 {CHECK}")),
        )
        .has(
            "toolkit",
            "failed",
            &["does not support sm_61", "nvidia-stack choose"],
        )
        .has("compiler", "warning", &["source /etc/profile"]);
    machine
        .passes(&with("13.1", CHECK))
        .has("toolkit", "warning", &["PTX"]);
    let old = "echo 575.57.08 > /sys/module/nvidia/version; mv /usr/lib/x86_64-linux-gnu/libcuda.so.{580.95.05,575.57.08}; ldconfig";
    machine.fails(&["toolkit"], &format!("{old}; {CHECK}")).has(
        "toolkit",
        "failed",
        &["needs driver 580.65.06"],
    );
    let alone = "cp -r /opt/overlay/dev-util/nvidia-stack/files /opt/alone; rm $(which portageq); python3 /opt/alone check --json";
    machine
        .passes(alone)
        .has("toolkit", "skipped", &["No overlay"]);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_program_needs_code_for_each_gpu() {
    let machine = Machine::new();
    // The link step adds an empty fatbin container for sm_75, which must not count.
    // Each row has the code that nvcc builds, the GPUs that can run that code, and some GPUs that cannot.
    for (code, served, refused) in some(
        3,
        [
            ("sm_80", "8.0 8.9", ["7.5", "8.7", "9.0"].as_slice()),
            ("compute_80", "8.0 8.7 12.0", &["7.5"]),
            ("sm_100a", "10.0", &["10.3"]),
            ("sm_100f", "10.0 10.3", &["12.0"]),
            ("compute_100f", "10.0 10.3", &["12.0"]),
            ("compute_90a", "9.0", &["10.0"]),
            ("sm_120", "12.0 12.1", &["9.0"]),
        ],
    ) {
        let arch = code.replace("sm", "compute");
        machine
            .sh(&format!(
                "{NVCC} -gencode arch={arch},code={code} -c {KERNEL} -o p.o; {NVCC} p.o -o /usr/bin/p"
            ))
            .ok();
        machine
            .passes(&format!("FAKE_GPUS='{served}' {CHECK} p"))
            .has("program", "ok", &[]);
        for gpu in refused {
            let words = format!("no code for sm_{}, only for {code}.", gpu.replace('.', ""));
            machine
                .fails(
                    &["program"],
                    &format!("FAKE_GPUS='{served} {gpu}' {CHECK} p"),
                )
                .has("program", "failed", &[&words]);
        }
        if code.starts_with("compute") {
            machine
                .fails(
                    &["program"],
                    &format!("FAKE_GPUS='{served}' FAKE_PTX=8.8 {CHECK} p"),
                )
                .has("program", "failed", &["PTX 9.0", "too new"]);
        }
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_library_that_lacks_code_is_named_with_its_package() {
    let machine = Machine::new();
    machine
        .sh(&format!(
            "{NVCC} -shared -Xcompiler -fPIC -gencode arch=compute_120,code=sm_120 {KERNEL} -o /usr/lib/libk.so
            echo 'int main() {{ return creat(\"/tmp/ran\", 0); }}' > m.c
            gcc -include fcntl.h m.c -o /usr/bin/plain; gcc -include fcntl.h m.c -Wl,--no-as-needed -lk -o /usr/bin/linked
            record sci-ml/k-1.2-r1 cuda cuda /lib/libk.so; record sci-ml/linked-1 '' '' /usr/bin/linked"
        ))
        .ok();
    let fails = |script: &str, words: &[&str]| {
        machine
            .fails(&["program"], script)
            .has("program", "failed", words)
    };
    let report = fails(
        &format!("{CHECK} linked"),
        &["libk.so has no code for sm_90"],
    );
    assert_eq!(
        report.fix("program"),
        "nvidia-stack choose\nemerge --oneshot --usepkg=n sci-ml/k"
    );
    let runtime =
        "gcc -shared -xc /dev/null -Wl,-soname,libcudart.so.13 -o /usr/lib/libcudart.so.13
        patchelf --add-needed libcudart.so.13 /usr/bin/linked";
    fails(
        &format!("{runtime}; FAKE_GPUS=12.0 FAKE_CUDA=12090 {CHECK} linked"),
        &["uses CUDA 13"],
    );

    let plain = format!("{CHECK} plain");
    // Like NVIDIA's cuFFT, this program has one fatbin container, which is compressed and empty.
    machine
        .passes(&format!(
            "gcc -c -include fcntl.h m.c; {NVCC} -Xfatbin -compress-all m.o -o none; {CHECK} none"
        ))
        .has("program", "skipped", &["No GPU code was seen"]);
    machine
        .passes(&plain)
        .has("program", "skipped", &["No GPU code was seen"]);
    fails(
        &format!("record sci-ml/plain-1 +cuda '' /usr/bin/plain; {plain}"),
        &["USE=-cuda", "choose --for sci-ml/plain"],
    );
    let back_end = "mkdir /usr/lib/plain; mv /usr/lib/libk.so /usr/lib/plain
        record sci-ml/plain-1 cuda cuda /usr/bin/plain /usr/lib/plain/libk.so";
    fails(
        &format!("{back_end}; {plain}"),
        &["may load", "plain/libk.so has no code"],
    );
    machine
        .passes(&format!("FAKE_GPUS=12.0 {plain}"))
        .has("program", "ok", &["libk.so"]);
    fails(
        &format!("{CHECK} linked"),
        &["cannot find libk.so", "sci-ml/linked"],
    );

    for odd in ["nvidia-smi", "half", "empty"] {
        machine
            .passes(&format!(
                "head -c 9000 /usr/lib/plain/libk.so > half; : > empty; {CHECK} {odd}"
            ))
            .has("program", "skipped", &["is a script"]);
    }
    machine.sh("test ! -e /tmp/ran").ok();
}
