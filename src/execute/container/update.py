"""update.py EVENTS TOUCHED...: updates the installed packages to the pinned ones, as a user would.

TOUCHED are the packages that Portage may merge, each as `category/name-version`. The first pinned package is the new
version, and the others are its consumers.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from emerge import call, package_name, pinned_packages
from installed import Exclusions, all_packages, elf_files, record

EMERGE = ["emerge", "--ignore-default-opts", "--verbose", "--color=n", "--nospinner", "--quiet-build=n"]
UPDATE = ["--update", "--deep", "--newuse", "--autounmask=n"]
MISSING = re.compile(r"undefined symbol: ([^\s,]+)|(\S+) => not found|version `(\S+)' not found")


class Consumer:
    """An installed package, with the names that the dynamic loader could not find for it before the update."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._counter = record(package, "COUNTER")
        self._known = self._missing()

    def _missing(self) -> dict[str, str]:
        """Returns each symbol, library or symbol version that cannot be found, with a file that needs it."""
        excluded = Exclusions(self._package, "REQUIRES_EXCLUDE")
        found: dict[str, str] = {}
        for file in elf_files(self._package):
            if file.path not in excluded:
                answer = call("ldd", "-r", str(file.path), LC_ALL="C")
                found |= {"".join(names): str(file.path) for names in MISSING.findall(answer.stdout + answer.stderr)}
        return found

    def damage(self) -> Iterator[str]:
        # Portage gives a package a new counter each time that it merges it.
        if record(self._package, "COUNTER") != self._counter:
            return
        if lost := sorted(item for item in self._missing().items() if item[0] not in self._known):
            name, file = lost[0]
            more = f" (and {len(lost) - 1} more)" if len(lost) > 1 else ""
            yield f"Portage did not rebuild {self._package}, and its {file} no longer finds {name}{more}"


def report(events: Path, **event: str) -> None:
    with events.open("a") as file:
        print(json.dumps(event), file=file)


def main(events: Path, touched: set[str]) -> int:
    pinned = pinned_packages()
    new, _, repository = pinned[0]["atom"].removeprefix("=").partition("::")
    installed = all_packages()
    consumers = [Consumer(it) for it in installed if package_name(it) in touched - {package_name(new)}]
    # The image may be older than ::gentoo, but a user's machine would be up to date. So the packages that the change
    # does not affect are excluded from the update.
    untouched = " ".join(sorted(set(map(package_name, installed)) - touched))
    world = [f"{package_name(it['cpv'])}::{it['atom'].rpartition(':')[2]}" for it in pinned]

    if subprocess.run([*EMERGE, *UPDATE, f"--exclude={untouched}", *world], check=False).returncode != 0:
        # If no ebuild has begun, Portage has found no way to update.
        if '"began"' not in events.read_text(errors="replace"):
            report(events, event="unresolved")
        return 1

    faults = [fault for consumer in consumers for fault in consumer.damage()]
    if new not in all_packages():
        faults.append(f"Portage passed over {new}, and kept the earlier version")
    for fault in faults:
        print(f"error: {fault}")
        report(events, event="began", phase="update", package=new, repository=repository, merge_type="source")
        report(events, event="died", package=new, repository=repository, message=fault)
    if faults:
        return 1
    # If a package has moved, Portage only renames it, so no hook reports that the new version is installed.
    report(events, event="merged", package=new, repository=repository)
    return 0


sys.exit(main(Path(sys.argv[1]), set(map(package_name, sys.argv[2:]))))
