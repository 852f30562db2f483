"""Checks that a program finds its libraries, and that its GPU code suits each GPU. The program is never run."""

import os
import re
from pathlib import Path

import table
from fit import JETSON_GPUS

from . import elf, packages
from .kernel import Answer
from .report import Result
from .toolkit import CHOOSE

NAME_THE_LIBRARY = "If the program loads a library with CUDA code while it runs, check that library instead."


def serves(code: elf.Code, gpu: int) -> bool:
    """Checks whether the GPU can run the code. A Jetson cannot run machine code that was built for another GPU."""
    if code.suffix == "a" or (gpu in JETSON_GPUS and not code.ptx):
        return gpu == code.sm
    return gpu >= code.sm and (gpu // 10 == code.sm // 10 or (bool(code.ptx) and not code.suffix))


def check(path: Path, loaded: elf.Loaded | None, gpus: list[int], answer: Answer) -> Result:
    if not loaded:
        return Result("skipped", f"{path} is a script, or is not a complete 64-bit ELF file. {NAME_THE_LIBRARY}")
    if loaded.missing or any(any(it.gpu_code()) for it in loaded.files):
        return check_loaded(loaded, gpus, answer)
    owners = [packages.owner(it.path) for it in loaded.files]
    found = [check_loaded(it, gpus, answer) for it in plugins(path, owners)]
    # A program with several back ends needs only one that works.
    if best := min(found, key=lambda it: ["ok", "skipped", "failed"].index(it.status), default=None):
        text = f"{path.name} has no GPU code, but it may load a library with GPU code while it runs. {best.message}"
        return Result(best.status, text, best.fix, best.fix_by)
    text = f"No GPU code was seen in {path} or its libraries."
    if package := next((it for it in owners if it and it.has_cuda_off), None):
        fix = [table.command("choose", "--for", package.name), package.emerge]
        text += f" {package.name} was built with USE=-cuda."
        return Result("failed" if package == owners[0] else "warning", text, fix)
    return Result("skipped", f"{text} {NAME_THE_LIBRARY}")


def plugins(path: Path, owners: list[packages.Package | None]) -> list[elf.Loaded]:
    """Lists the libraries with GPU code that were installed with the program, such as ggml's back ends."""
    related = {it for it in owners if it and (it == owners[0] or it.has_cuda_flag)}
    files = [Path(it) for it, package in packages.elf_files() if package in related and ".so" in os.path.basename(it)]
    if not owners[0] and ".so" not in path.name:
        files += path.parent.glob("*.so")
        files += [it for top in ("lib", "lib64") for it in Path(path.parent.parent, top, path.name).rglob("*.so")]
    with_code = [it for it in sorted(files) if (file := elf.read(it)) and any(file.gpu_code())]
    return [loaded for it in with_code if (loaded := elf.load(it, it.parents[:2]))]


def check_loaded(loaded: elf.Loaded, gpus: list[int], answer: Answer) -> Result:
    for name, file in loaded.missing.items():
        package = packages.owner(file.path)
        text = f"{file.path} cannot find {', '.join(it for it, asker in loaded.missing.items() if asker is file)}."
        if package:
            return Result("failed", text, [package.emerge])
        folders = [it.parent for it in Path("/opt").glob("cuda*/lib64/*") if it.name == name]
        folder = folders[0] if folders else "ITS_FOLDER"
        return Result(
            "failed", text, [f"export LD_LIBRARY_PATH={folder}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"], "you"
        )
    for file in loaded.files:
        runtime = re.fullmatch(r"libcudart\.so\.(\d+).*", file.path.name)
        if runtime and 0 < answer.cuda // 1000 < int(runtime[1]):
            text = f"{loaded.files[0].path} uses CUDA {runtime[1]}, but the driver is for CUDA {answer.cuda // 1000}."
            return build_again(loaded.files[0], text, gpus)
    files = [it for it in loaded.files if any(it.gpu_code())]
    if not gpus:
        return Result("skipped", f"{files[0].path} has GPU code, but this check found no GPU to compare it with.")
    unsure = None
    for file, gpu in ((file, gpu) for file in files for gpu in gpus):
        if any(serves(it, gpu) and it.ptx <= tuple(answer.ptx) for it in file.gpu_code()):
            continue
        codes = sorted(set(file.gpu_code()))
        ptx = ".".join(map(str, min((it.ptx for it in codes if serves(it, gpu)), default=())))
        if not ptx:
            listing = ", ".join(dict.fromkeys(map(str, codes)))
            return build_again(file, f"{file.path} has no code for sm_{gpu}, only for {listing}.", gpus)
        if answer.ptx:
            text = f"{file.path} has only PTX {ptx} for sm_{gpu}, and that PTX is too new for the driver."
            return build_again(file, text, gpus)
        unsure = f"{file.path} has only PTX {ptx} for sm_{gpu}, and the driver did not say which PTX it can load."
    if unsure:
        return Result("skipped", unsure)
    names = ", ".join(it.path.name for it in files)
    return Result("ok", f"There is code for {' and '.join(f'sm_{it}' for it in gpus)} in {names}.")


def build_again(file: elf.Elf, text: str, gpus: list[int]) -> Result:
    if package := packages.owner(file.path):
        return Result("failed", f"{text} The file belongs to {package.name}.", [*CHOOSE, package.emerge])
    flags = " ".join(f"-gencode=arch=compute_{it},code=sm_{it}" for it in gpus) or "-arch=native"
    fix = [f"nvcc {flags} ...", f"cmake -DCMAKE_CUDA_ARCHITECTURES='{';'.join(map(str, gpus)) or 'native'}' ..."]
    return Result("failed", f"{text} Get another build, or rebuild the file with one of these commands.", fix, "you")
