"""describe.py OUTPUT ATOM...: writes Portage's metadata of each atom's ebuild, as spec/described.rs reads it."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emerge import DEPENDENCY_KEYS, call

KEYS = ["SLOT", "KEYWORDS", "IUSE", "REQUIRED_USE", "RESTRICT", "DEFINED_PHASES", *DEPENDENCY_KEYS]


def variable(name: str) -> list[str]:
    return call("portageq", "envvar", name).stdout.split()


class Profile:
    def __init__(self) -> None:
        self.arch = "".join(variable("ARCH"))
        self._flags_on = set(variable("USE"))
        self._expanded = tuple(f"{name.lower()}_" for name in variable("USE_EXPAND"))

    def flags(self, iuse: str) -> dict[str, bool]:
        """Each with its default here. Those of PYTHON_TARGETS and its like are left to the profile."""
        defaults: dict[str, bool] = {}
        for word in iuse.split():
            name = word.lstrip("+-")
            if not name.startswith(self._expanded):
                defaults[name] = defaults.get(name, False) or word.startswith("+") or name in self._flags_on
        return defaults


def describe(atom: str, profile: Profile) -> dict[str, object]:
    """One that names a version is taken even if it is masked."""
    unqualified, _, repository = atom.partition("::")
    if unqualified.startswith("=") and not unqualified.endswith("*"):
        cpv = unqualified[1:]
    else:
        accepted = {"ACCEPT_KEYWORDS": f"~{profile.arch}", "ACCEPT_LICENSE": "*"}
        cpv = call("portageq", "best_visible", "/", "ebuild", atom, **accepted).stdout.strip()
    if not cpv:
        return {"unreadable": f"no version is both unmasked and keyworded for {profile.arch}"}
    answer = call("portageq", "metadata", "/", "ebuild", f"{cpv}::{repository}", *KEYS)
    if answer.returncode != 0:
        return {"unreadable": " ".join(answer.stderr.partition("Call stack")[0].replace(" * ", " ").split())}
    values = dict(zip(map(str.lower, KEYS), answer.stdout.splitlines(), strict=True))
    return {"read": values | {"cpv": cpv, "flags": profile.flags(values["iuse"])}}


def main(output: Path, atoms: list[str]) -> None:
    profile = Profile()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        output.write_text(json.dumps(list(pool.map(lambda atom: describe(atom, profile), atoms))))


main(Path(sys.argv[1]), sys.argv[2:])
