"""doubles.py FOLDER PACKAGE...: makes a repository of empty ebuilds for what the packages need and no repository has.

Run it with Portage's Python.
"""

import sys
from pathlib import Path

import portage
from portage.dep import Atom, use_reduce


def needed(package: str) -> list[Atom]:
    """Lists every atom of every version, whichever flags are on."""
    texts = [
        text
        for cpv in portage.portdb.cp_list(package)
        for text in portage.portdb.aux_get(cpv, ["DEPEND", "RDEPEND", "BDEPEND", "IDEPEND"])
    ]
    words = use_reduce(" ".join(texts), matchall=True, flat=True, token_class=Atom)
    return [word for word in words if isinstance(word, Atom) and not word.blocker]


def write_double(folder: Path, atom: Atom, flags: set[str]) -> None:
    version = atom.version.rstrip("*") if atom.version and atom.operator != "<" else "99"
    ebuild = folder / atom.cp / f"{atom.cp.split('/')[1]}-{version}.ebuild"
    ebuild.parent.mkdir(parents=True, exist_ok=True)
    ebuild.write_text(f'EAPI=8\nSLOT="{atom.slot or 0}"\nKEYWORDS="amd64"\nIUSE="{" ".join(sorted(flags))}"\n')


def main(folder: Path, packages: list[str]) -> None:
    atoms = [atom for package in packages for atom in needed(package)]
    for atom in atoms:
        if atom.cp not in packages and not portage.portdb.xmatch("match-all", atom.without_use):
            flags = {flag for other in atoms if other.cp == atom.cp and other.use for flag in other.use.required}
            defaults = (other.use.missing_disabled for other in atoms if other.cp == atom.cp and other.use)
            write_double(folder, atom, flags.union(*defaults))
    for name, text in {
        "profiles/repo_name": "doubles\n",
        "profiles/categories": "".join(f"{path.name}\n" for path in sorted(folder.iterdir())),
        "metadata/layout.conf": "masters = gentoo\nthin-manifests = true\n",
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


main(Path(sys.argv[1]), sys.argv[2:])
