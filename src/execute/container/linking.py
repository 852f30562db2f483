"""linking.py CPV: prints a line for each library that an installed package needs, and no run-time dependency provides.

Portage's own check accepts any installed provider, so it passes by luck on a machine that has much installed.
"""

import shlex
import sys
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from emerge import atoms_in, call

INSTALLED = Path("/var/db/pkg")
# No ebuild names these.
TOOLCHAIN = ["sys-libs/glibc", "sys-libs/musl", "sys-devel/gcc"]


@dataclass(frozen=True, order=True)
class Library:
    soname: str
    abi: str


@dataclass(frozen=True)
class ElfFile:
    path: PurePath
    abi: str
    soname: str
    needed: list[str]


def record(package: str, key: str) -> str:
    file = INSTALLED / package / key
    return file.read_text(errors="replace") if file.exists() else ""


def elf_files(package: str) -> list[ElfFile]:
    files = []
    for line in record(package, "NEEDED.ELF.2").splitlines():
        _machine, path, soname, _runpath, needed, abi = line.split(";")[:6]
        files.append(ElfFile(PurePath(path), abi, soname, needed.split(",") if needed else []))
    return files


def provided_by(packages: set[str]) -> set[Library]:
    libraries = set()
    for package in packages:
        abi = ""
        for word in record(package, "PROVIDES").split():
            if word.endswith(":"):
                abi = word.removesuffix(":")
            else:
                libraries.add(Library(word, abi))
    return libraries


def best_installed(atoms: list[str]) -> set[str]:
    lines = call("portageq", "mass_best_version", "/", *atoms).stdout.splitlines()
    return {line.rpartition(":")[2] for line in lines} - {""}


def run_time_dependencies(package: str) -> set[str]:
    """The direct ones, and those behind a virtual. Portage has recorded only the groups whose flags were on."""
    text = f"{record(package, 'RDEPEND')} {record(package, 'PDEPEND')}"
    atoms = list(atoms_in(text, [], with_choices=True))
    direct = best_installed(atoms) if atoms else set()
    return direct.union(*(run_time_dependencies(name) for name in direct if name.startswith("virtual/")))


def brought_along(files: list[ElfFile]) -> set[Library]:
    """Not its PROVIDES, which leaves out libraries that are for its own use."""
    real = [file for file in files if "stubs" not in file.path.parts]
    return {Library(name, file.abi) for file in real for name in (file.soname, file.path.name)}


def unprovided(package: str, toolchain: set[Library]) -> dict[Library, list[PurePath]]:
    files = elf_files(package)
    available = toolchain | brought_along(files) | provided_by(run_time_dependencies(package))
    optional = [pattern.lstrip("/") for pattern in shlex.split(record(package, "REQUIRES_EXCLUDE"))]
    # A profiler brings files to run on other kinds of machine.
    abis = {library.abi for library in toolchain}

    def is_optional(name: str) -> bool:
        return any(fnmatchcase(name.lstrip("/"), pattern) for pattern in optional)

    users = defaultdict(list)
    for file in files:
        if file.abi in abis and not is_optional(str(file.path)):
            for soname in file.needed:
                library = Library(soname, file.abi)
                if library not in available and not is_optional(soname):
                    users[library].append(file.path)
    return users


def findings(package: str) -> list[str]:
    if not elf_files(package):
        return []
    toolchain = provided_by(best_installed(TOOLCHAIN))
    if not toolchain:
        return ["linking was not audited: Portage has no record of the image's C library"]
    lines = []
    for library, users in sorted(unprovided(package, toolchain).items()):
        more = f" (and {len(users) - 1} more)" if len(users) > 1 else ""
        lines.append(f"{min(users)}{more} needs {library.soname}, which no run-time dependency provides")
    return lines


if __name__ == "__main__":
    for finding in findings(sys.argv[1]):
        print(finding)
