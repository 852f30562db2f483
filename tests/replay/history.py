"""Finds the bumps in the git history of an overlay, and says what the maintainer changed in each."""

import difflib
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

DAYS = 92
EBUILD = re.compile(r"([^/]+/([^/]+))/\2-(\d[^/]*)\.ebuild")
SUFFIXES = {"alpha": -4, "beta": -3, "pre": -2, "rc": -1, "p": 1}
# A pin is a commit, a digest in a URL, a crate, or a revision of a part of TeX Live.
PIN = r"COMMIT=|\b[0-9a-f]{40,}\b|^[\w-]+@\d|^[\w.-]+\.r\d+$"
REQUIREMENT = r"dev-python/|PYTHON_(SINGLE_)?USEDEP"


def git(*arguments: str, given: bytes = b"") -> bytes:
    command = ["git", "-C", os.environ["NVOVERLAY_HISTORY"], *arguments]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def folder(commit: str, package: str) -> dict[str, str]:
    """Returns the text of each file of the package."""
    listing = git("ls-tree", "-r", commit, f"{package}/").decode().splitlines()
    rest = git("cat-file", "--batch", given="".join(f"{line.split()[2]}\n" for line in listing).encode())
    files = {}
    for line in listing:
        header, rest = rest.split(b"\n", 1)
        size = int(header.split()[2])
        files[line.split("\t")[1].removeprefix(f"{package}/")] = rest[:size].decode(errors="replace")
        rest = rest[size + 1 :]
    return files


def release(version: str) -> str:
    return re.sub(r"-r\d+$", "", version)


def order(version: str) -> tuple[list[int], str, list[tuple[int, int]], int]:
    numbers, letter, suffixes, revision = re.findall(r"^([\d.]+)([a-z]?)([^-]*)(?:-r(\d+))?", version)[0]
    ranks = [(SUFFIXES[name], int(number or 0)) for name, number in re.findall(r"_([a-z]+)(\d*)", suffixes)]
    return [int(number) for number in numbers.split(".")], letter, [*ranks, (0, 0)], int(revision or 0)


def ebuilds(package: str, files: dict[str, str]) -> dict[str, str]:
    """Returns the text of each version that is not live."""
    found = ((EBUILD.fullmatch(f"{package}/{name}"), text) for name, text in files.items())
    return {match[3]: text for match, text in found if match and "9999" not in match[3]}


def comparable(ebuild: str) -> list[str]:
    return [line for line in ebuild.splitlines() if not re.match(r"# Copyright |\s*KEYWORDS=", line)]


def difference(old: list[str], new: list[str]) -> list[str]:
    return [line for line in list(difflib.unified_diff(old, new, n=0))[2:] if not line.startswith("@@")]


@dataclass
class Bump:
    commit: str
    package: str
    old: str
    new: str
    before: dict[str, str]
    after: dict[str, str]

    @property
    def texts(self) -> tuple[str, str]:
        return ebuilds(self.package, self.before)[self.old], ebuilds(self.package, self.after)[self.new]


def bumps() -> Iterator[Bump]:
    """Yields each bump in the last DAYS of history: a package got one ebuild, of a higher release than it had."""
    since = int(git("log", "-1", "--format=%ct")) - DAYS * 86400
    options = ["--no-merges", "--no-renames", "--diff-filter=A", "--name-only", "--reverse", "--format=%x00%H"]
    for entry in git("log", f"--since=@{since}", *options).decode().split("\0")[1:]:
        commit, *paths = entry.split()
        added: dict[str, list[str]] = {}
        for path in paths:
            if (match := EBUILD.fullmatch(path)) and "9999" not in match[3]:
                added.setdefault(match[1], []).append(match[3])
        for package, (new, *others) in added.items():
            before = {} if others else folder(f"{commit}^", package)
            old = max(ebuilds(package, before), key=order, default=None)
            if old and order(release(new)) > order(release(old)):
                yield Bump(commit, package, old, new, before, folder(commit, package))


def kind(bump: Bump) -> str:
    """Returns the most serious kind of change that the maintainer made."""
    old, new = (comparable(text) for text in bump.texts)
    if old == new:
        return "plain copy"
    changed = [line[1:] for line in difference(sorted(code(old)), sorted(code(new)))]
    if any(re.search(PIN, line) for line in changed):
        return "pin"
    if "PYTHON_COMPAT" in bump.texts[0] and any(re.search(REQUIREMENT, line) for line in changed):
        return "Python requirement"
    return "comments" if code(old) == code(new) else "other"


def code(lines: list[str]) -> list[str]:
    return [bare for line in lines if (bare := re.sub(r"(^|\s)#.*", "", line).strip())]
