"""Finds out why an emerge stopped before any ebuild began, by trying its parts one at a time. Prints events.

Its arguments are the step, and the JSON file of the overlay's pinned packages.
"""

import json
import os
import re
import subprocess
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

DEPENDENCY_KEYS = ["BDEPEND", "DEPEND", "RDEPEND", "IDEPEND", "PDEPEND"]
# In seconds.
PATIENCE = 30


class Pinned(TypedDict):
    cpv: str
    atom: str
    flags_on: list[str]


def call(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = os.environ | variables
    return subprocess.run(command, env=environment, check=False, capture_output=True, text=True, errors="replace")


def emerge(*arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    return call("emerge", *os.environ["NVOVERLAY_EMERGE_OPTIONS"].split(), *arguments, **variables)


def resolves(atoms: list[str], **variables: str) -> bool:
    # --pretend fails on a flag or keyword that a real emerge would set and go on, so those are written first.
    emerge("--autounmask-only", "--autounmask-write", *atoms, CONFIG_PROTECT="-*", **variables)
    return emerge("--pretend", *atoms, **variables).returncode == 0


def required_atoms(package: Pinned) -> Iterator[str]:
    """Those that it cannot do without, each with no USE dependency or slot operator."""
    applies = [True]
    next_group_applies = True
    for word in call("portageq", "metadata", "/", "ebuild", package["cpv"], *DEPENDENCY_KEYS).stdout.split():
        if word == "(":
            applies.append(applies[-1] and next_group_applies)
            next_group_applies = True
        elif word == ")":
            applies.pop()
        elif word == "||":
            next_group_applies = False
        elif word.endswith("?"):
            next_group_applies = (word.strip("!?") in package["flags_on"]) != word.startswith("!")
        elif applies[-1] and not word.startswith("!"):
            yield re.sub(r"(:[=*]|=)?(\[.*)?$", "", word)


def is_only_in_gentoo(atom: str) -> bool:
    found = call("portageq", "pquery", "--no-filters", atom).stdout
    return bool(found) and found == call("portageq", "pquery", "--no-filters", "--repo=gentoo", atom).stdout


def why_unresolved(pinned: list[Pinned]) -> dict[str, str]:
    if resolves([package["atom"] for package in pinned], ACCEPT_LICENSE="*"):
        return {"event": "unlicensed"}
    for atom in dict.fromkeys(atom for package in pinned for atom in required_atoms(package)):
        if is_only_in_gentoo(atom) and not resolves(["--noreplace", atom], ACCEPT_LICENSE="*"):
            return {"event": "uninstallable", "atom": atom}
    return {"event": "unresolved"}


def answer(url: str) -> str:
    try:
        urllib.request.urlopen(url, timeout=PATIENCE).close()
    except urllib.error.HTTPError as error:
        return "missing" if error.code in (404, 410) else "unreachable"
    except OSError:
        return "unreachable"
    return "served"


def ask_for_distfiles(atom: str) -> dict[str, str] | None:
    """The worst that upstream's servers answer for any of a package's distfiles."""
    listing = emerge("--pretend", "--quiet", "--fetchonly", "--nodeps", atom, GENTOO_MIRRORS="").stdout
    url_by_answer = {}
    for line in listing.splitlines():
        # A line has the URLs of one file, and any of them will do.
        answers = {answer(url): url for url in line.split() if re.match(r"(https?|ftp)://", url)}
        for best in ("served", "unreachable", "missing"):
            if best in answers:
                url_by_answer[best] = answers[best]
                break
    for worst in ("unreachable", "missing", "served"):
        if worst in url_by_answer:
            return {"answer": worst, "url": url_by_answer[worst]}
    return None


def why_unfetched(atoms: list[str]) -> dict[str, str] | None:
    listing = emerge("--pretend", *atoms).stdout
    for cpv, repository in re.findall(r"^\[ebuild[^]]*\] ([^:\s]+)\S*::(\S+)", listing, re.MULTILINE):
        atom = f"={cpv}::{repository}"
        if emerge("--fetchonly", "--nodeps", atom).returncode != 0 and (found := ask_for_distfiles(atom)):
            return {"event": "unfetched", "package": cpv, "repository": repository} | found
    return None


def diagnose(step: str, pinned: list[Pinned]) -> dict[str, str] | None:
    if not call("portageq", "envvar", "ARCH").stdout.strip():
        return {"event": "fault", "message": "the image's profile is not in the ::gentoo tree. Use a newer image."}
    atoms = [package["atom"] for package in pinned]
    if not resolves(atoms):
        return why_unresolved(pinned)
    return why_unfetched(atoms) if step == "fetch" else None


if event := diagnose(sys.argv[1], json.loads(Path(sys.argv[2]).read_text())):
    print(json.dumps(event))
