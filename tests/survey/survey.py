"""survey.py [PATTERN]...: emerges and uses each shipped version. `run` starts this script in a throwaway system."""

import os
import sys
from contextlib import redirect_stdout
from fnmatch import fnmatch
from pathlib import Path

import system
import table
import uses
from shipped import SLOTS, TOOLKIT, Release, releases
from system import Fault, NotGiven

AMD64 = releases("amd64")
# Only these releases are tested for arm64, because only wheels are available for that CPU architecture.
ARM64 = [
    it for it in releases("arm64") if (it.package, it.version) in [(TOOLKIT, "13.5.0"), ("dev-libs/cudnn", "9.22.0.52")]
]
FLAG_NEEDS = {"debugger": "cuda_gdb", "nsight": "nsight_compute"}
NOT_HERE = ["jetson"]
# USE=test usually compiles a spec's own tests. These packages use upstream's tests, which take hours to compile.
SLOW_TESTS = ["sci-ml/cudnn-frontend"]
NOT_REPUBLISHED = ["sci-ml/tensorrt"]
# For each package, the USE flags that need unavailable files, and the name of what is missing.
FLAGS_WITHOUT_FILES = {"sci-ml/megengine": {"cuda": "its commit of CUTLASS", "tensorrt": "TensorRT"}}
# For each package without USE flags for CUDA major versions: the toolkit to test with, and the libraries that the
# package needs. No wheel has the driver's stub, so each toolkit is a version that conda-forge has.
GROUNDS: dict[str, tuple[str, list[str]]] = {
    "dev-libs/nccl": ("12.9.2", []),
    "dev-libs/nvshmem": ("13.0.2", []),
    "dev-python/cuda-bindings": ("13.0.2", []),
    "dev-python/cuda-pathfinder": ("13.0.2", []),
    "dev-python/cupy": ("13.0.2", ["dev-libs/cutensor", "dev-libs/nccl"]),
    "dev-util/nccl-tests": ("12.9.2", ["dev-libs/nccl"]),
    "dev-util/nvbandwidth": ("12.9.2", []),
    "dev-util/nvbit": ("12.9.2", []),
    "sci-ml/cudnn-frontend": ("13.0.2", ["dev-libs/cudnn"]),
    "sci-ml/pytorch-bin": ("13.1.2", ["dev-libs/cudnn", "dev-libs/cusparselt", "dev-libs/nccl", "dev-libs/nvshmem"]),
}
NO_TOOLKIT = ["dev-python/triton-bin", "sci-ml/megengine"]
# Python packages are tested with NVIDIA's own builds of these libraries, which are slow to compile.
SLOW_LIBRARIES = ["dev-libs/nccl", "dev-libs/nvshmem"]
PASSED = "ok"

installed: list[Release] = []


def newest(package: str, major: int, arch: str) -> Release:
    """Returns the newest release for a CUDA major version. A release that is built from source fits every one."""
    candidates = [it for it in releases(arch) if it.package == package and major in (it.majors or [major])]
    return max(candidates, key=lambda it: it.numbers)


def ground(release: Release) -> list[Release]:
    """Returns what to install first: usually a default toolkit for the newest CUDA, and a slot for each older CUDA."""
    if release.is_toolkit or release.package in NO_TOOLKIT:
        return []
    if release.package in GROUNDS:
        version, packages = GROUNDS[release.package]
        toolkit = next(it for it in AMD64 if (it.package, it.version) == (TOOLKIT, version))
        libraries = [newest(package, toolkit.majors[0], release.arch) for package in packages]
        if release.package in uses.PYTHON_PROGRAMS:
            libraries = [system.prebuilt(it) if it.package in SLOW_LIBRARIES else it for it in libraries]
        return [toolkit, *libraries]
    *older, default = release.majors
    slots = [newest(SLOTS, major, release.arch) for major in older if release.arch == "amd64"]
    return [newest(TOOLKIT, default, release.arch), *slots]


def install_only(wanted: list[Release]) -> None:
    for release in [it for it in reversed(installed) if it not in wanted]:
        system.unmerge(release)
        installed.remove(release)
    for release in [it for it in wanted if it not in installed]:
        system.provide(release)
        # PyTorch needs CUPTI.
        system.emerge(release, ["profiler"])
        installed.append(release)


