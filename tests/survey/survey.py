"""survey.py [PATTERN]...: emerges and uses each shipped version. `run` starts this in a throwaway system."""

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
# They stand for the rest of arm64, of which only wheels can be had.
ARM64 = [
    it for it in releases("arm64") if (it.package, it.version) in [(TOOLKIT, "13.5.0"), ("dev-libs/cudnn", "9.22.0.52")]
]
FLAG_NEEDS = {"debugger": "cuda_gdb", "nsight": "nsight_compute"}
NOT_HERE = ["jetson"]
# The flag test compiles a spec's own tests. This package's are upstream's, which take hours.
SLOW_TESTS = ["sci-ml/cudnn-frontend"]
NOT_REPUBLISHED = ["sci-ml/tensorrt"]
# The flags of a package that need what cannot be had, and what that is.
FLAGS_WITHOUT_FILES = {"sci-ml/megengine": {"cuda": "its commit of CUTLASS", "tensorrt": "TensorRT"}}
# A package that has no flags for CUDA majors, with the toolkit to try it on and the libraries that it needs.
# No wheel has the driver's stub, so these are toolkits that conda-forge has.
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
# Python packages get NVIDIA's own builds of these.
SLOW_LIBRARIES = ["dev-libs/nccl", "dev-libs/nvshmem"]
PASSED = "ok"

installed: list[Release] = []


def newest(package: str, major: int, arch: str) -> Release:
    """One that is built from source has no majors of its own."""
    candidates = [it for it in releases(arch) if it.package == package and major in (it.majors or [major])]
    return max(candidates, key=lambda it: it.numbers)


def ground(release: Release) -> list[Release]:
    """A default toolkit for its newest major, and a slot for each other."""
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
        # The default toolkit needs no env.sh, and must work with it too.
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
        # Portage chooses among the wheels that it may depend on.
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
    """Those that share files or a ground come together."""
    if release.is_toolkit:
        return release.arch, 0, release.numbers
    return release.arch, 1, release.majors[::-1], release.package


def why_not_run(cause: NotGiven | Fault, log: Path) -> str:
    if isinstance(cause, NotGiven):
        return f"needs {cause}, in the folder NVOVERLAY_DISTFILES"
    return f"lacks what it builds on, because {cause} failed. See {log.name}"


def main(patterns: list[str]) -> int:
    everything = AMD64 + ARM64
    chosen = sorted((it for it in everything if any(fnmatch(str(it), pattern) for pattern in patterns)), key=order)
    if not chosen:
        sys.exit("No row of the table matches.")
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
