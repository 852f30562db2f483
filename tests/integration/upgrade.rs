//! Tests that a system which was installed from `tests/fixtures/released-overlay` can update to the current overlay.

use serde_json::Value;

use crate::support::{Project, System, repository, stack_project};

const RELEASED: &str = "tests/fixtures/released-overlay";

/// A script that prints each installed package of the overlay, with its run-time dependencies, the digests of its
/// files, and the targets of its links.
const INSTALLED: &str = r#"for package in $(dirname $(grep -lx nvidia-stack /var/db/pkg/*/*/repository)); do
    echo "${package}"; grep -h . "${package}"/{SLOT,*[RP]DEPEND}; sed -E 's/ [0-9]+$//' "${package}/CONTENTS" | sort
done"#;

/// Makes the current overlay for the test archives, with the revisions that the real archives have.
fn today() -> Project {
    let project = stack_project();
    project.lock_small_source("sci-ml/cudnn-frontend", "v1.16.1");
    project.serve_nvbit(&["1.5.5"]);
    project
        .bash("rm specs/dev-util/nvbit/lock.json; nvoverlay bump nvbit")
        .ok();

    let frozen = Project::frozen().contents();
    for (path, bytes) in project.contents() {
        if !path.ends_with("lock.json") {
            continue;
        }
        let frozen: Value = serde_json::from_slice(&frozen[&path]).unwrap();
        let mut lock: Value = serde_json::from_slice(&bytes).unwrap();
        for release in lock["releases"].as_array_mut().unwrap() {
            let mut all = frozen["releases"].as_array().unwrap().iter();
            let same = all.find(|other| other["version"] == release["version"]);
            if let Some(revbumps) = same.and_then(|same| same.get("revbumps")) {
                release["revbumps"] = revbumps.clone();
            }
        }
        project.write(path.to_str().unwrap(), lock.to_string());
    }
    project.run("generate").ok();
    project
}

/// Makes a system whose overlay has the released ebuilds and eclasses, until `sync` is called.
fn released_system(project: &Project) -> System {
    let system = System::new(project);
    system.add_snippet();
    system
        .sh(&format!(
            "cd /project; cp -r overlay today; rm overlay/eclass/* overlay/*/*/*.ebuild
            cp -r /source/{RELEASED}/*/ overlay"
        ))
        .ok();
    system
}

fn sync(system: &System) {
    system
        .sh("cd /project; rm -r overlay; mv today overlay")
        .ok();
}

#[track_caller]
fn assert_same(one: &str, other: &str) {
    let diff = similar::TextDiff::from_lines(one, other);
    assert!(one == other, "{}", diff.unified_diff());
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_an_update_gives_what_a_fresh_install_does() {
    let packages = "dev-util/nvidia-cuda-toolkit dev-util/cuda:13.0 dev-libs/cudnn dev-libs/cudss \
        =sci-ml/tensorrt-10.16* sci-ml/cudnn-frontend";
    let project = today();
    let system = released_system(&project);
    system
        .sh("echo '>=sci-ml/tensorrt-11' > /etc/portage/package.mask/tensorrt
            printf '%s\\n' 'dev-util/* profiler nsight' 'sci-ml/cudnn-frontend samples' > /etc/portage/package.use/more")
        .ok();
    system.emerge(&format!("{packages} app-misc/bound-user"));
    let released = system.sh(INSTALLED).ok().stdout;

    sync(&system);
    system.emerge("--update --deep --newuse @world");
    system.has_no_dangling_link();
    let updated = system.sh(INSTALLED).ok().stdout;
    assert!(updated != released, "nothing was updated");
    system
        .sh("nvcc /source/tests/fixtures/compiler/probe.cu -lcudnn; ./a.out; bound-user; trtexec; cudnn-frontend-samples
            . /opt/cuda-13.0/env.sh; nvcc --version; trtexec")
        .ok()
        .says("CUDA 13.0, gcc")
        .says("built as samples");

    // After everything is unmerged, /opt has only the files that the update left behind.
    system
        .sh(&format!(
            "set -f; CLEAN_DELAY=0 emerge --unmerge app-misc/bound-user {packages}"
        ))
        .ok();
    assert_eq!(system.sh("ls /opt").stdout, "portage\n");
    system.emerge(packages);
    assert_same(&updated, &system.sh(INSTALLED).ok().stdout);
}

/// NVBit has its own test, because it needs an older CUDA toolkit than the other packages.
#[test]
#[ignore = "needs the test environment: use tests/run"]
fn nvbit_updates_to_what_a_fresh_install_gives() {
    let project = today();
    let system = released_system(&project);
    system
        .sh("echo '*/* examples' > /etc/portage/package.use/more")
        .ok();
    system.emerge("--nodeps dev-util/nvbit");
    sync(&system);
    system.emerge("--nodeps --update dev-util/nvbit");
    system.has_no_dangling_link();
    let updated = system.sh(INSTALLED).ok().stdout;

    system
        .sh("CLEAN_DELAY=0 emerge --unmerge dev-util/nvbit")
        .ok();
    system.emerge("--nodeps dev-util/nvbit");
    assert_same(&updated, &system.sh(INSTALLED).ok().stdout);
}

/// Each released ebuild now installs different files or has different dependencies, so each needs a new revision.
#[test]
fn no_ebuild_keeps_its_released_revision() {
    let names = std::fs::read_to_string(repository().join(RELEASED).join("ebuilds.txt")).unwrap();
    let overlay = repository().join("overlay");
    let kept = Vec::from_iter(names.lines().filter(|name| overlay.join(name).exists()));
    assert_eq!(kept, [""; 0]);
}
