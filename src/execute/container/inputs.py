"""Collects the parts of the repositories that an answer from Portage depends on, for cache/inputs.rs to read."""

import os
import re
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from emerge import package_name

# Only the mounted repositories are tracked. Any other repository is part of the container image, whose id covers it.
MOUNTED = [Path(folder).resolve() for folder in ("/run/nvoverlay/overlay", "/var/db/repos/gentoo")]
# The pattern matches the command `inherit`, but not the same word in a message.
INHERIT = re.compile(r"(?m)^(?:[^#\n]*?(?:[;&|(){]|\b(?:then|else|do)\b))?[ \t]*inherit[ \t]+([^#;&|\n]*)")
NOT_CATEGORIES = ("eclass", "licenses", "metadata", "profiles")


def relative(paths: Iterable[Path]) -> set[Path]:
    """Returns the paths that are in a mounted repository, each relative to the top of its repository."""
    return {path.relative_to(root) for path in paths for root in MOUNTED if path.is_relative_to(root)}


def in_repositories(path: str | Path) -> list[Path]:
    return [root / path for root in MOUNTED if (root / path).exists()]


def ebuild_path(cpv: str) -> Path:
    return Path(package_name(cpv), f"{cpv.partition('/')[2]}.ebuild")


def eclass_path(name: str) -> Path:
    return Path("eclass", f"{name}.eclass")


@cache
def inherited_directly(script: Path) -> set[Path]:
    found = set()
    for file in in_repositories(script):
        for words in INHERIT.findall(file.read_text(errors="replace").replace("\\\n", " ")):
            names = re.findall(r"[\w.+-]+", words)
            if "$" in words:
                names += [file.stem for folder in in_repositories("eclass") for file in folder.glob("*.eclass")]
                found.add(Path("eclass"))
            found |= set(map(eclass_path, names))
    return found


def named_eclasses(ebuild: Path) -> set[Path]:
    """Finds an ebuild's eclasses in its text, because Portage lists none for an ebuild that it cannot source."""
    found: set[Path] = set()
    pending = [ebuild]
    while pending:
        more = inherited_directly(pending.pop()) - found
        found |= more
        pending += [path for path in more if path.suffix]
    return found


def absent_packages(dependencies: Iterable[str]) -> set[Path]:
    """Finds the dependencies that no repository has. Portage opens no file for them, so the log lacks them."""
    atoms = {atom for text in dependencies for atom in re.findall(r"\w[\w+.-]*/[\w+.-]+", text)}
    return {Path(name) for name in set(map(package_name, atoms)) if not in_repositories(name)}


def with_other_names(packages: set[str]) -> set[str]:
    """Adds every name that profiles/updates links to one of these packages, through any number of moves."""
    files = [file for folder in in_repositories("profiles/updates") for file in folder.iterdir() if file.is_file()]
    text = "\n".join(file.read_text(errors="replace") for file in files)
    moves = re.findall(r"(?m)^\s*move\s+(\S+)\s+(\S+)", text)
    while more := {name for move in moves if not packages.isdisjoint(move) for name in move} - packages:
        packages = packages | more
    return packages


class Watch:
    """A log of what a Portage command reads. The command must run with `variables` in its environment."""

    def __init__(self) -> None:
        descriptor, self._log = tempfile.mkstemp()
        os.fchmod(descriptor, 0o666)
        os.close(descriptor)
        python_path = [str(Path(__file__).with_name("watch")), os.environ.get("PYTHONPATH", "")]
        self.variables = {
            "PYTHONPATH": ":".join(filter(None, python_path)),
            "NVOVERLAY_READ_LOG": self._log,
            "NVOVERLAY_READ_ROOTS": ":".join(map(str, MOUNTED)),
        }

    def _logged(self) -> set[Path]:
        names = Path(self._log).read_bytes().split(b"\0")
        return {Path(os.path.normpath(os.fsdecode(name))) for name in names if name}

    def cache_entries(self) -> list[Path]:
        """Lists the entries of the repositories' own caches that the command has read."""
        return [path for path in self._logged() if "md5-cache" in path.parts and path.is_file()]

    def paths(self) -> set[Path]:
        """Returns the paths that the command has read.

        The set is empty if the command's Python ignores PYTHONPATH. The command's answer must then not be cached.
        """
        # Portage lists all eclasses and whole categories, and a new name there matters only if an ebuild asks for it.
        read = {path for path in relative(self._logged()) if len(path.parts) > 1 and path.parts[0] != "profiles"}
        # Each sync changes this file, and Portage reads it only to warn that the repository is old.
        read.discard(Path("metadata/timestamp.x"))
        return read.union(*(named_eclasses(path) for path in read if path.suffix == ".ebuild"))


def inputs(paths: set[Path], profiles: list[Path], *, with_package_lines: bool = True) -> dict[str, list[str]]:
    in_packages = [path for path in paths if len(path.parts) > 1 and path.parts[0] not in NOT_CATEGORIES]
    packages = {"/".join(path.parts[:2]) for path in in_packages}
    return {
        "paths": sorted(map(str, paths | {Path("metadata/layout.conf")})),
        "profiles": sorted(map(str, relative(profiles) | {Path("profiles")})),
        "packages": sorted(with_other_names(packages)) if with_package_lines else [],
    }
