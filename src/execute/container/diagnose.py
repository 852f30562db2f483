"""Finds out why Portage stopped before any ebuild began, and prints the answer as an event.

The script tries the parts of the emerge one at a time. The arguments are either `resolve`, or `fetch` followed by the
atom whose distfiles Portage could not get.
"""

import json
import re
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator

from emerge import DEPENDENCY_KEYS, Pinned, atoms_in, call, emerge, package_name, pinned_packages, pretend

# A server has this many seconds to answer.
PATIENCE = 30
# With these arguments, Portage resolves as it would on a machine that is up to date with ::gentoo.
UPDATE_EVERYTHING = ["--update", "--deep", "--newuse", "@world"]


def resolves_with_any_licence(atoms: list[str]) -> bool:
    return pretend(atoms, ACCEPT_LICENSE="*").returncode == 0


def can_install(atoms: list[str]) -> bool:
    return resolves_with_any_licence(["--noreplace", *atoms])


def required_atoms(package: Pinned) -> Iterator[str]:
    dependencies = call("portageq", "metadata", "/", "ebuild", package["cpv"], *DEPENDENCY_KEYS).stdout
    return atoms_in(dependencies, package["flags_on"], with_choices=False)


def is_only_in_gentoo(atom: str) -> bool:
    found = call("portageq", "pquery", "--no-filters", atom).stdout
    return bool(found) and found == call("portageq", "pquery", "--no-filters", "--repo=gentoo", atom).stdout


def why_unresolved(pinned: list[Pinned]) -> dict[str, str]:
    if not call("portageq", "envvar", "ARCH").stdout.strip():
        return {"event": "fault", "message": "the image's profile is not in ::gentoo. Use a newer image."}
    atoms = [package["atom"] for package in pinned]
    if pretend(atoms).returncode == 0:
        return {"event": "fault", "message": "Portage resolves the package, but its answer could not be read"}
    if resolves_with_any_licence(atoms):
        return {"event": "unlicensed"}
    if resolves_with_any_licence([*UPDATE_EVERYTHING, *atoms]):
        return {"event": "outdated"}
    required = dict.fromkeys(atom for package in pinned for atom in required_atoms(package))
    theirs = [atom for atom in required if is_only_in_gentoo(atom)]
    for atom in theirs:
        if not can_install([atom]):
            return {"event": "uninstallable", "atom": atom}
    # If other versions of these dependencies can be installed together, the package's own version bounds cause the
    # conflict.
    if len(theirs) > 1 and not can_install(theirs) and not can_install([package_name(atom) for atom in theirs]):
        return {"event": "conflict"}
    return {"event": "unresolved"}


def answer(url: str) -> str:
    try:
        urllib.request.urlopen(url, timeout=PATIENCE).close()
    except urllib.error.HTTPError as error:
        return "missing" if error.code in (404, 410) else "unreachable"
    except OSError:
        return "unreachable"
    return "served"


def why_unfetched(atom: str) -> dict[str, str] | None:
    """Asks upstream's servers for each distfile of a package, and returns the worst answer as an event."""
    listing = emerge("--pretend", "--quiet", "--fetchonly", "--nodeps", atom, GENTOO_MIRRORS="").stdout
    url_by_answer = {}
    for line in listing.splitlines():
        # Each line lists the URLs of one file. One working URL is enough.
        answers = {answer(url): url for url in line.split() if re.match(r"(https?|ftp)://", url)}
        for best in ("served", "unreachable", "missing"):
            if best in answers:
                url_by_answer[best] = answers[best]
                break
    cpv, _, repository = atom.removeprefix("=").partition("::")
    for worst in ("unreachable", "missing", "served"):
        if url := url_by_answer.get(worst):
            return {"event": "unfetched", "package": cpv, "repository": repository, "answer": worst, "url": url}
    return None


if event := why_unfetched(sys.argv[2]) if sys.argv[1] == "fetch" else why_unresolved(pinned_packages()):
    print(json.dumps(event))
