"""resolution.py OUTPUT: writes what Portage would merge for the pinned packages, for plan/resolution.rs to read."""

import hashlib
import json
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from emerge import DEPENDENCY_KEYS, atoms_in, package_name, pinned_packages, pretend, words_that_apply
from inputs import Watch, absent_packages, ebuild_path, inputs, relative
from metadata import fields
from profiles import Profile, text_of

LISTED = r"^\[{}[^]]*\] +(?P<cpv>[^:\s]+)\S*::(?P<repository>\S+)(?P<rest>.*)"


@dataclass
class Ebuild:
    cpv: str
    repository: str
    path: Path
    # The flags are written as in package.use.
    flags: list[str]
    flags_on: set[str]
    metadata: dict[str, str]


def listed_flags(text: str) -> list[str]:
    """Parses emerge's list of flags: `USE="a* (-b)" CPU_FLAGS_X86="avx"` gives a, -b and cpu_flags_x86_avx."""
    flags = []
    for variable, words in re.findall(r'(\w+)="([^"]*)"', text):
        prefix = "" if variable == "USE" else f"{variable.lower()}_"
        for sign, name in re.findall(r"(-?)(\w[\w+@.-]*)", words):
            flags.append(f"{sign}{prefix}{name}")
    return sorted(flags)


def read_ebuild(line: re.Match[str], location: Path, fresh_cache: Path, global_flags: set[str]) -> Ebuild:
    cpv, flags = line["cpv"], listed_flags(line["rest"])
    # Portage has just written the entries that the repository's own cache lacks, or has out of date.
    entry = fresh_cache / location.relative_to("/") / cpv
    if not entry.exists():
        entry = location / "metadata/md5-cache" / cpv
    flags_off = {flag[1:] for flag in flags if flag.startswith("-")}
    return Ebuild(
        cpv=cpv,
        repository=line["repository"],
        path=location / ebuild_path(cpv),
        flags=flags,
        flags_on=(global_flags | set(flags)) - flags_off,
        metadata=fields(entry.read_text(errors="replace")),
    )


def manifest_lines(ebuild: Ebuild) -> list[list[str]]:
    """Returns the Manifest lines, split into words, of the distfiles that the ebuild needs with its flags."""
    sources = words_that_apply(ebuild.metadata.get("SRC_URI", ""), ebuild.flags_on, with_choices=True)
    names = {source.rpartition("/")[2] for source in sources}
    manifest = ebuild.path.with_name("Manifest")
    lines = [line.split() for line in manifest.read_text().splitlines()] if manifest.exists() else []
    return [line for line in lines if line[:1] == ["DIST"] and line[1] in names]


def digest(ebuild: Ebuild, profile: Profile) -> str:
    """Returns a digest of the ebuild and its files. New keywords, or another version, do not change the digest."""
    text = re.sub(rb'(?m)^\s*KEYWORDS="[-~*\w ]*"$', b"", ebuild.path.read_bytes())
    eclasses = sorted(re.findall(r"\b[0-9a-f]{32}\b", ebuild.metadata.get("_eclasses_", "")))
    folder = ebuild.path.with_name("files")
    files = [(str(file.relative_to(folder)), file.read_bytes()) for file in sorted(folder.rglob("*")) if file.is_file()]
    scripts = profile.package_scripts(package_name(ebuild.cpv))
    return hashlib.sha256(repr((text, eclasses, files, manifest_lines(ebuild), scripts)).encode()).hexdigest()


def names_its_commit(ebuild: Ebuild) -> bool:
    """Checks whether the ebuild pins a commit. In a 9999 ebuild, the commit is often only for its release copies."""
    has_commit = re.search(rb"(?m)^\s*EGIT_COMMIT=[\"']?[0-9a-f]{40}", ebuild.path.read_bytes())
    return bool(has_commit) and "9999" not in ebuild.cpv


