//! Tests that build packages from upstream's own archives, which the shipped Manifests verify.
//!
//! Put the archives in a folder, and set NVOVERLAY_DISTFILES to that folder. Otherwise `tests/run` omits these tests.

use crate::support::{Project, System, stack_project};

fn system_with(project: &Project, distfile: &str) -> System {
    let folder = std::env::var("NVOVERLAY_DISTFILES").expect("NVOVERLAY_DISTFILES is not set");
    project
        .bash(&format!("cp '{folder}/{distfile}' $DISTDIR"))
        .ok();
    let system = System::new(project);
    system.add_snippet();
    system
}

#[test]
#[ignore = "needs the test environment and NVOVERLAY_DISTFILES"]
fn find_package_finds_the_frontend_with_each_toolkit() {
    let project = stack_project();
    let system = system_with(&project, "cudnn-frontend-1.24.0.tar.gz");
    system.emerge("sci-ml/cudnn-frontend dev-util/cuda:12.9");
    let build = "rm -rf b; cmake -G Ninja -S /source/tests/fixtures/frontend-user -B b -Dcudnn_frontend_ROOT=/usr/lib64/cmake; ninja -C b; b/user";
    system.sh(build).ok().says("frontend 12400, CUDA 13");
    system
        .sh(&format!(". /opt/cuda-12.9/env.sh; {build}"))
        .ok()
        .says("frontend 12400, CUDA 12");
    system
        .sh("grep -r nlohmann/json.hpp /usr/include/cudnn_frontend_utils.h; ls /usr/include/cudnn_frontend")
        .ok()
        .never_says("thirdparty");
}

#[test]
#[ignore = "needs the test environment and NVOVERLAY_DISTFILES"]
fn an_nvbit_tool_compiles_against_the_installed_package() {
    let project = stack_project();
    let system = system_with(&project, "nvbit-Linux-x86_64-1.5.5.tar.bz2");
    system.sh("USE=examples emerge dev-util/nvbit").ok();
    system
        .sh("cp -r /opt/nvbit . && make -C nvbit/tools/instr_count && nm -D nvbit/tools/instr_count/*.so")
        .ok()
        .says("nvbit_at_init");
}
