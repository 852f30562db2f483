"""Asks Portage where the maintainer's ebuilds get their sources, so that the feeds do not depend on nvoverlay."""

import hashlib
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from history import git, release

ROOT = Path(os.environ.get("NVOVERLAY_RIG", "/var/cache/nvoverlay-rig")) / "root"
# Portage's cache has no place for these variables, so they are passed in DESCRIPTION.
REPORT = '\nDESCRIPTION="${S#"${WORKDIR}"}|${EGIT_REPO_URI}|${EGIT_COMMIT}"\n'


@dataclass
class Sources:
    version: str
    distfiles: dict[str, str]  # This maps each URL to the name of its distfile.
    folder: str
    repository: str
    commit: str
    python_pins: list[tuple[str, str]]


def check_out(commit: str, paths: list[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xC", folder], input=git("archive", commit, *paths), check=True)


def sources(ebuilds: list[tuple[str, str, str]], work: Path) -> list[Sources]:
    """Returns the sources of each ebuild (a package, a version and a text). `work` keeps them for the next run."""
    repository = work / "sources"
    check_out("HEAD", ["eclass", "profiles", "metadata/layout.conf"], repository)
    entries = []
    for package, version, text in ebuilds:
        # One version can have several texts in the history, so each text gets a category of its own.
        category, name = "c" + hashlib.sha256(text.encode()).hexdigest()[:12], package.split("/")[1]
        text = re.sub(r"(?m)^EAPI=.*", rf"\g<0>\nCATEGORY={package.split('/')[0]}", text)
        (repository / category / name).mkdir(parents=True, exist_ok=True)
        (repository / category / name / f"{name}-{version}.ebuild").write_text(text + REPORT)
        entries.append(repository / "metadata/md5-cache" / category / f"{name}-{version}")
    (repository / "profiles/categories").write_text("".join(f"{it.name}\n" for it in repository.glob("c*")))
    if not all(entry.exists() for entry in entries):
        name = (repository / "profiles/repo_name").read_text().strip()
        configuration = f"[gentoo]\nlocation=/var/db/repos/gentoo\n[{name}]\nlocation=/mnt\n"
        subprocess.run(
            [
                "bwrap",
                "--ro-bind",
                str(ROOT),
                "/",
                "--dev",
                "/dev",
                "--proc",
                "/proc",
                "--bind",
                str(repository),
                "/mnt",
            ]
            + ["--tmpfs", "/tmp", "--tmpfs", "/var/cache", "--tmpfs", "/var/tmp", "--setenv", "PATH", "/usr/bin"]
            + ["--ro-bind", os.environ["NVOVERLAY_GENTOO_TREE"], "/var/db/repos/gentoo", "egencache", "--update"]
            + ["--jobs=2", "--tolerant", f"--repo={name}", f"--repositories-configuration={configuration}"],
            check=True,
        )
    return [read(entry, release(version)) for entry, (_, version, _) in zip(entries, ebuilds)]


def read(entry: Path, version: str) -> Sources:
    keys = dict(line.split("=", 1) for line in entry.read_text().splitlines())
    urls = re.findall(r"(\S+://\S+)(?: -> (\S+))?", keys.get("SRC_URI", ""))
    folder, repository, commit = keys["DESCRIPTION"].split("|")
    distfiles = {url: name or url.rsplit("/", 1)[1] for url, name in urls}
    pins = re.findall(r"~dev-python/(\S+)-([\d.]+)", keys.get("RDEPEND", ""))
    return Sources(version, distfiles, folder.strip("/"), repository, commit, pins)
