"""Checks that the user's nvcc can compile, and that its CUDA toolkit suits the GPU and the driver."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import table
from fit import Limits, Machine

from . import host, packages
from .report import Result

DEFAULT_NVCC = "/opt/cuda/bin/nvcc"
CHOOSE = [table.command("choose")]
NO_NVCC = Result("skipped", "nvcc was not found. You need nvcc only to build programs.")
SOURCE = "__global__ void kernel(float *x) { *x = sinf(*x); }\n"


def find_nvcc() -> str | None:
    return shutil.which("nvcc") or shutil.which(DEFAULT_NVCC)


def limits_of(nvcc: str | None, timeout: float) -> tuple[str, Limits] | Result:
    """Returns the toolkit's version and limits, or a skipped result that says why they are not known."""
    if not nvcc:
        return NO_NVCC
    if not (release := re.search(r"release (\d+\.\d+)", host.run([nvcc, "--version"], timeout)[1])):
        return Result("skipped", f"{nvcc} does not report its version.")
    known = table.find()
    for build in known.builds_of(known.toolkit) if known else []:
        if f"{build.version}.".startswith(f"{release[1]}."):
            return release[1], build.limits
    return Result("skipped", f"No overlay on this machine lists the GPUs and drivers that CUDA {release[1]} needs.")


def check_fit(toolkit: tuple[str, Limits] | Result, machine: Machine) -> Result:
    if isinstance(toolkit, Result):
        return toolkit
    version, limits = toolkit
    if obstacle := limits.obstacle(machine):
        return Result("failed", f"CUDA {version} {obstacle}.", CHOOSE)
    if not machine.gpus or not (machine.driver or machine.is_jetson):
        return Result("skipped", f"The GPU or the driver is unknown, so CUDA {version} cannot be compared with them.")
    if not limits.loads_ptx(machine):
        text = f"PTX from CUDA {version} needs driver {limits.ptx_driver}."
        text += " With your driver, a program from this toolkit runs only if it has machine code for your GPU."
        return Result("warning", text, CHOOSE)
    return Result("ok", f"CUDA {version} suits {machine}.")


def check_compiler(nvcc: str | None, timeout: float) -> Result:
    if not nvcc:
        return NO_NVCC
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            Path(folder, "check.cu").write_text(SOURCE)
            command = [nvcc, "-c", f"{folder}/check.cu", "-o", f"{folder}/check.o"]
            status, output = host.run(command, timeout, TMPDIR=folder, CCACHE_DISABLE="1")
    except OSError as error:
        return Result("skipped", f"nvcc needs a temporary folder: {error}")
    if status is None:
        return Result("skipped", f"{nvcc} did not finish in {timeout:g} s.")
    if status == 0 and not shutil.which("nvcc"):
        return Result("warning", f"{nvcc} works, but it is not on your PATH.", ["source /etc/profile"], "you")
    if status == 0:
        return Result("ok", f"{nvcc} compiles a kernel.")
    lines = output.strip().splitlines() or [f"exit status {status}"]
    reason = next((it for it in lines if re.search("error|fatal|No such file", it)), lines[-1])
    text = f"{nvcc} cannot compile: {reason.rpartition('#error -- ')[2].partition(' The nvcc flag')[0]}"
    if names := [it for it in ("NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS") if os.environ.get(it)]:
        text += " The cause may be your own environment variables."
        return Result("failed", text, [f"unset {' '.join(names)}"], "you")
    if newest := re.search(r"gcc versions later than (\d+)", output):
        # Only the overlay's nvcc looks for an older gcc by itself. Any other nvcc must be given the compiler.
        if found := sorted(Path("/usr").glob(f"*/gcc-bin/{newest[1]}/g++")):
            return Result("failed", text, [f"export NVCC_PREPEND_FLAGS='-ccbin {found[0]}'"], "you")
        return Result("failed", text, [f"emerge --noreplace sys-devel/gcc:{newest[1]}"])
    if not shutil.which("gcc"):
        return Result("failed", text, ["emerge --noreplace sys-devel/gcc"])
    package = packages.owner(Path(f"{os.path.realpath(nvcc)}.real"))
    return Result("failed", text, [package.emerge] if package else CHOOSE)
