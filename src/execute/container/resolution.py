"""Writes what Portage would merge for the pinned packages, as plan/resolution.rs reads it, to the file named."""

import configparser
import hashlib
import json
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from emerge import DEPENDENCY_KEYS, atoms_in, call, package_name, pinned_packages, pretend, words_that_apply

# What a profile can change in every package, besides its flags.
BUILD_SETTINGS = ["CHOST", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "FFLAGS", "FCFLAGS", "LDFLAGS", "RUSTFLAGS"]
LISTED = r"^\[{}[^]]*\] +(?P<cpv>[^:\s]+)\S*::(?P<repository>\S+)(?P<rest>.*)"


@dataclass
class Ebuild:
    cpv: str
    repository: str
    path: Path
    # As package.use takes them.
    flags: list[str]
    flags_on: set[str]
    metadata: dict[str, str]


def listed_flags(text: str) -> list[str]:
    """From `USE="a* (-b)" CPU_FLAGS_X86="avx"` come a, -b and cpu_flags_x86_avx."""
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
        path=location / package_name(cpv) / f"{cpv.partition('/')[2]}.ebuild",
        flags=flags,
        flags_on=(global_flags | set(flags)) - flags_off,
        metadata=dict(re.findall(r"^(\w+)=(.*)", entry.read_text(errors="replace"), re.MULTILINE)),
    )


def manifest_lines(ebuild: Ebuild) -> list[list[str]]:
    """Those of the distfiles that its flags ask for, in words."""
    sources = words_that_apply(ebuild.metadata.get("SRC_URI", ""), ebuild.flags_on, with_choices=True)
    names = {source.rpartition("/")[2] for source in sources}
    manifest = ebuild.path.with_name("Manifest")
    lines = [line.split() for line in manifest.read_text().splitlines()] if manifest.exists() else []
    return [line for line in lines if line[:1] == ["DIST"] and line[1] in names]


def digest(ebuild: Ebuild) -> str:
    """A sync that only marks it stable, or only adds another version, leaves this as it is."""
    text = re.sub(rb'(?m)^\s*KEYWORDS="[-~*\w ]*"$', b"", ebuild.path.read_bytes())
    eclasses = sorted(re.findall(r"\b[0-9a-f]{32}\b", ebuild.metadata.get("_eclasses_", "")))
    folder = ebuild.path.with_name("files")
    files = [(str(file.relative_to(folder)), file.read_bytes()) for file in sorted(folder.rglob("*")) if file.is_file()]
    return hashlib.sha256(repr((text, eclasses, files, manifest_lines(ebuild))).encode()).hexdigest()


def describe(ebuild: Ebuild, earlier: list[Ebuild], merged: set[str]) -> dict[str, object]:
    dependencies = " ".join(ebuild.metadata.get(key, "") for key in DEPENDENCY_KEYS)
    atoms = set(atoms_in(dependencies, ebuild.flags_on, with_choices=True))
    named = {package_name(atom) for atom in atoms}
    properties = words_that_apply(ebuild.metadata.get("PROPERTIES", ""), ebuild.flags_on, with_choices=True)
    return {
        "cpv": ebuild.cpv,
        "repository": ebuild.repository,
        "path": str(ebuild.path),
        "flags": ebuild.flags,
        "digest": digest(ebuild),
        "needs": [place for place, other in enumerate(earlier) if package_name(other.cpv) in named],
        "atoms": sorted(atom for atom in atoms if package_name(atom) in merged),
        "distfiles": [{"name": line[1], "size": int(line[2])} for line in manifest_lines(ebuild)],
        "is_live": "live" in properties,
    }


def has_binary_host(settings: dict[str, str]) -> bool:
    place = Path("/etc/portage/binrepos.conf")
    texts = [file.read_text() for file in [place, *place.rglob("*")] if file.is_file()]
    return bool(settings.get("PORTAGE_BINHOST")) or any(re.search(r"(?m)^\s*sync-uri", text) for text in texts)


def main(output: Path) -> int:
    fresh_cache = Path(tempfile.mkdtemp())
    fresh_cache.chmod(0o755)
    with ThreadPoolExecutor() as pool:
        variables = pool.submit(call, "portageq", "envvar", "-v", "USE", "PORTAGE_BINHOST", *BUILD_SETTINGS)
        configuration = pool.submit(call, "portageq", "repositories_configuration", "/")
        atoms = [package["atom"] for package in pinned_packages()]
        answer = pretend(atoms, PORTAGE_DEPCACHEDIR=str(fresh_cache), PYTHONHASHSEED="0")
    print(answer.stdout, answer.stderr, sep="")
    if answer.returncode != 0:
        return 1

    settings = dict(re.findall(r"^(\w+)=['\"]?(.*?)['\"]?$", variables.result().stdout, re.MULTILINE))
    repositories = configparser.ConfigParser(interpolation=None)
    repositories.read_string(configuration.result().stdout)
    ebuilds = [
        read_ebuild(line, Path(repositories[line["repository"]]["location"]), fresh_cache, set(settings["USE"].split()))
        for line in re.finditer(LISTED.format("ebuild"), answer.stdout, re.MULTILINE)
    ]
    merged = {package_name(ebuild.cpv) for ebuild in ebuilds}
    resolution = {
        "merges": [describe(ebuild, ebuilds[:place], merged) for place, ebuild in enumerate(ebuilds)],
        "uninstalls": [line["cpv"] for line in re.finditer(LISTED.format("uninstall"), answer.stdout, re.MULTILINE)],
        "settings": {name: settings.get(name, "") for name in BUILD_SETTINGS},
        "has_binary_host": has_binary_host(settings),
    }
    output.write_text(json.dumps(resolution))
    return 0


sys.exit(main(Path(sys.argv[1])))
