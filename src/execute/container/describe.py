"""describe.py OUTPUT ATOM...: writes Portage's metadata of each atom's ebuild, for execute/describe.rs to read."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emerge import DEPENDENCY_KEYS, call, package_name
from inputs import Watch, ebuild_path, eclass_path, inputs, named_eclasses
from metadata import MetadataCache, eclasses, fields
from profiles import Profile, lines_of

KEYS = ["SLOT", "KEYWORDS", "IUSE", "REQUIRED_USE", "RESTRICT", "DEFINED_PHASES", "SRC_URI", *DEPENDENCY_KEYS]
MIRRORS = Path("profiles/thirdpartymirrors")


def exact_version(atom: str) -> str | None:
    unqualified = atom.partition("::")[0]
    return unqualified[1:] if unqualified.startswith("=") and not unqualified.endswith("*") else None


def unreadable(why: str) -> dict[str, object]:
    return {"description": {"unreadable": " ".join(why.replace(" * ", " ").split())}}


class Describer:
    def __init__(self, atoms: list[str]) -> None:
        self._profile = Profile()
        self._flags_on = set(self._profile.words("USE"))
        self._expanded = tuple(f"{name.lower()}_" for name in self._profile.words("USE_EXPAND"))
        self._caches = {name: MetadataCache(name, self._profile) for name in self._profile.locations}
        earlier: dict[str, str] = json.loads(Path("/run/nvoverlay/job/entries.json").read_text())
        for name, cache in self._caches.items():
            for atom, entry in earlier.items():
                if atom.endswith(f"::{name}") and (cpv := exact_version(atom)):
                    cache.offer(cpv, entry)
            cache.fill([cpv for atom in atoms if atom.endswith(f"::{name}") and (cpv := exact_version(atom))])

    def answer(self, atom: str) -> dict[str, object]:
        """Describes the ebuild that matches the atom. An exact version is described even if it is masked."""
        repository = atom.partition("::")[2]
        if cpv := exact_version(atom):
            answer, paths = self._read(cpv, repository)
            return answer | {"inputs": inputs(paths, self._profile.folders, with_package_lines=False)}

        arch = self._profile.variables["ARCH"]
        watch = Watch()
        accepted = {"ACCEPT_KEYWORDS": f"~{arch}", "ACCEPT_LICENSE": "*"}
        best = call("portageq", "best_visible", "/", "ebuild", atom, **accepted, **watch.variables)
        if cpv := best.stdout.strip():
            answer, paths = self._read(cpv, repository)
        else:
            answer, paths = unreadable(f"no version is both unmasked and keyworded for {arch}"), set()
        read = watch.paths()
        paths.add(Path(package_name(atom.partition("[")[0])))
        return answer | {"inputs": inputs(read | paths, self._profile.folders) if read else None}

    def _read(self, cpv: str, repository: str) -> tuple[dict[str, object], set[Path]]:
        """Returns the description of one ebuild, and the files that the description depends on."""
        cache = self._caches.get(repository)
        paths = {ebuild_path(cpv), Path("metadata/md5-cache", cpv)}
        if entry := cache and cache.entry(cpv):
            values = fields(entry)
            inherited = list(eclasses(values))
        elif cache and cpv in cache.errors:
            return unreadable(cache.errors[cpv]), paths | named_eclasses(ebuild_path(cpv))
        else:
            folder = {"PORTAGE_DEPCACHEDIR": str(cache.folder)} if cache else {}
            asked = call("portageq", "metadata", "/", "ebuild", f"{cpv}::{repository}", "INHERITED", *KEYS, **folder)
            if asked.returncode != 0:
                return unreadable(asked.stderr.partition("Call stack")[0]), paths | named_eclasses(ebuild_path(cpv))
            values = dict(zip(["INHERITED", *KEYS], asked.stdout.splitlines(), strict=True))
            inherited = values["INHERITED"].split()
            entry = cache and cache.entry(cpv)
        read = {key.lower(): values.get(key, "") for key in KEYS}
        if "mirror://" in read["src_uri"]:
            read["src_uri"] = self._with_real_urls(read["src_uri"])
            paths.add(MIRRORS)
        description = {"read": read | {"cpv": cpv, "flags": self._flags(read["iuse"])}}
        return {"description": description, "entry": entry}, paths | set(map(eclass_path, inherited))

    def _with_real_urls(self, src_uri: str) -> str:
        """Replaces each mirror://NAME with the first server that a repository lists for that name."""
        lines = (line.split() for root in self._profile.locations.values() for line in lines_of(root / MIRRORS))
        servers = {words[0]: words[1].rstrip("/") for words in lines if len(words) > 1}
        return re.sub(r"mirror://([^/\s]+)", lambda found: servers.get(found[1], found[0]), src_uri)

    def _flags(self, iuse: str) -> dict[str, bool]:
        """Returns each flag with its default in this image. USE_EXPAND flags such as PYTHON_TARGETS are left out."""
        defaults: dict[str, bool] = {}
        for word in iuse.split():
            name = word.lstrip("+-")
            if not name.startswith(self._expanded):
                defaults[name] = defaults.get(name, False) or word.startswith("+") or name in self._flags_on
        return defaults


def main(output: Path, atoms: list[str]) -> None:
    describer = Describer(atoms)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        output.write_text(json.dumps(list(pool.map(describer.answer, atoms))))


main(Path(sys.argv[1]), sys.argv[2:])
