"""Finds the libraries that an installed package needs, and that no run-time dependency provides.

Portage's own check accepts any installed provider, so that check passes by luck on a machine with many packages.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePath

from installed import ElfFile, Exclusions, best_installed, elf_files, record

# Ebuilds do not list these packages as dependencies.
TOOLCHAIN = ["sys-libs/glibc", "sys-libs/musl", "sys-devel/gcc"]


@dataclass(frozen=True, order=True)
class Library:
    soname: str
    abi: str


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


def brought_along(files: list[ElfFile]) -> set[Library]:
    """Returns the libraries that the package itself installs. PROVIDES would leave out its private libraries."""
    real = [file for file in files if "stubs" not in file.path.parts]
    return {Library(name, file.abi) for file in real for name in (file.soname, file.path.name)}


def unprovided(package: str, dependencies: set[str]) -> dict[Library, list[PurePath]] | None:
    """Returns each missing library with the files that need it, or None if Portage has no record of the C library."""
    if not (files := elf_files(package)):
        return {}
    if not (toolchain := provided_by(best_installed(TOOLCHAIN))):
        return None
    available = toolchain | brought_along(files) | provided_by(dependencies)
    optional = Exclusions(package, "REQUIRES_EXCLUDE")
    # Only files for this machine's ABIs are checked, because a profiler also installs files for other machines.
    abis = {library.abi for library in toolchain}

    users = defaultdict(list)
    for file in files:
        if file.abi in abis and file.path not in optional:
            for soname in file.needed:
                library = Library(soname, file.abi)
                if library not in available and soname not in optional:
                    users[library].append(file.path)
    return users


def notes(missing: dict[Library, list[PurePath]] | None) -> list[str]:
    if missing is None:
        return ["linking was not checked: Portage has no record of the image's C library"]
    lines = []
    for library, users in sorted(missing.items()):
        more = f" (and {len(users) - 1} more)" if len(users) > 1 else ""
        lines.append(f"{min(users)}{more} needs {library.soname}, which no run-time dependency provides")
    return lines
