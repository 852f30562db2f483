"""Asks Portage about ebuilds and installed packages, as if some files of /etc/portage had other contents."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import portage
from portage.dep import Atom, match_from_list, use_reduce
from portage.exception import AmbiguousPackageName, PortageException
from request import Refusal

# Portage has no type hints. A dependency is an Atom, a list of dependencies, or such a list that begins with ||.
Dependency = Any
# A Config maps each folder of /etc/portage, such as package.mask, to the text of the overlay's file in that folder.
Config = dict[str, str]

KEYS = "RDEPEND", "DEPEND", "PDEPEND", "BDEPEND"
# emerge --autounmask-write adds its lines to the last file of a folder, and that is often the file of `choose`.
USERS_LINES = "\n# `nvidia-stack choose` keeps all lines below this one.\n"


def setting(name: str) -> str:
    return str(portage.settings.get(name, ""))


def make_conf_setting(name: str) -> str:
    return str(portage.settings.configdict["conf"].get(name, ""))


def users_lines(path: Path) -> str:
    """Returns the user's part of a file that `choose` writes. That part begins with the line USERS_LINES."""
    text = path.read_text(errors="replace") if path.is_file() else ""
    _, mark, rest = text.partition(USERS_LINES)
    # A file that the user copied by hand has no such line. There, the lines that emerge added begin at its comment.
    return USERS_LINES + (rest if mark else "".join(text.partition("# required by")[1:]))


def config_folder() -> Path:
    return Path(setting("PORTAGE_CONFIGROOT"), "etc/portage")


def repositories() -> list[str]:
    return sorted(repository.name for repository in portage.settings.repositories)


def world_atoms() -> list[Atom]:
    """Lists the packages that the user has selected. Like Portage, the function ignores a line that is not an atom."""
    lines = portage.util.grabfile(str(Path(setting("EROOT"), portage.const.WORLD_FILE)))
    return [Atom(line, allow_repo=True) for line in lines if portage.dep.isvalidatom(line, allow_repo=True)]


def is_newer(left: str, right: str) -> bool:
    return bool(portage.versions.vercmp(left, right) > 0)


def read_atom(text: str) -> Atom:
    """Reads an atom as emerge does, so the category may be left out."""
    try:
        atom = portage.dep_expand(text.strip(), mydb=portage.portdb, settings=portage.settings)
    except AmbiguousPackageName as error:
        raise Refusal(f"{text!r} can mean {' or '.join(error.args[0])}. Give its category too.") from None
    except PortageException:
        atom = None
    if not atom or atom.blocker or (atom.use and atom.use.conditional):
        raise Refusal(
            f"{text!r} is not a package atom. Write it like sci-ml/ggml, =sci-ml/ggml-1.0.0 or 'sci-ml/ggml[blas]'."
        )
    if not has_ebuild(atom):
        raise Refusal(f"No repository has {text}. Check the name, or add the repository that has it.")
    return atom


def has_ebuild(atom: Atom) -> bool:
    return bool(portage.portdb.xmatch("match-all", atom.without_use))


@contextmanager
def trial_root(name: str, config: Config) -> Iterator[str]:
    """Makes a temporary PORTAGE_CONFIGROOT, in which the files called `name` contain the texts of `config`.
    Every other file there is a link to the user's own file.
    """
    with tempfile.TemporaryDirectory(prefix="nvidia-stack.") as root:
        trial = Path(root, "etc/portage")
        trial.mkdir(parents=True)
        for folder, text in config.items():
            (trial / folder).mkdir()
            (trial / folder / name).write_text(text + users_lines(config_folder() / folder / name))
        # The contents of the parent folders are linked too, because make.conf may source a file by a relative path.
        for folder in [*config, ".", "..", "../.."]:
            for entry in Path(os.path.normpath(config_folder() / folder)).glob("*"):
                if not (trial / folder / entry.name).exists():
                    (trial / folder / entry.name).symlink_to(entry)
        yield root


@dataclass(frozen=True)
class Package:
    cpv: str
    repository: str

    @property
    def name(self) -> str:
        return str(portage.cpv_getkey(self.cpv))

    @property
    def version(self) -> str:
        """Returns the version without its revision."""
        return re.sub(r"-r\d+$", "", self.cpv.removeprefix(f"{self.name}-"))

    def matches(self, atom: Atom) -> bool:
        """Compares only the name and the version with the atom. Slots, repositories and USE flags are ignored."""
        return bool(match_from_list(atom.without_use.without_repo.without_slot, [self.cpv]))

    def __str__(self) -> str:
        return f"{self.name}-{self.version}"


