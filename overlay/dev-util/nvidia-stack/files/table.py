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
# The overlay that this program runs from. The value is None when the installed copy of the program runs.
OWN_OVERLAY = next((folder for folder in Path(__file__).resolve().parents if (folder / TABLE).is_file()), None)


@dataclass(frozen=True, eq=False)
class Build:
    """One version of a package, for one CUDA major version."""

    package: str
    version: str
    cuda: int
    # Each platform is amd64, arm64 or jetson.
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
    # The builds of a package are next to each other in the list, and the oldest version comes first.
    builds: list[Build]

    @cached_property
    def name(self) -> str:
        return (self.overlay / "profiles/repo_name").read_text().strip()

    @cached_property
    def packages(self) -> list[str]:
        """Lists the packages that `choose` pins: the default toolkit, then the libraries. Slots are not pinned."""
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
    """Reads the table of the overlay that this program runs from.
    The installed program runs from no overlay, so it searches Portage's repositories for a table.
    """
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
    """Returns a command line of this program that the user can type, whether or not the program is installed."""
    start = ["python3", str(OWN_OVERLAY / STARTER)] if OWN_OVERLAY and not shutil.which(PROGRAM) else [PROGRAM]
    return shlex.join([*start, *arguments])