def use(release: Release) -> None:
    uses.check_files(release)
    if release.arch != "amd64":
        uses.link_for_arm64(release)
    elif release.package == "dev-util/nvbit":
        uses.build_instrumentation_tool()
    elif release.package in ("dev-util/nccl-tests", "dev-util/nvbandwidth"):
        uses.start_tools(release, ":")
    elif release.package in uses.PYTHON_PROGRAMS:
        uses.run_python(release)
    elif release.package == "sci-ml/megengine":
        uses.run_graph(release)
    else:
        toolkits = [it for it in [release, *ground(release)] if it.is_toolkit]
        # The default toolkit must work both without env.sh and with env.sh.
        shells = [":"] if toolkits[0].package == TOOLKIT else []
        shells += [f". {it.prefix}/env.sh" for it in toolkits]
        for shell in shells:
            uses.build_programs(release, shell)
        uses.start_tools(release, shells[0])
        uses.import_modules(release)


def attempt(release: Release, flags: list[str]) -> str:
    try:
        system.emerge(release, flags)
        use(release)
    except Fault as fault:
        return f"**failed: {fault}**"
    return PASSED


def row(release: Release) -> list[str]:
    try:
        sources = system.provide(release)
    except NotGiven:
        if release.package in NOT_REPUBLISHED:
            return ["resolved only", "resolved only", "", "its archives"]
        raise
    system.use_profile(release.arch)
    install_only(ground(release))
    if release.package in uses.PYTHON_PROGRAMS:
        # Portage chooses which of these wheels to install as dependencies, so all of them must be available.
        for wheel in (it for it in AMD64 if it.is_wheel and it.package.startswith("dev-python/")):
            system.provide(wheel)
    without_files = FLAGS_WITHOUT_FILES.get(release.package, {})
    left_off = [flag for flag, component in FLAG_NEEDS.items() if component in sources.missing] + list(without_files)
    # The tests for arm64 would need an nvcc that runs here.
    no_tests = ["test"] if release.package in SLOW_TESTS or release.arch != "amd64" else []
    all_flags = [flag for flag in release.flags if flag not in left_off + no_tests + NOT_HERE]
    outcomes = [attempt(release, []), attempt(release, all_flags)]
    system.unmerge(release)
    if left_off and outcomes[1] == PASSED:
        outcomes[1] += f", less {' and '.join(left_off)}"
    missing = [name.removeprefix("cuda_") for name in sources.missing] + list(without_files.values())
    return [*outcomes, ", ".join(sorted(sources.origins)), ", ".join(missing)]


def order(release: Release) -> tuple[object, ...]:
    """Returns a sort key that puts releases together if they share files or need the same toolkit."""
    if release.is_toolkit:
        return release.arch, 0, release.numbers
    return release.arch, 1, release.majors[::-1], release.package


def why_not_run(cause: NotGiven | Fault, log: Path) -> str:
    if isinstance(cause, NotGiven):
        return f"needs {cause}. Put it in the folder that NVOVERLAY_DISTFILES names"
    return f"lacks a dependency, because {cause} failed. See {log.name}"


def main(patterns: list[str]) -> int:
    everything = AMD64 + ARM64
    chosen = sorted((it for it in everything if any(fnmatch(str(it), pattern) for pattern in patterns)), key=order)
    if not chosen:
        sys.exit(f"No row of the table in docs/verified.md matches {' or '.join(patterns)}.")
    system.prepare()
    failures = 0
    while chosen:
        release = chosen.pop(0)
        log = Path("/survey/logs", f"{release}.log".replace("/", "_"))
        try:
            with log.open("w") as file, redirect_stdout(file):
                cells = row(release)
        except (NotGiven, Fault) as cause:
            print(f"NOT RUN: {release} {why_not_run(cause, log)}.", flush=True)
            failures += 1
            continue
        table.write([str(it) for it in everything], str(release), cells)
        print(release, *cells, sep=" | ", flush=True)
        failures += any("failed" in cell for cell in cells)
        if not os.environ.get("NVOVERLAY_KEEP_STANDINS") and not any(it.files == release.files for it in chosen):
            system.discard(release)
    return 1 if failures else 0


sys.exit(main(sys.argv[1:] or ["*"]))
