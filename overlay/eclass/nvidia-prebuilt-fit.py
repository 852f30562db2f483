"""Decides whether a machine's GPUs and driver can run a build of a package.

No other code makes that decision on a user's machine. nvidia-prebuilt.eclass runs a copy of this file, so the file
must not import any other part of nvidia-stack.
"""

import argparse
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# The Jetsons up to Orin have builds of their own. Later Jetsons use the builds for arm64 servers.
JETSON_GPUS = {53, 62, 72, 87}


@dataclass(frozen=True)
class Machine:
    gpus: list[int]
    driver: str | None

    @property
    def is_jetson(self) -> bool:
        return not JETSON_GPUS.isdisjoint(self.gpus)

    def compare_driver(self, limit: str | None) -> int:
        """Returns 0 where the limit does not apply, as on a Jetson, whose driver has its own version numbers."""
        return compare(self.driver, limit) if self.driver and limit and not self.is_jetson else 0

    def __str__(self) -> str:
        gpus = " and ".join(f"sm_{gpu}" for gpu in self.gpus)
        return f"{gpus} on a Jetson" if self.is_jetson else f"{gpus} with driver {self.driver}"


@dataclass(frozen=True)
class Limits:
    """The GPUs and the drivers that one build of a package can run on."""

    # A GPU must be in one of these ranges. A range is written like 86, 80-89, 90- or -79.
    gpus: list[str]
    min_driver: str | None = None
    max_driver: str | None = None
    # The oldest driver that can load a toolkit's PTX. The toolkit's machine code also runs on older drivers.
    ptx_driver: str | None = None

    def obstacle(self, machine: Machine) -> str | None:
        """Returns why the build cannot run, as words to put after the package's name. Returns None if it can run."""
        for gpu in machine.gpus:
            if not any(is_in_range(gpu, text) for text in self.gpus):
                return f"does not support sm_{gpu}"
        if machine.compare_driver(self.min_driver) < 0:
            return f"needs driver {self.min_driver} or newer, not {machine.driver}"
        if machine.compare_driver(self.max_driver) > 0:
            return f"needs driver {self.max_driver} or older, not {machine.driver}"
        return None

    def loads_ptx(self, machine: Machine) -> bool:
        return machine.compare_driver(self.ptx_driver) >= 0


def numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def compare(left: str, right: str) -> int:
    """Compares only the parts that both versions have, so that 580 stands for any 580.x."""
    return next((a - b for a, b in zip(numbers(left), numbers(right), strict=False) if a != b), 0)


def is_in_range(gpu: int, text: str) -> bool:
    first, dash, last = text.partition("-")
    return int(first or gpu) <= gpu <= int(last or gpu) if dash else gpu == int(text)


def loaded_driver() -> str | None:
    """Returns the version of the kernel module, which decides what can run until the next reboot."""
    try:
        return Path("/sys/module/nvidia/version").read_text().strip()
    except OSError:
        return None


def this_machine() -> Machine:
    """Returns what nvidia-smi reports. The list of GPUs is empty if nvidia-smi is missing or fails."""
    query = ["nvidia-smi", "--query-gpu=index,uuid,compute_cap,driver_version,name", "--format=csv,noheader"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, timeout=30, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        listing = ""
    rows = re.findall(r"(?m)^\d+, [^,]*, (\d+)\.(\d), ([\d.]*)", listing)
    gpus = sorted({int(major + minor) for major, minor, _ in rows})
    return Machine(gpus, rows[0][2] if rows and rows[0][2] else loaded_driver())


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints why this machine cannot run a package, if it cannot.")
    for option in ("--gpus", "--min-driver", "--max-driver"):
        parser.add_argument(option, type=str.split, default=[])
    given = parser.parse_args()
    limits = Limits(
        given.gpus or ["-"],
        max(given.min_driver, key=numbers, default=None),
        min(given.max_driver, key=numbers, default=None),
    )
    print(limits.obstacle(this_machine()) or "")


if __name__ == "__main__":
    main()
