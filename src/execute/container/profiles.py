"""Reads the image's repositories and profile, and finds everything in the profile that can change a build's result."""

import configparser
import hashlib
import os
import re
import shlex
from pathlib import Path

from emerge import call, package_name

# These variables are ignored. Some choose packages and flags, and Portage's resolution already shows their effect. The
# others only set how fast a package is built.
NOT_SETTINGS = re.compile(
    r"(\w+_)?USE|USE_(EXPAND\w*|ORDER)|ACCEPT_\w+|PROFILE_ONLY_VARIABLES|PORTAGE_BINHOST"
    r"|EMERGE_DEFAULT_OPTS|MAKEOPTS|NINJAOPTS"
)
ABOUT_FLAGS = ["ARCH", "IUSE_IMPLICIT", "USE", "USE_EXPAND", "USE_EXPAND_IMPLICIT"]


def text_of(place: Path) -> str:
    """Returns the text of a file, or of all files in a folder. Portage accepts a folder in place of a file."""
    files = sorted(place.rglob("*")) if place.is_dir() else [place]
    return "\n".join(file.read_text(errors="replace") for file in files if file.is_file())


def lines_of(place: Path) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text_of(place).splitlines())
    return [line for line in lines if line]


def named_in(script: Path) -> set[Path]:
    """Returns every path that a script may source. Each word is tried as a path or a pattern in the script's folder."""
    text = "\n".join(lines_of(script))
    if not re.search(r"(^|[\s;&|])(source|\.)\s", text):
        return set()
    plain = re.sub(r"\$\{[^}]*\}|\$\([^)]*\)|\$\w+|[\"']", "", text)
    words = {word for word in re.findall(r"[\w.+*?/-]+", plain) if "/" in word or "*" not in word}
    patterns = {re.sub(r"\*+", "*", word).strip("/") for word in words if word.strip("./")}
    return {Path(os.path.normpath(place)) for pattern in patterns for place in script.parent.glob(pattern)}


def with_sourced(script: Path) -> list[Path]:
    """Returns a bashrc, and all the files and folders that it may source, at any depth."""
    found: set[Path] = set()
    pending = {script} if script.is_file() else set()
    while pending:
        found |= pending
        files = (file for place in pending for file in [place, *place.rglob("*")] if file.is_file())
        pending = set().union(*map(named_in, files)) - found
    return sorted(found)


class Profile:
    def __init__(self) -> None:
        self.repositories = configparser.ConfigParser(interpolation=None)
        self.repositories.read_string(call("portageq", "repositories_configuration", "/").stdout)
        self.locations = {name: Path(self.repositories[name]["location"]) for name in self.repositories.sections()}
        tops = [Path("/etc/portage/make.profile"), Path("/etc/portage/profile")]
        # Each folder comes after its parents, which is the order in which Portage reads them.
        self.folders = [folder for top in tops if top.is_dir() for folder in self._with_parents(top.resolve())]
        self.scripts = [place for folder in self.folders for place in with_sourced(folder / "profile.bashrc")]
        defaults = " ".join(line for folder in self.folders for line in lines_of(folder / "make.defaults"))
        self._names = set(re.findall(r"(\w+)\s*=", defaults))
        answer = call("portageq", "envvar", "-v", "PORTAGE_BINHOST", *ABOUT_FLAGS, *sorted(self._names))
        self.variables = dict(word.partition("=")[::2] for word in shlex.split(answer.stdout))

    def _with_parents(self, folder: Path) -> list[Path]:
        folders = []
        for line in lines_of(folder / "parent"):
            repository, colon, rest = line.partition(":")
            own = [location for location in self.locations.values() if folder.is_relative_to(location)]
            roots = [self.locations[repository]] if repository in self.locations else own
            parent = roots[0] / "profiles" / rest if colon and roots else folder / line
            folders += self._with_parents(parent.resolve())
        return [*folders, folder]

    def words(self, name: str) -> list[str]:
        return self.variables.get(name, "").split()

    def settings(self) -> dict[str, str]:
        """Returns digests of the settings that reach every build. The values themselves may be secrets from --env."""
        # An ebuild sees the other flags only if its IUSE has them, and then the resolution shows them.
        expanded = set(self.words("USE_EXPAND")) - set(self.words("USE_EXPAND_IMPLICIT"))
        names = {name for name in self._names - expanded if not NOT_SETTINGS.fullmatch(name)}
        settings = {
            "variables": [f"{name}={self.variables[name]}" for name in sorted(names)],
            "implicit flags": sorted(set(self.words("USE")) & set(self.words("IUSE_IMPLICIT"))),
            "bashrc": list(map(text_of, self.scripts)),
            "repositories": [
                line for _, root in sorted(self.locations.items()) for line in lines_of(root / "profiles/make.defaults")
            ],
        }
        return {part: hashlib.sha256(repr(value).encode()).hexdigest() for part, value in settings.items()}

    def package_scripts(self, package: str) -> list[str]:
        """Returns the lines of package.bashrc that may apply to this package, each with the scripts that it names."""
        texts = []
        for folder in self.folders:
            for line in lines_of(folder / "package.bashrc"):
                atom, *scripts = line.split()
                if package_name(atom) == package or "*" in package_name(atom):
                    texts += [line, *(text_of(it) for name in scripts for it in with_sourced(folder / "bashrc" / name))]
        return texts