def describe(ebuild: Ebuild, earlier: list[Ebuild], merged: set[str], profile: Profile) -> dict[str, object]:
    dependencies = " ".join(ebuild.metadata.get(key, "") for key in DEPENDENCY_KEYS)
    atoms = set(atoms_in(dependencies, ebuild.flags_on, with_choices=True))
    named = {package_name(atom) for atom in atoms}
    properties = set(words_that_apply(ebuild.metadata.get("PROPERTIES", ""), ebuild.flags_on, with_choices=True))
    return {
        "cpv": ebuild.cpv,
        "repository": ebuild.repository,
        "path": str(ebuild.path),
        "flags": ebuild.flags,
        "digest": digest(ebuild, profile),
        "needs": [place for place, other in enumerate(earlier) if package_name(other.cpv) in named],
        "atoms": sorted(atom for atom in atoms if package_name(atom) in merged),
        "distfiles": [{"name": line[1], "size": int(line[2])} for line in manifest_lines(ebuild)],
        "is_live": "live" in properties,
        "follows_upstream": "live" in properties and not names_its_commit(ebuild),
    }


def has_binary_host(settings: dict[str, str]) -> bool:
    hosts = text_of(Path("/etc/portage/binrepos.conf"))
    return bool(settings.get("PORTAGE_BINHOST") or re.search(r"(?m)^\s*sync-uri", hosts))


def also_read(ebuilds: list[Ebuild], profile: Profile, cache_entries: list[Path]) -> set[Path]:
    """Lists what this script has read, and what Portage may have looked for without opening it."""
    paths = [path for place in profile.scripts for path in [place, *place.rglob("*")]]
    for ebuild in ebuilds:
        files = ebuild.path.with_name("files")
        paths += [ebuild.path, ebuild.path.with_name("Manifest"), files, *files.rglob("*")]
    # Portage takes an installed package's dependencies from its ebuild, if a repository has that.
    installed = list(Path("/var/db/pkg").glob("*/*"))
    their_ebuilds = {ebuild_path(f"{entry.parent.name}/{entry.name}") for entry in installed}
    dependencies = [text_of(entry / key) for entry in installed for key in DEPENDENCY_KEYS]
    dependencies += [
        entry.get(key, "") for entry in map(fields, map(text_of, cache_entries)) for key in DEPENDENCY_KEYS
    ]
    return relative(paths) | their_ebuilds | absent_packages(dependencies)


def main(output: Path) -> int:
    fresh_cache = Path(tempfile.mkdtemp())
    fresh_cache.chmod(0o755)
    watch = Watch()
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(Profile)
        atoms = [package["atom"] for package in pinned_packages()]
        # Portage would leave the flags of USE_EXPAND_HIDDEN out of its list, but they change a build like any other
        # flag.
        variables = {"PORTAGE_DEPCACHEDIR": str(fresh_cache), "PYTHONHASHSEED": "0", "USE_EXPAND_HIDDEN": "-*"}
        answer = pretend(atoms, **variables, **watch.variables)
    print(answer.stdout, answer.stderr, sep="")
    if answer.returncode != 0:
        return 1

    profile = reading.result()
    ebuilds = [
        read_ebuild(line, profile.locations[line["repository"]], fresh_cache, set(profile.words("USE")))
        for line in re.finditer(LISTED.format("ebuild"), answer.stdout, re.MULTILINE)
    ]
    merged = {package_name(ebuild.cpv) for ebuild in ebuilds}
    read = watch.paths()
    entries = [*watch.cache_entries(), *filter(Path.is_file, fresh_cache.rglob("*"))]
    resolution = {
        "merges": [describe(ebuild, ebuilds[:place], merged, profile) for place, ebuild in enumerate(ebuilds)],
        "uninstalls": [line["cpv"] for line in re.finditer(LISTED.format("uninstall"), answer.stdout, re.MULTILINE)],
        "settings": profile.settings(),
        "has_binary_host": has_binary_host(profile.variables),
        "inputs": inputs(read | also_read(ebuilds, profile, entries), profile.folders) if read else None,
    }
    output.write_text(json.dumps(resolution))
    return 0


sys.exit(main(Path(sys.argv[1])))
