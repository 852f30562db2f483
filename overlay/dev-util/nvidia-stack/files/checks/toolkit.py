"""Checks the user's nvcc: that it compiles, and that its toolkit suits the GPU and the driver."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import table
from fit import Limits, Machine

from . import host, packages
from .report import Finding

DEFAULT_NVCC = "/opt/cuda/bin/nvcc"
CHOOSE = [table.command("choose")]
NO_NVCC = Finding("skipped", "There is no nvcc. You need it only to build programs.")
SOURCE = "__global__ void kernel(float *x) { *x = sinf(*x); }\n"


def find_nvcc() -> str | None:
    return shutil.which("nvcc") or shutil.which(DEFAULT_NVCC)


def limits_of(nvcc: str | None, timeout: float) -> tuple[str, Limits] | Finding:
    """Gives the toolkit's version and limits, or else the reason why they are not known."""
    if not nvcc:
        return NO_NVCC
    if not (release := re.search(r"release (\d+\.\d+)", host.run([nvcc, "--version"], timeout)[1])):
        return Finding("skipped", f"{nvcc} does not tell its version.")
    known = table.find()
    for build in known.builds_of(known.toolkit) if known else []:
        if f"{build.version}.".startswith(f"{release[1]}."):
            return release[1], build.limits
    return Finding("skipped", f"No overlay here lists what CUDA {release[1]} needs.")


def check_fit(toolkit: tuple[str, Limits] | Finding, machine: Machine) -> Finding:
    if isinstance(toolkit, Finding):
        return toolkit
    version, limits = toolkit
    if obstacle := limits.obstacle(machine):
        return Finding("failed", f"CUDA {version} {obstacle}.", CHOOSE)
    if not machine.gpus or not (machine.driver or machine.is_jetson):
        return Finding("skipped", f"The GPU or the driver is not known, so CUDA {version} cannot be held against it.")
    if not limits.loads_ptx(machine):
        text = f"The PTX of CUDA {version} needs driver {limits.ptx_driver}. Only code built for this very GPU runs."
        return Finding("warning", text, CHOOSE)
    return Finding("ok", f"CUDA {version} suits {machine}.")


def check_compiler(nvcc: str | None, timeout: float) -> Finding:
    if not nvcc:
        return NO_NVCC
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            Path(folder, "check.cu").write_text(SOURCE)
            command = [nvcc, "-c", f"{folder}/check.cu", "-o", f"{folder}/check.o"]
            status, output = host.run(command, timeout, TMPDIR=folder, CCACHE_DISABLE="1")
    except OSError as error:
        return Finding("skipped", f"nvcc needs a temporary folder: {error}")
    if status is None:
        return Finding("skipped", f"{nvcc} did not finish in {timeout:g} s.")
    if status == 0 and not shutil.which("nvcc"):
        return Finding("warning", f"{nvcc} works, but it is not on your PATH.", ["source /etc/profile"], "you")
    if status == 0:
        return Finding("ok", f"{nvcc} compiles a kernel.")
    lines = output.strip().splitlines() or [f"exit status {status}"]
    reason = next((it for it in lines if re.search("error|fatal|No such file", it)), lines[-1])
    text = f"{nvcc} cannot compile: {reason.rpartition('#error -- ')[2].partition(' The nvcc flag')[0]}"
    if names := [it for it in ("NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS") if os.environ.get(it)]:
        return Finding("failed", f"{text} Your own settings may cause that.", [f"unset {' '.join(names)}"], "you")
    if newest := re.search(r"gcc versions later than (\d+)", output):
        # Only the overlay's own nvcc looks for an older gcc by itself.
        if found := sorted(Path("/usr").glob(f"*/gcc-bin/{newest[1]}/g++")):
            return Finding("failed", text, [f"export NVCC_PREPEND_FLAGS='-ccbin {found[0]}'"], "you")
        return Finding("failed", text, [f"emerge --noreplace sys-devel/gcc:{newest[1]}"])
    if not shutil.which("gcc"):
        return Finding("failed", text, ["emerge --noreplace sys-devel/gcc"])
    package = packages.owner(Path(f"{os.path.realpath(nvcc)}.real"))
    return Finding("failed", text, [package.emerge] if package else CHOOSE)
