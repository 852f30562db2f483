"""inventory.py CPV FOLDER: collects the facts about a package that was just merged, and prints notes about it.

The Rust module inventory/ reads the result. The script writes FOLDER/records.json. Below FOLDER/files it puts a copy of
each file that nvoverlay reads itself.
"""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import linking
from installed import Exclusions, elf_files, files_of, record, run_time_dependencies

BUILDS = Path("/var/tmp/portage")
# The pattern matches names such as LICENSE, COPYING.LESSER and License-MIT.txt, but not license_check.py.
LICENCE_NAME = r"(?i:licen[cs]e|copying)([-._][A-Z0-9][\w.+-]*)?(\.(txt|md|rst))?"
# A licence file is at the top of the sources, at the top of the build for a CUDA major version, or in a folder of
# licences.
LICENCE = re.compile(rf"[^/]+/(\d+/)?{LICENCE_NAME}|([^/]+/)?(?i:licen[cs]es)/[^/]+")
UNUSED_OPTIONS = re.compile(r"Manually-specified variables were not used by the project:\n\n((?: {4}\S+\n)+)")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
DISTRIBUTION = re.compile(r"-packages/([^/]+)\.(?:dist|egg)-info(?:/|$)")


def licences(work: Path) -> list[str]:
    paths = (path for depth in ("*/*", "*/*/*") for path in work.glob(depth))
    found = (path for path in paths if LICENCE.fullmatch(str(path.relative_to(work))) and path.is_file())
    return sorted({path.read_text(errors="replace") for path in found})


def distributions(packages: set[str]) -> list[str]:
    paths = (str(file) for package in packages for file in files_of(package))
    return sorted({found[1] for path in paths if (found := DISTRIBUTION.search(path))})


def files_to_read(package: str, files: list[Path]) -> Iterator[Path]:
    """Yields the files to copy, but not stubs, private libraries, or the builds for other CUDA major versions."""
    excluded = [Exclusions(package, key) for key in ("PROVIDES_EXCLUDE", "REQUIRES_EXCLUDE")]
    yield from (Path(file.path) for file in elf_files(package) if all(file.path not in it for it in excluded))
    yield from (file for file in files if file.match("*-packages/*.dist-info/METADATA"))


def main(package: str, folder: Path) -> None:
    files = files_of(package)
    dependencies = run_time_dependencies(package)
    missing = linking.unprovided(package, dependencies)
    log = COLOUR.sub("", (BUILDS / package / "temp/build.log").read_text(errors="replace"))
    records = {
        "slot": record(package, "SLOT").strip(),
        "license": record(package, "LICENSE").strip(),
        "licences": licences(BUILDS / package / "work"),
        # Two packages may reach one folder through different links.
        "files": [str(file.parent.resolve() / file.name) for file in files],
        "size": int(record(package, "SIZE") or 0),
        "unprovided": [library.soname for library in missing or {}],
        "distributions": distributions(dependencies | {package}),
        "unused_options": " ".join(UNUSED_OPTIONS.findall(log)).split(),
        "qa_notices": re.findall(r"^ \* QA Notice: (.*)", log, re.MULTILINE),
    }
    text = json.dumps(records, ensure_ascii=False)
    (folder / "records.json").write_text(text, encoding="utf-8", errors="replace")
    for file in filter(Path.is_file, files_to_read(package, files)):
        copy = folder / "files" / file.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    for note in linking.notes(missing):
        print(note)


main(sys.argv[1], Path(sys.argv[2]))
