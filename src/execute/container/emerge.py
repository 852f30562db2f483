"""Asks Portage through its commands, because the Python that runs this script may not have Portage's modules."""

import json
import os
import re
import subprocess
from collections.abc import Container, Iterator
from pathlib import Path
from typing import TypedDict

DEPENDENCY_KEYS = ["BDEPEND", "DEPEND", "RDEPEND", "IDEPEND", "PDEPEND"]
OPTIONS = ["--ignore-default-opts", "--oneshot", "--verbose", "--color=n", "--nospinner"]
AUTOUNMASK = ["--autounmask=y", "--autounmask-keep-masks=y", "--autounmask-license=n"]
VERSION = r"-\d+(\.\d+)*[a-z]?(_[a-z]+\d*)*(-r\d+)?"


class Pinned(TypedDict):
    """A package of the overlay whose version and flags the plan has chosen."""

    cpv: str
    atom: str
    flags_on: list[str]


def pinned_packages() -> list[Pinned]:
    packages: list[Pinned] = json.loads(Path("/run/nvoverlay/job/pinned.json").read_text())
    return packages


def call(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = os.environ | variables
    return subprocess.run(command, env=environment, check=False, capture_output=True, text=True, errors="replace")


def emerge(*arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    return call("emerge", *OPTIONS, *AUTOUNMASK, *arguments, **variables)


def pretend(atoms: list[str], **variables: str) -> subprocess.CompletedProcess[str]:
    if (answer := emerge("--pretend", *atoms, **variables)).returncode == 0:
        return answer
    # --pretend fails if a flag or a keyword must change, although a real emerge would change it and continue. So those
    # changes are written first.
    emerge("--autounmask-only", "--autounmask-write", *atoms, CONFIG_PROTECT="-*", **variables)
    return emerge("--pretend", *atoms, **variables)


def package_name(atom: str) -> str:
    return re.sub(rf"({VERSION})?\*?(:.*)?$", "", atom.lstrip("<>=~"))


def words_that_apply(text: str, flags_on: Container[str], *, with_choices: bool) -> Iterator[str]:
    """Yields the words of a dependency string or SRC_URI, except those in groups that these flags turn off."""
    applies = [True]
    next_group_applies = True
    for word in text.split():
        if word == "(":
            applies.append(applies[-1] and next_group_applies)
            next_group_applies = True
        elif word == ")":
            applies.pop()
        elif word == "||":
            next_group_applies = with_choices
        elif re.fullmatch(r"!?[\w+@-]+\?", word):
            next_group_applies = (word.strip("!?") in flags_on) != word.startswith("!")
        elif applies[-1]:
            yield word


def atoms_in(text: str, flags_on: Container[str], *, with_choices: bool) -> Iterator[str]:
    """Yields the atoms of a dependency string, without USE dependencies or slot operators. Blockers are left out."""
    for word in words_that_apply(text, flags_on, with_choices=with_choices):
        if not word.startswith("!"):
            yield re.sub(r"(:[=*]|=)?(\[.*)?$", "", word)
