//! Tests of real ccache in front of our nvcc wrapper, while the compilers behind the wrapper change.

use crate::compilers::{GCC_BIN, Slots};
use crate::support::{is_long, rig, some};

const SOURCE: &str = "/source/tests/fixtures/compiler/bare.cpp";

/// The ways to compile through ccache. `-v` is here because cuda.eclass gives that flag to nvcc.
const WAYS: [&str; 9] = [
    "ccache nvcc -v",
    "CCACHE_COMPILERCHECK=content CCACHE_SLOPPINESS=time_macros,system_headers PATH=/masquerade:$PATH nvcc",
    "CCACHE_COMPILERCHECK=content CCACHE_DEPEND=1 ccache nvcc -MD -MF a.d",
    "CCACHE_COMPILERCHECK=content CCACHE_NODIRECT=1 ccache nvcc",
    "CCACHE_COMPILERCHECK='%compiler% --version' ccache nvcc",
    "CCACHE_COMPILERCHECK=none CCACHE_BASEDIR=/ ccache nvcc",
    "ccache nvcc -v -x cu -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90",
    "CCACHE_COMPILERCHECK=content PATH=/masquerade:$PATH nvcc -x cu",
    "CCACHE_DEPEND=1 PATH=/masquerade:$PATH nvcc -x cu -MD -MF a.d",
];

/// Makes a system with two CUDA toolkits, which both accept gcc 15 at most.
/// At first, only gcc 11 and gcc 16 are installed, and gcc 16 is active.
fn machine() -> Slots {
    let slots = Slots::emerge("", |slot| ["13.0", "13.1"].contains(&slot));
    slots
        .system
        .sh(&format!(
            "mkdir /masquerade /spare; mv {GCC_BIN}/{{13,14,15}} /spare
            for name in nvcc gcc g++; do ln -s /usr/bin/ccache /masquerade/$name; done
            ln -st /usr/local/bin {GCC_BIN}/16/*"
        ))
        .ok();
    slots
}

/// Runs `command` twice. Each time, the a.o that it writes must name the expected compilers.
/// The second a.o must come from the cache.
#[track_caller]
fn expect(slots: &Slots, command: &str, cuda: &str, gcc: u32) {
    println!("{command}");
    let compile = || {
        slots
            .system
            .sh(&format!(
                "rm -f a.o outcome; export CCACHE_STATSLOG=/tmp/outcome
                {command}
                readelf -p .comment a.o; grep -ao 'CUDA [0-9.]*;' a.o; cat outcome"
            ))
            .ok()
            .says(&format!("CUDA {cuda};"))
            .says(&format!(") {gcc}."))
    };
    compile();
    compile().says("_cache_hit");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_ccache_never_returns_another_compilers_object_and_repeats_are_hits() {
    let slots = machine();
    let after = |change: &str, shell: &str, cuda: &str, gcc: u32| {
        slots.system.sh(&format!("cd {GCC_BIN}; {change}")).ok();
        for (index, way) in some(3, WAYS).enumerate() {
            let command = format!(
                ". /opt/cuda-{cuda}/env.sh; {shell}
                CCACHE_DIR=/tmp/cache{index} {way} $options -c {SOURCE} -o a.o"
            );
            expect(&slots, &command, cuda, gcc);
        }
    };
    after("", "", "13.0", 11);
    after("", "", "13.1", 11);
    after("mv /spare/13 .", "", "13.1", 13);
    // The test environment has only one release of each gcc, so gcc 14 in the folder of gcc 13 imitates an upgrade.
    after("rm 13; mv /spare/14 13", "", "13.1", 14);
    after("", "export NVCC_CCBIN=/srv/gcc-bin/13", "13.1", 13);
    if !is_long() {
        return;
    }
    after("rm -r 13", "", "13.1", 11);
    // gcc-config switches compilers in the same way.
    after("ln -sft /usr/local/bin /spare/15/*", "", "13.1", 15);
    after("", "PATH=/srv/gcc-bin/13:$PATH", "13.1", 13);
    let flags = "export NVCC_PREPEND_FLAGS=-ccbin=/srv/gcc-bin/11";
    after("", flags, "13.1", 11);
    for options in ["-ccbin=/own/g++", "-ccbin /own"] {
        for gcc in [11, 13] {
            let change = format!("ln -sfn /srv/gcc-bin/{gcc} /own");
            after(&change, &format!("options='{options}'"), "13.1", gcc);
        }
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_ccache_misses_after_a_patch_release_at_the_same_path() {
    let slots = machine();
    let expect_all = |cuda: &str| {
        for (index, way) in WAYS.iter().enumerate() {
            let command = format!(
                ". /opt/cuda-13.0/env.sh; CCACHE_DIR=/tmp/cache{index} {way} -c {SOURCE} -o a.o"
            );
            expect(&slots, &command, cuda, 11);
        }
    };
    expect_all("13.0");

    // The test environment has one release of each CUDA series, so the files of 13.1 imitate a patch release of 13.0.
    let feed = rig().join("compilers/cuda/redistrib_13.1.2.json");
    let feed = std::fs::read_to_string(feed).unwrap();
    slots.project.server.put(
        "/compute/cuda/redist/redistrib_13.0.3.json",
        feed.replace("\"13.1.2\"", "\"13.0.3\""),
    );
    slots.project.run("bump cuda --to 13.0.3").ok();
    slots.system.emerge("=dev-util/cuda-13.0.3*");
    expect_all("13.1");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_ccache_as_cmakes_launcher_follows_gcc_and_leaves_nothing_to_rebuild() {
    for mode in ["CCACHE_NODEPEND", "CCACHE_DEPEND"] {
        let slots = machine();
        slots
            .system
            .sh(&format!(
                ". /opt/cuda-13.0/env.sh; cp {SOURCE} a.cu
                printf 'cmake_minimum_required(VERSION 3.25)\nproject(a CUDA)\nadd_library(a OBJECT a.cu)\n' > CMakeLists.txt
                CUDAFLAGS='-Xlinker -E' cmake -G Ninja -B b -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache"
            ))
            .ok();
        let build =
            format!("ninja -C b clean; {mode}=1 ninja -C b; cp b/CMakeFiles/a.dir/a.cu.o a.o");
        expect(&slots, &build, "13.0", 11);
        slots.system.sh(&format!("mv /spare/13 {GCC_BIN}")).ok();
        expect(&slots, &build, "13.0", 13);
        slots.system.sh("ninja -C b").ok().says("no work to do");
    }
}
