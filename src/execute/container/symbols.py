"""Prints a line for each package that an update has left installed, and whose files the dynamic loader now refuses.

`symbols.py FILE before NEW PACKAGE...` notes in FILE what the installed versions of these packages lack already. It
leaves out NEW, whose earlier version is about to go. `symbols.py FILE after` prints what has gone missing since.
"""

import json
import re
import sys
from pathlib import Path

from emerge import call, package_name
from installed import Exclusions, all_packages, elf_files, record

MISSING = re.compile(r"undefined symbol: ([^\s,]+)|(\S+) => not found|version `(\S+)' not found")


def missing(package: str) -> dict[str, str]:
    """Gives each symbol, library or symbol version that the loader cannot find, with a file that needs it."""
    excluded = Exclusions(package, "REQUIRES_EXCLUDE")
    found = {}
    for file in elf_files(package):
        if file.path not in excluded:
            answer = call("ldd", "-r", str(file.path), LC_ALL="C")
            found |= {"".join(names): str(file.path) for names in MISSING.findall(answer.stdout + answer.stderr)}
    return found


def before(notes: Path, new: str, packages: list[str]) -> None:
    names = set(map(package_name, packages)) - {package_name(new)}
    installed = [package for package in all_packages() if package_name(package) in names]
    notes.write_text(json.dumps({it: [record(it, "COUNTER"), list(missing(it))] for it in installed}))


def after(notes: Path) -> None:
    for package, (counter, known) in json.loads(notes.read_text()).items():
        # Portage gives a package a new counter each time that it merges it.
        if record(package, "COUNTER") == counter:
            if lost := sorted(item for item in missing(package).items() if item[0] not in known):
                name, file = lost[0]
                more = f" (and {len(lost) - 1} more)" if len(lost) > 1 else ""
                print(f"Portage did not rebuild {package}, and its {file} no longer finds {name}{more}")


if sys.argv[2] == "before":
    before(Path(sys.argv[1]), sys.argv[3], sys.argv[4:])
else:
    after(Path(sys.argv[1]))