class System:
    def __init__(self, root: str) -> None:
        # Nearly all CUDA packages have testing keywords, and `choose --for` accepts those where they are needed.
        environment = os.environ | {"ACCEPT_KEYWORDS": f"~{setting('ARCH')}"}
        trees = portage.create_trees(config_root=root, env=environment)[setting("EROOT")]
        self.ebuilds = trees["porttree"].dbapi
        self.merged = trees["vartree"].dbapi
        self.settings = portage.config(clone=self.ebuilds.settings)
        # With these three caches, no ebuild is read twice, however many toolkits are tried.
        self.found: dict[tuple[str, str], list[Package]] = {}
        self.flags: dict[Package, set[str]] = {}
        self.parsed: dict[tuple[Package, frozenset[str], tuple[str, ...]], list[Dependency]] = {}

    def visible(self, atom: Atom | str) -> list[Package]:
        """Lists the matching ebuilds that are not masked. The newest comes first."""
        return self.match("match-visible", atom)

    def existing(self, atom: Atom | str) -> list[Package]:
        return self.match("match-all", atom)

    def match(self, level: str, atom: Atom | str) -> list[Package]:
        plain = Atom(str(atom), allow_repo=True).without_use
        if (level, str(plain)) not in self.found:
            matches = reversed(self.ebuilds.xmatch(level, plain))
            self.found[level, str(plain)] = [Package(str(cpv), cpv.repo) for cpv in matches]
        return self.found[level, str(plain)]

    def installed(self, atom: Atom | str) -> Package | None:
        matches = self.merged.match(atom)
        return Package(str(matches[-1]), matches[-1].repo) if matches else None

    def has_flag(self, package: Package, flag: str) -> bool:
        [iuse] = self.ebuilds.aux_get(package.cpv, ["IUSE"], myrepo=package.repository)
        return flag in (word.lstrip("+-") for word in iuse.split())

    def masks_flag(self, package: Package, flag: str) -> bool:
        self.settings.setcpv(package.cpv, mydb=self.ebuilds)
        return flag in self.settings.usemask

    def saved_variables(self, installed: Package, names: list[str]) -> dict[str, str]:
        """Returns the values that the named variables had when the installed package was built."""
        return dict(zip(names, self.merged.aux_get(installed.cpv, names), strict=True))

    def dependencies(
        self, package: Package, changes: dict[str, bool], keys: tuple[str, ...] = KEYS
    ) -> list[Dependency]:
        """Returns the ebuild's dependencies, for the user's USE flags with `changes` applied."""
        if package not in self.flags:
            self.settings.setcpv(package.cpv, mydb=self.ebuilds)
            self.flags[package] = set(self.settings["PORTAGE_USE"].split())
        flags = frozenset(flag for flag in self.flags[package] | set(changes) if changes.get(flag, True))
        if (package, flags, keys) not in self.parsed:
            texts = self.ebuilds.aux_get(package.cpv, keys, myrepo=package.repository)
            self.parsed[package, flags, keys] = parse(" ".join(texts), flags)
        return self.parsed[package, flags, keys]

    def installed_consumers(self, names: list[str]) -> Iterator[tuple[Package, list[Dependency]]]:
        """Yields each installed package that needs one of `names` at run time, with all its run-time dependencies."""
        for cpv in self.merged.cpv_all():
            needs, flags, repository = self.merged.aux_get(cpv, ["RDEPEND", "USE", "repository"])
            if any(name in needs for name in names):
                # Portage records := as :0/13.0=. The subslot is ignored, because a new one only causes a rebuild.
                parsed = parse(re.sub(r":[\w./+-]+=", "", needs), frozenset(flags.split()))
                if any(name in str(parsed) for name in names):
                    yield Package(str(cpv), repository), parsed


def parse(text: str, flags: frozenset[str]) -> list[Dependency]:
    try:
        return list(use_reduce(text, uselist=flags, token_class=Atom, opconvert=True))
    except PortageException:
        # The error is ignored here, because emerge reports a broken ebuild better than this program could.
        return []
