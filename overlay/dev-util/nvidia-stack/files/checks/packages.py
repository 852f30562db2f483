"""Reads Portage's records of installed packages, and builds the commands that change those packages."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from shlex import quote

from .host import read

RECORDS = Path("/var/db/pkg")


@dataclass(frozen=True)
class Package:
    folder: Path

    @property
    def name(self) -> str:
        return re.sub(r"-\d[^-]*(-r\d+)?$", "", str(self.folder.relative_to(RECORDS)))

    @property
    def has_cuda_flag(self) -> bool:
        return "cuda" in [it.lstrip("+-") for it in read(self.folder / "IUSE").split()]

    @property
    def has_cuda_off(self) -> bool:
        return self.has_cuda_flag and "cuda" not in read(self.folder / "USE").split()

    @property
    def emerge(self) -> str:
        slot = read(self.folder / "SLOT").partition("/")[0]
        return f"emerge --oneshot --usepkg=n {quote(self.name if slot in ('', '0') else f'{self.name}:{slot}')}"


@cache
def elf_files() -> list[tuple[str, Package]]:
    """Lists each installed ELF file with its package.
    The list comes from the NEEDED.ELF.2 files, because reading all the CONTENTS files would take seconds.
    """
    records = RECORDS.glob("*/[!-]*/NEEDED.ELF.2")
    return [(path, Package(it.parent)) for it in records for path in re.findall(r"(?m)^[^;]*;([^;]*);", read(it))]


def owner(path: Path) -> Package | None:
    real = os.path.realpath(path)
    end = f"/{os.path.basename(real)}"
    return next((package for it, package in elf_files() if it.endswith(end) and os.path.realpath(it) == real), None)


def add_to_make_conf(line: str) -> str:
    path = "/etc/portage/make.conf"
    return f"echo {quote(line)} >> {path}{'/zz-cuda' if os.path.isdir(path) else ''}"
