//! `scripts/choose-stack.py`, held against real Portage and against `plan`.

use crate::support::{Project, Ran, System, some, stack_project};

const CHOOSE: &str = "python3 /project/overlay/scripts/choose-stack.py";
const TOOLKIT: &str = "dev-util/nvidia-cuda-toolkit";

fn stack() -> (Project, System) {
    let project = Project::frozen();
    // `plan` also asks whether a package's tests can run, and these need a newer cuDNN than the package does.
    project.edit(
        "specs/sci-ml/cudnn-frontend/package.yaml",
        "    >=dev-libs/cudnn-9.14\n",
        "",
    );
    project.run("generate").ok();
    let system = System::new(&project);
    system
        .sh("rm /etc/portage/package.accept_keywords/overlay; cp /source/tests/doubles/nvidia-smi /usr/bin")
        .ok();
    (project, system)
}

/// Each package of the script's summary, with its version if it has one.
fn choices(ran: &Ran) -> Vec<(&str, Option<&str>)> {
    let summary = ran
        .stdout
        .split_once("\nFor sm_")
        .unwrap()
        .1
        .lines()
        .skip(1);
    let words = summary.filter_map(|line| line.strip_prefix("  ")?.split_once(' '));
    words
        .map(|(package, rest)| (package, rest.split(' ').next().filter(|it| *it != "cannot")))
        .collect()
}

fn is_runnable(project: &Project, cells: &str) -> bool {
    let plan = project.run(&format!("plan --json {cells}")).ok().json();
    let cells = plan["cells"].as_array().unwrap();
    cells.iter().any(|cell| cell["runnable"] == true)
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn portage_picks_what_the_script_chose_and_plan_calls_that_runnable() {
    let (project, system) = stack();
    for sm in some(1, [120, 61, 70, 75, 90]) {
        for driver in some(2, ["470.256.02", "580.95.05", "620.70.06"]) {
            let machine = format!("--sm {sm} --driver {driver}");
            let ran = system.sh(&format!("{CHOOSE} {machine} --yes"));
            if !is_runnable(&project, &format!("{TOOLKIT} {machine}")) {
                ran.exits(1)
                    .says("No toolkit here can run")
                    .says("needs driver");
                continue;
            }
            let ran = ran.ok();
            let choices = choices(&ran);
            let cuda = choices[0].1.unwrap();
            let usable = Vec::from_iter(
                choices
                    .iter()
                    .filter_map(|(package, version)| version.and(Some(*package))),
            );
            let picked = system
                .sh(&format!("emerge -pq --color=n {}", usable.join(" ")))
                .ok()
                .stdout;
            for (package, version) in &choices {
                let atom = version.map_or(package.to_string(), |version| {
                    format!("~{package}-{version}")
                });
                let cells = format!("{atom} --cuda {cuda} {machine}");
                assert_eq!(is_runnable(&project, &cells), version.is_some(), "{cells}");
                assert_eq!(
                    picked.contains(atom.trim_start_matches('~')),
                    version.is_some(),
                    "{cells}: {picked}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn it_reads_the_gpus_and_writes_nothing_without_consent() {
    let (_project, system) = stack();
    let on = |gpus: &str, answer: &str| {
        system.sh(&format!("FAKE_GPUS='{gpus}' {CHOOSE} <<< '{answer}'"))
    };
    on("9.0 6.1", "")
        .exits(1)
        .says("sm_61 and sm_90 with driver 580.95.05")
        .says("nvidia-cuda-toolkit 12.9")
        .says("dev-libs/cudnn 9.10.2")
        .says("sci-ml/tensorrt cannot be used (10.16.1.11 does not support sm_61)")
        .says("Nothing was written");
    system
        .sh("test -z \"$(find /etc/portage -name nvidia-stack)\"")
        .ok();
    on("", "y").exits(1).says("--sm and --driver");
    for (slip, advice) in [
        ("--sm ampere", "like 86"),
        ("--sm 5090", "like 86"),
        ("--driver 5809505", "like 580.95.05"),
    ] {
        system.sh(&format!("{CHOOSE} {slip}")).exits(2).says(advice);
    }

    on("9.0", "y").ok().says("nvidia-cuda-toolkit 13.0");
    system
        .sh("emerge -pf sci-ml/tensorrt")
        .ok()
        .says("cuda-13.5")
        .never_says("cuda12")
        .never_says("cuda-12");
    system
        .sh(&format!("{CHOOSE} --sm 9.0 --driver 580 --cuda 13.4 --yes"))
        .ok()
        .says("CUDA 13.4, for native code only");
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn a_move_from_gentoo_announces_each_downgrade() {
    let project = stack_project();
    let system = System::new(&project);
    system
        .sh("echo '*/*::nvidia-stack' > /etc/portage/package.mask/nvidia-stack")
        .ok();
    system.emerge("dev-libs/cudnn");
    system
        .sh(&format!("{CHOOSE} --sm 90 --driver 580.95.05 --yes"))
        .ok()
        .says("DOWNGRADE from 13.4.1")
        .says("DOWNGRADE from 9.25.1");
    system
        .sh("emerge -pqv --update --deep --newuse @world sci-ml/cudnn-frontend")
        .ok()
        .says("nvidia-cuda-toolkit-13.0.2")
        .says("cudnn-frontend-1.24.0");
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn emerge_warns_of_a_gpu_that_a_package_cannot_use() {
    let (_project, system) = stack();
    for (gpu, flags, ebuild, warns) in [
        ("6.1", "", "dev-util/cuda/cuda-13.0", true),
        ("6.1", "", "dev-util/cuda/cuda-12.9", false),
        ("12.0", "", "dev-util/cuda/cuda-12.6", true),
        ("7.0", "", "dev-libs/cudnn/cudnn-9.14", true),
        ("7.0", "", "dev-libs/cudnn/cudnn-9.10", false),
        ("7.0", "", "dev-libs/cudss/cudss-1", false),
        ("7.0", "-cuda12", "dev-libs/cudss/cudss-1", true),
        ("", "", "dev-libs/cudnn/cudnn-9.14", false),
    ] {
        let pretend = format!(
            "FAKE_GPUS={gpu} USE={flags} ebuild /project/overlay/{ebuild}*.ebuild clean pretend 2>&1"
        );
        let ran = system.sh(&pretend).ok();
        assert_eq!(
            ran.stdout.contains("cannot use this machine's"),
            warns,
            "{pretend}"
        );
    }
}
