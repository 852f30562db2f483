//! Tests of the shipped specs with real emerge. The test archives contain NVIDIA's real nvcc and cuDNN.

use std::process::Command;

use crate::support::{System, run, some, stack_project};

const WITH_TOOLS: &str =
    "echo 'dev-util/* profiler debugger sanitizer nsight' > /etc/portage/package.use/tools";

#[test]
#[ignore = "long: use tests/run --long"]
fn long_two_toolkits_live_side_by_side_and_consumers_find_each() {
    let project = stack_project();
    let mut system = System::new(&project);
    system.add_snippet();
    system.sh(WITH_TOOLS).ok();
    system.emerge(
        "dev-util/cuda:12.9 dev-util/cuda:13.0 dev-libs/cudnn =sci-ml/tensorrt-10.16* app-misc/eclass-user",
    );
    system.has_no_dangling_link();

    system
        .sh("cat /etc/ld.so.conf; ldconfig -p")
        .ok()
        .says("libcudart.so.13")
        .never_says("cuda-1")
        .never_says("/opt/nvidia")
        .never_says("stubs");
    system
        .sh("cuda-config -s; ls /opt/cuda/extras/CUPTI/*/*; nsys; ncu")
        .ok()
        .says("13 14 15\n")
        .says("lib64/libcupti.so");

    // The consumer is built with /opt/cuda and then with each slot, one after the other in one shell.
    let consume = "rm -rf b; cmake -G Ninja -S /source/tests/fixtures/cmake-user -B b; ninja -C b; b/user; pkg-config --keep-system-libs --libs cudart cudnn";
    system
        .sh(consume)
        .ok()
        .says("found: 13.0 /opt/cuda/")
        .says("CUDA 13, gcc 14, cuDNN 9")
        .says("-L/opt/cuda/lib64 -lcudart -lcudnn");
    system
        .sh(&format!(". /opt/cuda-13.0/env.sh; echo $TRT_ROOT_DIR; . /opt/cuda-12.9/env.sh; {consume}; echo $CUDA_ROOT_DIR [$TRT_ROOT_DIR]; env"))
        .ok()
        .says("/opt/nvidia/cuda13/tensorrt\n")
        .says("found: 12.9 /opt/nvidia/cuda12/cudnn/")
        .says("CUDA 12, gcc 14, cuDNN 9")
        .says("-L/opt/cuda-12.9/lib64 -lcudart -L/opt/nvidia/cuda12/cudnn/lib64 -lcudnn")
        .says("/opt/cuda-12.9 []")
        .never_says("cuda-13.0");
    system
        .sh(&format!(". /opt/cuda-13.0/env.sh; {consume}"))
        .ok()
        .says("found: 13.0 /opt/nvidia/cuda13/cudnn/");
    system
        .sh("dash -euc '. /opt/cuda-12.9/env.sh; nvcc --version'")
        .ok()
        .says("release 12.9");

    let dlopen = "python3 -c 'import ctypes; print(ctypes.CDLL(\"libcudnn.so\").built_for_cuda())'";
    system
        .sh(&format!(". /opt/cuda-12.9/env.sh; {dlopen}"))
        .ok()
        .says("12");

    // The lean runtime is NVIDIA's own file, so this also shows that it survives patchelf.
    system.sh("/opt/cuda/bin/trtexec && /opt/nvidia/cuda13/tensorrt/bin/trtexec && test -e /usr/share/doc/tensorrt-*/Ack*").ok();
    system
        .sh("python3 -c 'import ctypes; print(ctypes.CDLL(\"libnvinfer_lean.so\").getInferLibVersion())'")
        .ok()
        .says("101601");

    let sysroot = run(Command::new("rustc").args(["--print", "sysroot"]))
        .ok()
        .stdout;
    let cargo_home = std::env::var_os("CARGO_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cargo"), Into::into);
    system.bind(sysroot.trim().into(), "/rust");
    system.bind(cargo_home, "/root/.cargo");
    let cudarc = "PATH=/rust/bin:$PATH cargo run -q --example version --frozen --target-dir /tmp/t --manifest-path /source/tests/fixtures/cudarc-user/Cargo.toml";
    system
        .sh(&format!(". /opt/cuda-13.0/env.sh; {cudarc}"))
        .ok()
        .says("91400");
    system.sh(cudarc).ok().says("91400");

    system
        .sh("pkg-config --libs nvjitlink-13.0 nvJitLink-13.0 nppi-13.0")
        .ok()
        .says("-lnvJitLink -lnppial -lnppig -lnppc");

    system
        .sh("echo 'dev-libs/cudnn -cuda12\ndev-util/nvidia-cuda-toolkit -profiler -nsight -static-libs' > /etc/portage/package.use/tools")
        .ok();
    system.emerge("--oneshot dev-util/nvidia-cuda-toolkit dev-libs/cudnn");
    system.has_no_dangling_link();
    system.sh("cd /opt; test ! -e nvidia/cuda12 -a ! -e cuda/extras -a ! -e cuda/lib64/libcublas_static.a -a -e cuda/lib64/libcudart_static.a").ok();
    for packages in [
        "dev-util/cuda dev-libs/cudnn",
        "sci-ml/tensorrt dev-util/nvidia-cuda-toolkit",
    ] {
        system
            .sh(&format!("CLEAN_DELAY=0 emerge --unmerge {packages}"))
            .ok();
        system.has_no_dangling_link();
    }
    assert_eq!(system.sh("ls /opt").stdout, "portage\n");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_changing_the_default_rebuilds_or_preserves() {
    let project = stack_project();
    let system = System::new(&project);
    system.add_snippet();
    system
        .sh("sed -i s/toolkit-13.1/toolkit-13/ /etc/portage/package.mask/nvidia-stack")
        .ok();
    system.emerge("app-misc/bound-user app-misc/loose-user dev-libs/cudnn dev-libs/cutensor");
    let major = |library: &str| {
        format!(
            "python3 -c 'import ctypes; print(\"for\", ctypes.CDLL(\"{library}\").built_for_cuda())'"
        )
    };
    system
        .sh(&major("/opt/cuda/lib64/libcudnn.so"))
        .ok()
        .says("for 12");
    // This cuTENSOR has one archive for all CUDA major versions.
    system
        .sh(&major("/opt/cuda/lib64/libcutensor.so"))
        .ok()
        .says("for 12");
    system
        .sh(&major("/opt/nvidia/cuda11/cutensor/lib/libcutensor.so"))
        .ok()
        .says("for 11");

    system.add_snippet();
    system
        .sh("emerge -p =dev-util/nvidia-cuda-toolkit-13* dev-libs/cutensor")
        .exits(1);
    system
        .sh("CLEAN_DELAY=0 emerge --unmerge dev-libs/cutensor")
        .ok();
    system.emerge("--update --deep @world").says("preserved");
    system.has_no_dangling_link();
    system
        .sh("loose-user; ldd /usr/bin/bound-user")
        .ok()
        .says("libcudart.so.13 => /opt/cuda");
    system.sh("ldd /usr/bin/loose-user; ls /opt/cuda/lib64/libcudnn_graph.so.9; readlink /opt/nvidia/cuda13/cudnn/lib/libcudnn.so.9")
        .ok()
        .says("libcudart.so.12 => /opt/cuda")
        .says("cuda/targets/x86_64-linux/lib/libcudnn.so.9");
    system.emerge("@preserved-rebuild");
    system
        .sh("loose-user; test ! -e /opt/cuda/lib64/libcudart.so.12")
        .ok();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_pkg_config_gives_thrust_cub_and_libcudacxx_wherever_the_default_toolkit_has_them() {
    let project = stack_project();
    let system = System::new(&project);
    system.add_snippet();
    // In a downgrade, the files of CUDA 13 are still installed while CUDA 12 is built.
    for major in some(1, [13, 12]) {
        system.emerge(&format!(
            "--oneshot --nodeps '=dev-util/nvidia-cuda-toolkit-{major}*' dev-libs/cudnn"
        ));
        for name in ["cudart", "cudnn"] {
            system
                .sh(&format!(
                    "g++ -Werror=missing-include-dirs $(pkg-config --cflags {name}) /source/tests/fixtures/compiler/cccl.cpp
                    ./a.out"
                ))
                .ok()
                .says("length 5");
        }
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_package_for_several_majors_leaves_the_installed_toolkit_alone() {
    let project = stack_project();
    let system = System::new(&project);
    system.add_snippet();
    system.sh("rm /etc/portage/package.mask/nvidia-stack").ok();
    system.emerge("--oneshot '=dev-util/nvidia-cuda-toolkit-12*'");
    system
        .emerge("--pretend dev-libs/nccl")
        .says("dev-libs/nccl-")
        .never_says("nvidia-cuda-toolkit");
    system
        .emerge("--pretend dev-libs/cudnn::nvidia-stack")
        .says("dev-libs/cudnn-")
        .never_says("nvidia-cuda-toolkit");
    system
        .sh("USE=-cuda12 emerge --pretend dev-libs/cudnn::nvidia-stack")
        .ok()
        .says("nvidia-cuda-toolkit-13");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_system_from_gentoo_moves_over_and_back() {
    let project = stack_project();
    let system = System::new(&project);
    let (hide, show) = (
        "echo '*/*::nvidia-stack' > /etc/portage/package.mask/nvidia-stack",
        "cat /opt/cuda/include/{cuda,cudnn}.h",
    );
    system.sh(&format!("{WITH_TOOLS}; {hide}")).ok();
    system.emerge("dev-libs/cudnn");
    assert_eq!(system.sh(show).ok().stdout, "# gentoo\n# gentoo\n");

    system.add_snippet();
    system.emerge("--update --deep --newuse @world");
    system.has_no_dangling_link();
    system
        .sh(&format!(
            "{show}; nvcc --version; ls /opt/cuda/lib64/libcudnn.so"
        ))
        .ok()
        .says("release 13.0")
        .never_says("# gentoo");

    system.sh(hide).ok();
    system.emerge("--update --deep --newuse @world");
    system.has_no_dangling_link();
    assert_eq!(
        system
            .sh(&format!("{show}; test ! -e /opt/nvidia"))
            .ok()
            .stdout,
        "# gentoo\n# gentoo\n"
    );
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn each_archive_layout_installs_and_a_changed_one_dies() {
    let project = stack_project();
    let system = System::new(&project);
    system.add_snippet();
    system
        .emerge("=sci-ml/tensorrt-11*")
        .says("=dev-libs/cudnn-8*");
    system.sh("test ! -e /opt/cuda/include/cudnn.h").ok();
    system
        .sh("trtexec; cat /var/db/pkg/sci-ml/tensorrt-*/BDEPEND; ls /opt/nvidia/cuda13/tensorrt/{cmake,lib/stubs}")
        .ok()
        .says("app-arch/zstd");
    let for_windows = || {
        system
            .sh("find /opt/cuda /opt/nvidia -name '*resource_win*'")
            .ok()
            .stdout
    };
    assert_eq!(for_windows(), "");
    system
        .sh("echo sci-ml/tensorrt windows-engines > /etc/portage/package.use/tensorrt")
        .ok();

    system
        .sh("emerge -p --nodeps =sci-ml/tensorrt-10.5*")
        .exits(1)
        .says("CVE-2026-24188");
    system
        .sh("echo sci-ml/tensorrt > /etc/portage/package.unmask/old")
        .ok();
    system.emerge("--nodeps =sci-ml/tensorrt-10.5*");
    system.sh("/opt/nvidia/cuda12/tensorrt/bin/trtexec").ok();
    assert_ne!(for_windows(), "");
    system.has_no_dangling_link();

    project.edit(
        "specs/dev-libs/cudnn/package.yaml",
        "cudnn_version.h]",
        "cudnn_version.h, moved.h]",
    );
    project.run("generate").ok();
    system
        .sh("emerge dev-libs/cudnn")
        .exits(1)
        .says("These expected files are missing: moved.h");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_cmake_finds_a_library_with_or_without_its_static_form() {
    let project = stack_project();
    let system = System::new(&project);
    system.add_snippet();
    let find = "rm -rf b; cmake -G Ninja -S /source/tests/fixtures/cudss-user -B b && ninja -C b";
    for (flag, targets) in [
        ("-static-libs", "[cudss]"),
        ("static-libs", "[cudss;cudss_static]"),
    ] {
        system
            .sh(&format!(
                "echo dev-libs/cudss {flag} > /etc/portage/package.use/cudss"
            ))
            .ok();
        system.emerge("dev-libs/cudss");
        for shell in ["true", ". /opt/cuda/env.sh"] {
            system.sh(&format!("{shell}; {find}")).ok().says(targets);
        }
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn an_unsuitable_driver_is_named_before_the_download() {
    let project = crate::support::Project::frozen();
    project.run("generate").ok();
    let system = System::new(&project);
    let pretend = |driver: &str, ebuild: &str| {
        let set =
            format!("mkdir -p /sys/module/nvidia; echo {driver} > /sys/module/nvidia/version");
        system
            .sh(&format!(
                "{set}; ebuild /project/overlay/{ebuild}.ebuild clean pretend"
            ))
            .ok()
    };
    pretend("575.57.08", "dev-util/cuda/cuda-13.0.2-r1")
        .says("cuda-13.0.2 cannot run on this machine: it needs driver 580.65.06 or newer");
    pretend("580.65.06", "dev-util/cuda/cuda-13.0.2-r1").never_says("driver");
    pretend("580.65.06", "dev-libs/cudnn/cudnn-9.28.1.4-r101")
        .says("needs driver 615.71.09 or newer");
    pretend("525.60.13", "dev-util/nvbit/nvbit-1.5.5-r1").says("needs driver 510 or older");
    pretend("510.108.03", "dev-util/nvbit/nvbit-1.5.5-r1").never_says("driver");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_harness_pins_the_toolkit_and_runs_a_smoke_test() {
    let project = stack_project();
    // There is no GPU, so the test only compiles against the staged library and loads it.
    let spec = "specs/dev-libs/cudnn/package.yaml";
    let others = [
        "cudnn_ops takes a softmax",
        "cudnn_adv runs a recurrent network",
        "a precompiled engine of cuDNN runs a graph",
        "a run-time engine of cuDNN runs a graph",
    ];
    let others = others.map(|name| format!("{name}: null")).join(", ");
    project.append(
        spec,
        &format!("  9.14:\n    test: {{commands: {{{others}}}}}\n"),
    );
    project.write(
        "specs/dev-libs/cudnn/files/convolve.cpp",
        "#include <cudnn.h>\nint main() { return cudnnGetVersion() != 91400; }\n",
    );
    project.run("generate").ok();
    let mut test = project.command(&["test", "cudnn", "--cuda", "13.0", "--accept-license", "*"]);
    run(test.args(crate::support::Demo::setup("podman")))
        .ok()
        .says("emerge dev-util/nvidia-cuda-toolkit-13.0.2-r100")
        .says("1 passed");
}

#[test]
fn each_library_of_a_toolkit_is_tested_under_a_flag_that_the_ebuild_has() {
    let project = crate::support::Project::frozen();
    project.run("generate").ok();
    for package in ["cuda", "nvidia-cuda-toolkit"] {
        let ebuild = project
            .bash(&format!("cat overlay/dev-util/{package}/*-13.0.*.ebuild"))
            .ok()
            .stdout;
        let linked =
            "cublas cublasLt cufft curand cusolver cusparse npp nvjpeg nvrtc nvJitLink cupti";
        for library in linked.split(' ') {
            assert!(ebuild.contains(&format!(" -l{library}")), "{library}");
        }

        let iuse = ebuild.lines().find(|it| it.starts_with("IUSE=")).unwrap();
        let flags = Vec::from_iter(iuse.split([' ', '"', '+']));
        for line in ebuild.lines().filter(|it| it.contains("gpu-test_")) {
            if let Some(rest) = line.trim().strip_prefix("use ") {
                let flag = rest.split(' ').next().unwrap();
                assert!(flags.contains(&flag), "{package}: {line}");
            }
        }
        let (_, src_test) = ebuild.split_once("\nsrc_test() {").unwrap();
        assert!(!src_test.contains("\tnvcc "), "{package} compiles on a GPU");
    }
}
