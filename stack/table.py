"""Reads metadata/stack.json, in which the overlay lists what each of its versions needs."""

import json
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fit import Limits

PROGRAM = "nvidia-stack"
TABLE = "metadata/stack.json"
STARTER = "scripts/choose-stack.py"
# This is None once the program is installed.
OWN_OVERLAY = next((folder for folder in Path(__file__).resolve().parents if (folder / TABLE).is_file()), None)


@dataclass(frozen=True, eq=False)
class Build:
    """One version of a package, for one CUDA major."""

    package: str
    version: str
    cuda: int
    # Each is amd64, arm64 or jetson.
    platforms: list[str]
    limits: Limits

    @property
    def is_toolkit(self) -> bool:
        return bool(self.limits.ptx_driver)


@dataclass(frozen=True)
class Table:
    overlay: Path
    # The package that installs /opt/cuda.
    toolkit: str
    # The builds of each package are together, with the oldest version first.
    builds: list[Build]

    @cached_property
    def name(self) -> str:
        return (self.overlay / "profiles/repo_name").read_text().strip()

    @cached_property
    def packages(self) -> list[str]:
        """Lists what `choose` pins: the default toolkit, and then the libraries. Toolkits in slots are left free."""
        return [self.toolkit, *sorted({build.package for build in self.builds if not build.is_toolkit})]

    def builds_of(self, package: str) -> list[Build]:
        return [build for build in self.builds if build.package == package]


def read(overlay: Path) -> Table:
    table = json.loads((overlay / TABLE).read_text())
    builds = []
    for row in table["builds"]:
        limits = Limits(row["gpus"], row["min_driver"], row["max_driver"], row["ptx_driver"])
        builds.append(Build(row["package"], row["version"], row["cuda"], row["platforms"], limits))
    return Table(overlay, table["toolkit"], builds)


def find() -> Table | None:
    """Takes the overlay that this program runs from. An installed program asks Portage for its repositories."""
    overlay = OWN_OVERLAY
    if not overlay:
        try:
            settings = subprocess.check_output(["portageq", "repos_config", "/"], text=True, stderr=subprocess.DEVNULL)
        except (OSError, subprocess.CalledProcessError):
            return None
        places = (line.removeprefix("location = ") for line in settings.splitlines() if line.startswith("location = "))
        overlay = next((Path(it) for it in places if Path(it, TABLE).is_file()), None)
    return read(overlay) if overlay else None


def command(*arguments: str) -> str:
    """Spells a command of this program as the user can type it, whether the program is installed or not."""
    start = ["python3", str(OWN_OVERLAY / STARTER)] if OWN_OVERLAY and not shutil.which(PROGRAM) else [PROGRAM]
    return shlex.join([*start, *arguments])
