"""Uses an installed package as a user would, but without running anything on a GPU."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from shipped import OVERLAY, Release
from system import HERE, Fault, sh

MATH = ["cublas", "cufft", "cuFile", "curand", "cusolver", "cusparse", "nppc", "nvjpeg", "nvrtc"]
# The arguments for some tools. Other tools get --version in a toolkit, and --help in a library.
TOOL_ARGUMENTS = {
    "cu++filt": "_Z1fv",
    "cuda-config": "-s",
    "ncclparam": "-l",
    "nvshmem-info": "-n",
    # Without a driver, this tool can only report that the driver is missing.
    "__nvcc_device_query": "2>&1 | grep -i 'libcuda\\|driver' || [ ${PIPESTATUS[1]} = 0 ]",
}
# A library may link to the driver's library, although the probes call none of the driver's functions.
DRIVER = "export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/driver"

# Each program loads the package's compiled code, or the libraries that the package exists to find.
PYTHON_PROGRAMS = {
    "dev-python/cuda-bindings": "from cuda.bindings import nvrtc; assert nvrtc.nvrtcVersion()[1] == 13",
    "dev-python/cuda-pathfinder": "from cuda import pathfinder; pathfinder.load_nvidia_dynamic_lib('cublas')",
    "dev-python/cupy": "import cupy; assert cupy.cuda.nvrtc.getVersion()[0] == 13",
    "dev-python/triton-bin": "import triton; assert 'nvidia' in triton.backends.backends",
    "sci-ml/pytorch-bin": "import torch; assert torch.backends.cudnn.version() and torch.eye(3).numpy().sum() == 3",
}
# This program prints the notes of the linking audit that a cell's build gets.
AUDIT = """import installed, linking, sys
for note in linking.notes(linking.unprovided(sys.argv[1], installed.run_time_dependencies(sys.argv[1]))): print(note)"""


@dataclass(frozen=True)
class Probe:
    """The settings for building probe.cpp for a package."""

    section: str
    libraries: list[str]
    pkg_config: list[str]
    # The probe must print this many numbers of the version.
    numbers: int


LIBRARY_PROBES = {
    "dev-libs/cudnn": Probe("CUDNN", ["cudnn"], ["cudnn"], 3),
    "dev-libs/cudss": Probe("CUDSS", ["cudss"], ["cudss"], 3),
    "dev-libs/cusparselt": Probe("CUSPARSELT", ["cusparseLt", "cusparse"], ["cusparselt", "cusparse"], 3),
    "dev-libs/cutensor": Probe("CUTENSOR", ["cutensor"], ["cutensor"], 2),
    "dev-libs/nccl": Probe("NCCL", ["nccl"], ["nccl"], 3),
    "dev-libs/nvcomp": Probe("NVCOMP", ["nvcomp"], ["nvcomp"], 3),
    "dev-libs/nvshmem": Probe("NVSHMEM", ["nvshmem_host"], ["nvshmem"], 3),
    "sci-ml/cudnn-frontend": Probe("FRONTEND", ["cudnn", "nvrtc"], ["cudnn", "nvrtc"], 2),
}


def probe(release: Release) -> Probe:
    if release.is_toolkit:
        libraries = [name.lower() for name in MATH]
        return Probe("TOOLKIT", libraries, libraries, 2)
    return LIBRARY_PROBES[release.package]


def check_files(release: Release) -> None:
    if sh("find", "find /opt -path /opt/portage -prune -o -xtype l -print"):
        raise Fault("a dangling link")
    audit = f"cd /source/src/execute/container; python3 -Bc '{AUDIT}' $(portageq best_version / '{release.atom}')"
    if sh("the linking audit", audit):
        raise Fault("an undeclared library")


def build_and_run(builds: dict[str, str], shell: str, run: str) -> None:
    for tool, build in builds.items():
        sh(f"a program built with {tool}", f"{shell}\n{build}\n{run}")


def build_programs(release: Release, shell: str) -> None:
    """Builds and runs the probe with each build tool. `shell` is bash code that selects the CUDA toolkit."""
    how = probe(release)
    source = f"-DPROBE_{how.section} {HERE}/probe.cpp"
    libraries = " ".join(f"-l{name}" for name in how.libraries)
    builds = {
        "nvcc": f"nvcc -std=c++17 -x cu {source} -o probe {libraries}",
        "CMake": f"cmake -G Ninja {HERE} -DSECTION={how.section} '-DLIBRARIES={';'.join(how.libraries)}' && ninja",
        "pkg-config": f"g++ {source} -o probe $(pkg-config --cflags --libs cudart {' '.join(how.pkg_config)})",
    }
    version = ".".join(map(str, release.numbers[: how.numbers]))
    build_and_run(builds, f"{shell}\n{DRIVER}", f"./probe | grep -xF 'version {version}'")


def start_tools(release: Release, shell: str) -> None:
    files = sh(
        "the list of files", f"portageq contents / $(portageq best_version / '{release.atom}') | grep /bin/ || :"
    )
    folders = [Path(release.prefix, "bin"), Path("/usr/bin")]
    tools = [Path(file) for file in files.splitlines()]
    for tool in tools:
        # nvcc.profile is a settings file, although it has the mode of a program.
        if tool.parent in folders and tool.is_file() and os.access(tool, os.X_OK) and tool.suffix != ".profile":
            sh(f"starting {tool.name}", f"{shell}\n{start_command(release, tool)}")


def import_modules(release: Release) -> None:
    files = sh("the list of files", f"portageq contents / $(portageq best_version / '{release.atom}')")
    for module in re.findall(r"/site-packages/(\w+)/__init__.py$", files, re.MULTILINE):
        sh(f"importing {module}", f"{DRIVER}\npython3 -B -c 'import {module}'")


def run_python(release: Release) -> None:
    sh("a Python program", f'{DRIVER}\npython3 -B -W error -c "{PYTHON_PROGRAMS[release.package]}"')


def start_command(release: Release, tool: Path) -> str:
    if tool.name.endswith("-ui"):
        # A working window stays open until the timeout. The crash reporter's window would too, so it is turned off.
        return f"NV_AGORA_FORCE_BREAKPAD=-1 xvfb-run -a sh -c 'timeout 15 {tool}; [ $? = 124 ]'"
    argument = TOOL_ARGUMENTS.get(tool.name, "--version" if release.is_toolkit else "--help")
    command = f"timeout 60 {tool} {argument}"
    nvml = "ln -s /opt/cuda/lib64/stubs/libnvidia-ml.so libnvidia-ml.so.1 && LD_LIBRARY_PATH+=:$PWD"
    return command if release.is_toolkit else f"{DRIVER}\n{nvml}\n{command}"


def build_instrumentation_tool() -> None:
    """Builds a tool with NVBit. NVBit is a static library for its own Makefiles, which only USE=examples installs."""
    make = "cp -r /opt/nvbit . && make -C nvbit/tools/instr_count && nm -D nvbit/tools/instr_count/*.so | grep nvbit_at"
    header = "echo '#include <nvbit.h>' > tool.cu && nvcc -c -I/opt/nvbit/core tool.cu"
    sh("a tool built with nvcc", make if Path("/opt/nvbit/tools").exists() else header)


def run_graph(release: Release) -> None:
    """Builds the spec's smoke test for MegEngine, and runs it on the CPU."""
    source = OVERLAY / release.package / "files/graph.cpp"
    builds = {
        "CMake": f"cmake -G Ninja {HERE}/graph -DSOURCE={source} && ninja",
        "pkg-config": f"g++ {source} -o graph $(pkg-config --cflags --libs megengine)",
    }
    build_and_run(builds, ":", "./graph cpu0")


def link_for_arm64(release: Release) -> None:
    how = probe(release)
    flags = f"$(pkg-config --cflags --libs cudart {' '.join(how.pkg_config)}) -Wl,-rpath-link,/opt/cuda/lib64"
    sh(
        "a program built with pkg-config",
        f"""aarch64-linux-gnu-g++ -DPROBE_{how.section} {HERE}/probe.cpp {flags} -Wl,--allow-shlib-undefined
        test -d /opt/cuda/targets/sbsa-linux
        [ "$(scanelf -RBF '%a#F' /opt/cuda a.out | sort -u)" = EM_AARCH64 ]""",
    )
