//! Tests of `nvidia-stack choose --for`. Real Portage checks each choice.

use crate::support::{Project, System, TOOLKIT, some};

fn user() -> (Project, System) {
    let project = Project::frozen();
    let system = System::of_a_user(&project);
    system.add_consumers();
    (project, system)
}

/// Each row has a GPU architecture, a driver version, the CUDA toolkit for a package that accepts any toolkit, and the
/// toolkit for a package that needs 12.9. The expected toolkits follow from NVIDIA's tables: CUDA 13 needs sm_75 and
/// driver 580, CUDA 12 needs driver 525, and sm_120 needs CUDA 12.8.
const MACHINES: [(u32, &str, &str, Option<&str>); 8] = [
    (120, "570.86.16", "12.8", Some("12.9")),
    (61, "470.256.02", "11.8", None),
    (61, "580.95.05", "12.9", Some("12.9")),
    (75, "535.247.01", "12.9", Some("12.9")),
    (75, "620.70.06", "13.5", Some("13.5")),
    (86, "550.163.01", "12.9", Some("12.9")),
    (86, "580.95.05", "13.0", Some("13.0")),
    (120, "595.45.04", "13.2", Some("13.2")),
];

/// After each choice, a plain emerge of the package must work, with CUDA on and the expected toolkit.
fn each_machine_gets_a_toolkit(system: &System, demanding: &str, others: &[&str], few: usize) {
    for (sm, driver, for_others, for_demanding) in some(few, MACHINES) {
        let others = others.iter().map(|package| (*package, Some(for_others)));
        for (package, toolkit) in [(demanding, for_demanding)].into_iter().chain(others) {
            let ran = system.choose(&format!("--sm {sm} --driver {driver} --for {package}"));
            let Some(toolkit) = toolkit else {
                ran.exits(1).says(&format!(
                    "needs CUDA 12, which needs driver 525.60.13 or newer, not {driver}.\n"
                ));
                continue;
            };
            ran.ok().says("These are the packages that would be merged");
            let plain = system.pretend(package).ok();
            let plain = plain.says(&format!("{TOOLKIT}-{toolkit}."));
            let mut lines = plain.stdout.lines();
            let line = lines.find(|line| line.contains(&format!("] {package}-")));
            let flags = line.unwrap().split('"').nth(1).unwrap();
            assert!(flags.split(' ').any(|flag| flag == "cuda"), "{flags}");
            system.choose("--undo").ok();
        }
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn each_machine_gets_a_toolkit_that_suits_the_package_too() {
    let (_project, system) = user();
    let others = Vec::from_iter(some(1, ["sci-ml/server", "sci-ml/tensors"]));
    each_machine_gets_a_toolkit(&system, "sci-ml/trainer", &others, 2);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn pytorch_gets_its_libraries_or_the_gpu_is_named_as_the_obstacle() {
    let project = Project::frozen();
    let system = System::of_a_user(&project);
    let choose = |sm| {
        system.choose(&format!(
            "--sm {sm} --driver 580.95.05 --for sci-ml/pytorch-bin"
        ))
    };
    choose(75)
        .exits(1)
        .says("does not support sm_75")
        .never_says("driver");
    choose(90).ok();
    let plain = system.pretend("sci-ml/pytorch-bin").ok();
    plain
        .says("sci-ml/pytorch-bin-2.11.0")
        .says(&format!("{TOOLKIT}-13.0."))
        .says("dev-libs/cusparselt-");
}

/// NVOVERLAY_CONSUMERS must name a folder with the repositories `gentoo` and `guru`, each with some real ebuilds.
/// Empty ebuilds replace their other dependencies.
#[test]
#[ignore = "needs real ebuilds: set NVOVERLAY_CONSUMERS and use tests/run"]
fn real_ebuilds_get_a_toolkit_on_each_machine() {
    let folder = std::env::var_os("NVOVERLAY_CONSUMERS").expect("NVOVERLAY_CONSUMERS is not set");
    let project = Project::frozen();
    let mut system = System::of_a_user(&project);
    system.bind(folder.into(), "/srv");
    system
        .sh("cd /var/db/repos; cp -r gentoo whole; rm whole/sci-ml/cudnn-frontend/*; cp -r /srv/gentoo/. whole; cp -r /srv/guru .
            sed -i s,/var/db/repos/gentoo,$PWD/whole, /etc/portage/repos.conf/gentoo.conf
            ln -sfn $PWD/whole/profiles/nvoverlay-rig/amd64 /etc/portage/make.profile")
        .ok();
    system.add_repository("guru");
    system
        .sh("PORTAGE_OVERRIDE_EPREFIX= /opt/portage/bin/python /source/tests/rig/doubles.py /var/db/repos/doubles \
            $(cd /srv; dirname */*/*/*.ebuild | cut -d/ -f2- | sort -u)")
        .ok();
    system.add_repository("doubles");
    let others = ["sci-ml/ggml", "sci-ml/ollama", "sci-misc/llama-cpp"];
    each_machine_gets_a_toolkit(&system, "sci-ml/pytorch", &others, MACHINES.len());
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_conflict_is_one_sentence_that_names_both_demands() {
    let (_project, system) = user();
    system.add_ebuild("sci-ml/old-1", &format!("RDEPEND='<{TOOLKIT}-12.7'"));
    system.add_ebuild("sci-ml/indirect-1", "DEPEND=sci-ml/old");
    system.add_ebuild("sci-ml/new-1", &format!("RDEPEND='>={TOOLKIT}-13'"));
    system.add_ebuild("sci-ml/eight-1", "RDEPEND='=dev-libs/cudnn-8*'");
    for (options, sentence) in [
        (
            "--sm 120 --for indirect",
            format!("sci-ml/old-1 needs <{TOOLKIT}-12.7, but {TOOLKIT}-11.8.0 does not support sm_120."),
        ),
        (
            "--sm 61 --for 'sci-ml/trainer[cusparselt]'",
            "sci-ml/trainer-2 needs dev-libs/cusparselt, but dev-libs/cusparselt-0.8.1.1 does not support sm_61.".to_owned(),
        ),
        (
            "--for sci-ml/old --for sci-ml/new",
            format!("sci-ml/old-1 needs <{TOOLKIT}-12.7, but sci-ml/new-1 needs >={TOOLKIT}-13."),
        ),
        (
            "--for sci-ml/trainer --cuda 12.8",
            format!("sci-ml/trainer-2 needs >={TOOLKIT}-12.9, but --cuda asks for 12.8."),
        ),
        (
            "--for sci-ml/trainer --for sci-ml/eight",
            "sci-ml/eight-1 needs =dev-libs/cudnn-8*, but sci-ml/cudnn-frontend-1.24.0 needs >=dev-libs/cudnn-9.".to_owned(),
        ),
    ] {
        let ran = system.choose(options).exits(1);
        assert_eq!(ran.stderr, format!("Asking Portage...\n{sentence}\n"));
    }
    system
        .sh("test -z \"$(find /etc -name '*nvidia-stack*')\"")
        .ok();
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn it_warns_when_the_masks_hide_a_version_that_the_package_needs() {
    let (_project, system) = user();
    let warning = "hide sci-ml/cudnn-frontend-99::gentoo, which would meet this need";
    system.add_ebuild("sci-ml/app-2", "RDEPEND='>=sci-ml/cudnn-frontend-1.28'");
    system.choose("--for sci-ml/app").exits(1).says(warning);

    system.add_ebuild("sci-ml/app-1", "RDEPEND=sci-ml/cudnn-frontend");
    system
        .choose("--for sci-ml/app")
        .ok()
        .says("an older version is chosen, because sci-ml/app-2 needs >=sci-ml/cudnn-frontend-1.28")
        .says(warning)
        .says("add the line ~sci-ml/cudnn-frontend-99::gentoo to package.unmask");
    system.pretend("sci-ml/app").ok().says("app-1");

    system
        .sh("echo '~sci-ml/cudnn-frontend-99::gentoo' > /etc/portage/package.unmask/own")
        .ok();
    system.choose("").ok().never_says("WARNING");
    system.pretend("sci-ml/app").ok().says("app-2");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_later_choice_still_suits_earlier_targets_and_installed_packages() {
    let (_project, system) = user();
    let machine = "--sm 120 --driver 570.86.16";
    system.choose(&format!("{machine} --for trainer")).ok();
    system
        .choose(&format!("{machine} --for sci-ml/server"))
        .ok()
        .says("An earlier choice was for sci-ml/trainer");
    system
        .pretend("sci-ml/trainer sci-ml/server")
        .ok()
        .says("toolkit-12.9");

    system.choose("--undo").ok();
    system.add_ebuild("sci-ml/app-1", &format!("RDEPEND='>={TOOLKIT}-12.9'"));
    system.emerge("--nodeps sci-ml/app");
    system.choose(machine).ok().says("toolkit 12.9");
    system
        .choose(&format!("{machine} --cuda 12.8"))
        .ok()
        .says("WARNING: the installed sci-ml/app-1 needs");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_target_that_cannot_be_installed_is_refused_and_nothing_is_written() {
    let (_project, system) = user();
    system.add_ebuild("sci-ml/broken-1", "RDEPEND=sci-ml/absent");
    system.add_ebuild("dev-libs/tensors-1", "");
    system.add_ebuild("sci-ml/live-1", "KEYWORDS=");
    system.add_ebuild("sci-ml/risky-1", "RDEPEND=sci-ml/live");
    system
        .sh("mkdir /etc/portage/profile; echo 'sci-ml/server cuda' > /etc/portage/profile/package.use.mask")
        .ok();
    for (target, cause) in [
        ("sci-ml/server", "Your profile masks the USE flag cuda"),
        ("sci-ml/absent", "No repository has sci-ml/absent"),
        ("'a b; c'", "is not a package atom"),
        ("tensors", "Give its category too"),
        ("'sci-ml/tensors[rocm]'", "has no USE flag rocm"),
        ("sci-ml/live", "Every version of sci-ml/live is masked"),
        ("sci-ml/broken", "no ebuilds to satisfy \"sci-ml/absent\""),
        ("sci-ml/risky", "emerge cannot install this choice"),
    ] {
        system
            .choose(&format!("--for {target}"))
            .exits(1)
            .says(cause);
    }
    system
        .sh("test -z \"$(find /etc -name '*nvidia-stack*')\"")
        .ok();
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_package_with_no_cuda_flag_gets_the_gpu_through_its_dependencies() {
    let (_project, system) = user();
    system.add_ebuild("sci-ml/vision-1", "RDEPEND=sci-ml/tensors:=");
    system.add_ebuild("sci-ml/plain-1", "");
    system.add_ebuild(
        "sci-ml/either-1",
        &format!("RDEPEND='|| ( sci-ml/absent <{TOOLKIT}-13 )'"),
    );
    system
        .choose("--for sci-ml/plain")
        .ok()
        .says("nothing shows that sci-ml/plain uses CUDA");
    system
        .choose("--sm 61 --for =sci-ml/vision-1 --for sci-ml/either --for dev-util/cuda")
        .ok()
        .never_says("nothing shows")
        .says("dev-util/cuda-12.9");

    system
        .sh("cd /var/db/repos/consumers/sci-ml/vision; mv vision-{1,2}.ebuild")
        .ok();
    system.choose("--sm 86").ok().says("toolkit 12.9");
    system.pretend("sci-ml/vision").ok().says("USE=\"cuda\"");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn an_installed_package_may_keep_a_library_below_its_pin() {
    let (_project, system) = user();
    system.add_ebuild("dev-libs/cudnn-8.9.7.29", "");
    system.add_ebuild("sci-ml/eight-1", "RDEPEND='=dev-libs/cudnn-8*'");
    system.emerge("sci-ml/eight");
    system
        .choose("--for sci-ml/tensors")
        .ok()
        .says("emerge keeps an older version, because the installed sci-ml/eight-1 needs =dev-libs/cudnn-8*");
}
