//! Tests that compare `nvidia-stack choose` with real Portage and with `plan`.

use std::collections::BTreeSet;

use crate::support::{CHOOSE, Project, System, TOOLKIT, some, stack_project};

fn user() -> (Project, System) {
    let project = Project::frozen();
    let system = System::of_a_user(&project);
    (project, system)
}

/// Lists the versions that `plan` can run, each like `dev-libs/cudnn-9.14.0.64`.
fn runnable(project: &Project, cells: &str) -> BTreeSet<String> {
    let plan = project.run(&format!("plan --json {cells}")).ok().json();
    let cells = plan["cells"].as_array().unwrap().iter();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    cells
        .filter(|cell| cell["runnable"] == true)
        .map(|cell| format!("{}-{}", text(&cell["package"]), text(&cell["version"])))
        .collect()
}

/// Lists the versions of `packages` that Portage may install, in the same form as `runnable`.
fn visible(system: &System, packages: &str) -> BTreeSet<String> {
    let script = format!("portageq pquery {packages} | sed -E 's/-r[0-9]+$//'");
    let listing = system.sh(&script).ok().stdout;
    listing.split_whitespace().map(str::to_owned).collect()
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_pins_leave_visible_what_plan_can_run_and_nothing_else() {
    let (project, system) = user();
    let table: serde_json::Value =
        serde_json::from_str(&project.read("overlay/metadata/stack.json")).unwrap();
    let rows = table["builds"].as_array().unwrap().iter();
    let packages = BTreeSet::from_iter(rows.map(|row| row["package"].as_str().unwrap()));
    // The toolkits in slots are not pinned.
    let packages =
        Vec::from_iter(packages.into_iter().filter(|it| *it != "dev-util/cuda")).join(" ");

    let machines = [61, 120, 70, 75, 90].into_iter().flat_map(|sm| {
        ["580.95.05", "470.256.02", "550", "620.70.06"].map(|it| format!("--sm {sm} --driver {it}"))
    });
    for machine in some(2, machines) {
        for cuda in some(2, ["12.9", "11.8", "13.0", "13.5"]) {
            let case = format!("{machine} --cuda {cuda}");
            let planned = runnable(&project, &format!("{packages} {case}"));
            let ran = system.choose(&case);
            if planned.is_empty() {
                ran.exits(1).says("that can run on this machine:");
                continue;
            }
            ran.ok();
            let visible = visible(&system, &packages);
            assert!(
                planned.is_subset(&visible),
                "{case}: {planned:?} {visible:?}"
            );
            // A cell has USE=test, so `plan` also excludes a version whose tests have stricter needs than the package
            // itself.
            for version in visible.difference(&planned) {
                system.pretend(&format!("~{version}")).ok();
                system
                    .sh(&format!("FEATURES=test emerge -pq ~{version}"))
                    .exits(1);
            }
        }
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn it_reads_the_gpus_and_writes_nothing_without_consent() {
    let (_project, system) = user();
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
        .sh("test -z \"$(find /etc -name '*nvidia-stack*')\"")
        .ok();
    on("", "y").exits(1).says("--sm and --driver");
    for (slip, advice) in [
        ("--sm ampere", "like 86"),
        ("--sm 5090", "like 86"),
        ("--driver 5809505", "like 580.95.05"),
    ] {
        system.choose(slip).exits(2).says(advice);
    }

    on("9.0", "y").ok().says("nvidia-cuda-toolkit 13.0");
    system
        .sh("emerge -pf sci-ml/tensorrt")
        .ok()
        .says("cuda-13.5")
        .never_says("cuda12")
        .never_says("cuda-12");
    system
        .choose("--sm 9.0 --driver 580 --cuda 13.4")
        .ok()
        .says("nvidia-cuda-toolkit 13.4.3 (only machine code for your GPU");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn driver_550_gets_the_toolkit_that_most_software_can_use() {
    let (_project, system) = user();
    system.add_consumers();
    system.choose("--sm 86 --driver 550.163.01").ok();
    system
        .sh("ACCEPT_KEYWORDS=~amd64 USE='cuda tools' emerge -pq sci-ml/trainer")
        .ok()
        .says("nvidia-cuda-toolkit-12.9")
        .says("cudnn-frontend-1.24");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_pins_hold_against_later_releases_and_a_sync_tells_of_those_that_can_run() {
    let project = Project::frozen();
    let lock = "specs/dev-libs/cudnn/lock.json";
    let whole_lock = project.read(lock);
    // PyTorch needs the versions of cuDNN that are dropped here.
    project.bash("rm -r specs/sci-ml/pytorch-bin").ok();
    project.run("generate").ok();
    project.run("drop dev-libs/cudnn-9.28.1.4").ok();
    let system = System::of_a_user(&project);
    system
        .sh("cd /var/db/repos; mkdir -p origin/profiles; echo synced > origin/profiles/repo_name
            mkdir origin/metadata; echo 'masters = gentoo' > origin/metadata/layout.conf
            git -C origin init -q; git -C origin add .; git -C origin -c user.name=T -c user.email=t@example.org commit -qm One
            git clone -q origin synced
            printf '[synced]\nlocation = %s/synced\nsync-type = git\nsync-uri = %s/origin\n' $PWD $PWD > /etc/portage/repos.conf/synced.conf")
        .ok();
    let sync = |driver: &str| {
        system
            .sh(&format!("FAKE_DRIVER={driver} emaint sync -r synced"))
            .ok()
    };
    system.choose("").ok().says("dev-libs/cudnn 9.22.0");

    project.write(lock, &whole_lock);
    project.run("generate").ok();
    sync("580.95.05").never_says("News from");
    system.pretend("dev-libs/cudnn").ok().says("cudnn-9.22.0");

    sync("615.71.09")
        .says("This machine can run dev-libs/cudnn 9.28.1.4, but the pinned version is 9.22.0.52.")
        .says("To choose again: python3 /project/overlay/scripts/choose-stack.py choose\n");
    system.pretend("dev-libs/cudnn").ok().says("cudnn-9.22.0");

    project.edit("specs/dev-libs/cudnn/package.yaml", ", 9.22.0]", "]");
    project.run("drop dev-libs/cudnn-9.22.0.52").ok();
    sync("615.71.09")
        .says("The pinned dev-libs/cudnn 9.22.0.52 has left the overlay. 9.28.1.4 can replace it.");
    project.write(lock, whole_lock);

    // A new revision fixes the pinned version, so the pin must allow the new revision.
    project.edit(
        "specs/dev-libs/cudnn/package.yaml",
        "revision: 100",
        "revision: 200",
    );
    project.run("generate").ok();
    system
        .pretend("dev-libs/cudnn")
        .ok()
        .says("cudnn-9.22.0.52-r20");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_the_pins_hold_against_other_repositories() {
    let (_project, system) = user();
    let picks_ours = || {
        system
            .pretend("dev-libs/cudnn dev-libs/nccl")
            .ok()
            .never_says("::consumers")
            .says("toolkit-13.0.2")
            .says("cudnn-9.22.0")
            .says("nccl-2.30.7");
    };
    system.choose("").ok();
    system.add_consumers();
    for cpv in [
        &format!("{TOOLKIT}-13.0.9"),
        "dev-libs/cudnn-9.22.1",
        "dev-libs/nccl-3",
    ] {
        system.add_ebuild(cpv, "");
    }
    picks_ours();
    system
        .sh(&format!("{CHOOSE} news"))
        .ok()
        .says("::consumers is new");

    system.choose("").ok();
    system.add_ebuild("dev-libs/nccl-2.30.7-r5", "");
    picks_ours();
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_later_mask_of_the_overlay_still_reaches_the_pinned_version() {
    let (project, system) = user();
    system.choose("").ok().says("tensorrt 11.5.0");
    project.append(
        "specs/sci-ml/tensorrt/package.yaml",
        "  11.5: {mask: It is unsafe.}\n",
    );
    project.run("generate").ok();
    system
        .pretend("sci-ml/tensorrt")
        .ok()
        .says("tensorrt-10.16.1");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn builds_get_the_users_gpus_unless_the_user_has_other_values() {
    let (_project, system) = user();
    system.add_consumers();
    let built_for = || {
        let script = "ACCEPT_KEYWORDS=~amd64 USE='cuda tools' emerge -q --nodeps dev-libs/templates sci-ml/trainer > /dev/null; cat /usr/share/trainer/gpus";
        system.sh(script).ok().stdout
    };
    system.choose("--sm 120 --sm 86 --driver 580").ok();
    assert_eq!(built_for(), "86;120 8.6;12.0\n");
    system
        .choose("--sm 120 --sm 86 --driver 580")
        .ok()
        .never_says("also run");

    system
        .sh("echo 'CUDAARCHS=all-major' >> /etc/portage/make.conf")
        .ok();
    assert_eq!(built_for(), "all-major 8.6;12.0\n");
    system
        .choose("--sm 90 --driver 580")
        .ok()
        .says("Your own CUDAARCHS=\"all-major\" stays")
        .never_says("Your own TORCH")
        .says("also run:\n  emerge --ask --oneshot --usepkg=n dev-libs/templates sci-ml/trainer\n");
    let values = system.sh("portageq envvar CUDAARCHS TORCH_CUDA_ARCH_LIST");
    assert_eq!(values.ok().stdout, "all-major\n9.0\n");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn an_orin_gets_the_jetson_builds() {
    let (_project, system) = user();
    system
        .sh("ln -sfn /var/db/repos/gentoo/profiles/nvoverlay-rig/arm64 /etc/portage/make.profile")
        .ok();
    for driver in ["540.4.0", "[N/A]"] {
        let orin = format!("FAKE_GPUS=8.7 FAKE_NAME='Orin (nvgpu)' FAKE_DRIVER='{driver}'");
        system
            .sh(&format!("{orin} {CHOOSE} --yes"))
            .ok()
            .says("nvidia-cuda-toolkit 12.6.3\n")
            .says("dev-libs/cudnn 8.9.5");
    }
    system
        .sh("emerge -pf dev-libs/cudnn")
        .ok()
        .says("cuda_nvcc-linux-aarch64")
        .says("cudnn-linux-aarch64")
        .never_says("sbsa");

    // Thor is also a Jetson, but it uses NVIDIA's builds for servers.
    system.choose("--sm 110 --driver 580").ok();
    system
        .sh("emerge -pf dev-libs/cudnn")
        .ok()
        .says("cudnn-linux-sbsa")
        .never_says("linux-aarch64");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn undo_leaves_etc_as_it_was() {
    let (_project, system) = user();
    system.add_consumers();
    let etc = "find /etc/portage /etc/env.d /etc/profile.env | sort; grep -r '' /etc/portage /etc/env.d /etc/profile.env | sort";
    system
        .sh("rmdir /etc/portage/package.license; echo 'a/b c' > /etc/portage/package.use/own; echo a/b > /etc/portage/package.unmask/nvidia-stack; env-update --no-ldconfig")
        .ok();
    let before = system.sh(etc).ok().stdout;
    system.choose("--for sci-ml/server").ok();
    system.choose("--cuda 12").ok();
    system.sh(&format!("{CHOOSE} --undo <<< n")).exits(1);
    assert_ne!(system.sh(etc).ok().stdout, before);

    system.choose("--undo").ok();
    assert_eq!(system.sh(etc).ok().stdout, before);
    system.choose("--undo").ok().says("nothing to undo");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_file_in_place_of_a_folder_is_kept_and_the_remedy_works() {
    let (_project, system) = user();
    let mask = "/etc/portage/package.mask";
    system
        .sh("echo '>=dev-libs/cudnn-9.20' > /etc/masks; touch /etc/more.conf; echo 'source ../more.conf' >> /etc/portage/make.conf")
        .ok();
    for make in ["cp /etc/masks", "ln -s ../masks"] {
        system.sh(&format!("rm -r {mask}; {make} {mask}")).ok();
        let refusal = system.choose("").exits(1).says("is a file");
        system.sh(refusal.stderr.lines().last().unwrap()).ok();
        system.choose("").ok().says("dev-libs/cudnn 9.14.0");
    }
    system
        .sh("cd /etc/portage && rm -r package.{mask,use} && touch package.{mask,use}")
        .ok();
    system
        .choose("")
        .exits(1)
        .says("package.mask is a file")
        .says("package.use is a file");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn lines_that_portage_has_added_are_kept_and_an_unmask_that_lifts_a_pin_is_named() {
    let (_project, system) = user();
    system.add_consumers();
    system.choose("").ok();
    system
        .sh(&format!(
            "echo {TOOLKIT} > /etc/portage/package.unmask/own
            CONFIG_PROTECT=-* emerge --autounmask=y --autounmask-only --autounmask-write acct-user/server
            grep server /etc/portage/package.accept_keywords/nvidia-stack"
        ))
        .ok();
    system
        .choose("--sm 61")
        .ok()
        .says("your package.unmask lifts a pin")
        .says("13.5.0 does not support sm_61");
    system.pretend("acct-user/server").ok();
    system.choose("--undo").ok();
    system.pretend("acct-user/server").ok();
    system.sh("! grep -r cudnn /etc/portage").ok();
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_world_file_that_names_another_repository_gets_a_remedy_that_works() {
    let (_project, system) = user();
    system.choose("").ok().never_says("your world file");
    system
        .sh("echo dev-libs/cudnn::gentoo > /var/lib/portage/world")
        .ok();
    system
        .choose("")
        .ok()
        .says("run: emerge --deselect dev-libs/cudnn::gentoo && emerge dev-libs/cudnn\n");
    system.sh("emerge --deselect dev-libs/cudnn::gentoo").ok();
    system.choose("").ok().never_says("your world file");
    system.pretend("dev-libs/cudnn").ok().says("cudnn-9.22.0");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_the_installed_program_finds_the_overlay_and_announces_each_downgrade() {
    let project = stack_project();
    let system = System::of_a_user(&project);
    system
        .emerge("dev-libs/cudnn::gentoo dev-util/nvidia-stack")
        .never_says("QA Notice");
    system
        .sh("nvidia-stack choose --sm 90 --driver 580.95.05 --yes")
        .ok()
        .says("DOWNGRADE from 13.4.1")
        .says("DOWNGRADE from 9.25.1");
    system
        .pretend("--update --deep --newuse @world sci-ml/cudnn-frontend")
        .ok()
        .says("nvidia-cuda-toolkit-13.0.2")
        .says("cudnn-frontend-1.24.0");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_emerge_warns_of_a_gpu_or_driver_that_a_package_cannot_use() {
    let (_project, system) = user();
    for (machine, ebuild, warning) in [
        (
            "FAKE_GPUS=6.1",
            "dev-util/cuda/cuda-13.0",
            Some("does not support sm_61"),
        ),
        ("FAKE_GPUS=6.1", "dev-util/cuda/cuda-12.9", None),
        (
            "FAKE_GPUS='8.6 12.0'",
            "dev-util/cuda/cuda-12.6",
            Some("does not support sm_120"),
        ),
        (
            "FAKE_GPUS=7.0",
            "dev-libs/cudnn/cudnn-9.14",
            Some("does not support sm_70"),
        ),
        ("FAKE_GPUS=7.0", "dev-libs/cudnn/cudnn-9.10", None),
        ("FAKE_GPUS=7.0", "dev-libs/cudss/cudss-1", None),
        (
            "FAKE_GPUS=7.0 USE=-cuda12",
            "dev-libs/cudss/cudss-1",
            Some("does not support sm_70"),
        ),
        ("FAKE_GPUS=", "dev-libs/cudnn/cudnn-9.14", None),
        (
            "",
            "dev-libs/cudnn/cudnn-9.28",
            Some("needs driver 615.71.09 or newer, not 580.95.05"),
        ),
        ("USE=-cuda13", "dev-libs/cudnn/cudnn-9.28", None),
        (
            "FAKE_GPUS=8.6",
            "dev-util/nvbit/nvbit-1.5.5",
            Some("needs driver 510 or older"),
        ),
    ] {
        let pretend =
            format!("{machine} ebuild /project/overlay/{ebuild}*.ebuild clean pretend 2>&1");
        let ran = system.sh(&pretend).ok();
        match warning {
            Some(warning) => ran.says(&format!("cannot run on this machine: it {warning}")),
            None => ran.never_says("cannot run"),
        };
    }
}
