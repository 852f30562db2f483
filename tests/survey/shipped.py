"""The versions that the overlay ships, from its ebuilds and their locks."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

OVERLAY = Path("/var/db/repos/nvidia-stack")
# This repository has substitute ebuilds for builds that take hours.
PREBUILT = Path("/var/db/repos/prebuilt")
SPECS = Path("/source/specs")
TOOLKIT = "dev-util/nvidia-cuda-toolkit"
SLOTS = "dev-util/cuda"
FOR_OUR_PYTHON = re.compile(r"-cp313-cp313-|-abi3-|-none-")


@dataclass(frozen=True)
class Distfile:
    name: str
    component: str | None
    cuda: int | None


@dataclass(frozen=True)
class Release:
    package: str
    version: str
    arch: str
    flags: tuple[str, ...]
    files: tuple[Distfile, ...]
    repository: Path = OVERLAY

    def __str__(self) -> str:
        return f"{self.package}-{self.version}" + ("" if self.arch == "amd64" else f" on {self.arch}")

    @property
    def atom(self) -> str:
        return f"~{self.package}-{self.version}::{self.repository.name}"

    @property
    def is_wheel(self) -> bool:
        return any(file.name.endswith(".whl") for file in self.files)

    @property
    def is_toolkit(self) -> bool:
        return self.package in (TOOLKIT, SLOTS)

    @property
    def numbers(self) -> list[int]:
        return [int(number) for number in self.version.split(".")]

    @property
    def majors(self) -> list[int]:
        """Returns the CUDA major version of a toolkit, or the CUDA major versions that a library has builds for."""
        if self.is_toolkit:
            return self.numbers[:1]
        return [int(flag.removeprefix("cuda")) for flag in self.flags if re.fullmatch(r"cuda\d+", flag)]

    @property
    def prefix(self) -> str:
        return "/opt/cuda-{}.{}".format(*self.numbers) if self.package == SLOTS else "/opt/cuda"


def flags(package: str, version: str) -> tuple[str, ...]:
    ebuild = next((OVERLAY / package).glob(f"*-{version}[-.]*"))
    line = re.search(r'^IUSE="(.*)"', ebuild.read_text(), re.MULTILINE)
    return tuple(line[1].replace("+", "").split() if line else [])


def distfiles(files: list[dict[str, object]], arch: str) -> tuple[Distfile, ...]:
    found = []
    for file in files:
        role = file.get("role", {})
        assert isinstance(role, dict)
        name = str(file["name"])
        if role.get("platform", arch) == arch and (not name.endswith(".whl") or FOR_OUR_PYTHON.search(name)):
            found.append(Distfile(name, role.get("component"), role.get("cuda")))
    return tuple(found)


def releases(arch: str) -> list[Release]:
    found = []
    for spec in sorted(SPECS.glob("*/*/package.yaml")):
        package = str(spec.parent.relative_to(SPECS))
        lock = SPECS / (SLOTS if package == TOOLKIT else package) / "lock.json"
        for release in json.loads(lock.read_text())["releases"]:
            version, files = release["version"], distfiles(release.get("files", []), arch)
            found.append(Release(package, version, arch, flags(package, version), files))
    return found
