"""Reads what Portage has recorded about installed packages. A package is named as `category/name-version`."""

import re
import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from emerge import atoms_in, call

INSTALLED = Path("/var/db/pkg")
CONTENT = re.compile(r"^(?:obj (.*) \w+ \d+|sym (.*) -> .* \d+)$", re.MULTILINE)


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


def best_installed(atoms: list[str]) -> set[str]:
    lines = call("portageq", "mass_best_version", "/", *atoms).stdout.splitlines()
    return {line.rpartition(":")[2] for line in lines} - {""}


def run_time_dependencies(package: str) -> set[str]:
    """Returns the direct run-time dependencies, and those that a virtual package brings in.

    No flags are needed, because Portage has recorded only the groups whose flags were on.
    """
    text = f"{record(package, 'RDEPEND')} {record(package, 'PDEPEND')}"
    atoms = list(atoms_in(text, [], with_choices=True))
    direct = best_installed(atoms) if atoms else set()
    return direct.union(*(run_time_dependencies(name) for name in direct if name.startswith("virtual/")))


def all_packages() -> list[str]:
    return sorted(str(folder.relative_to(INSTALLED)) for folder in INSTALLED.glob("*/*"))


def files_of(package: str) -> list[Path]:
    """Lists the package's files and links, without its folders."""
    return [Path(file or link) for file, link in CONTENT.findall(record(package, "CONTENTS"))]


class Exclusions:
    """The sonames and paths that the ebuild lists in REQUIRES_EXCLUDE or PROVIDES_EXCLUDE."""

    def __init__(self, package: str, key: str) -> None:
        self._patterns = [pattern.lstrip("/") for pattern in shlex.split(record(package, key))]

    def __contains__(self, name: str | PurePath) -> bool:
        return any(fnmatchcase(str(name).lstrip("/"), pattern) for pattern in self._patterns)
