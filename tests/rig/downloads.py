"""Unpacks packages of PyPI, conda-forge and Debian, each into a new folder that lasts as long as this process."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

SCRATCH = Path(tempfile.mkdtemp(dir=sys.argv[-1]))
atexit.register(shutil.rmtree, SCRATCH)


def call(*command: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, check=True)


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH))


def wheel(name: str, version: str) -> Path:
    """NVIDIA's wheels have one folder below `nvidia`, which is like the top of an archive."""
    folder = new_folder()
    options = ["-qq", "--no-deps", "--no-cache-dir", "--no-compile", f"--target={folder}"]
    call("/opt/portage/bin/pip", "install", *options, f"{name}=={version}")
    for marker in list(folder.rglob("__init__.py")):
        marker.unlink()
    return next((folder / "nvidia").iterdir())


def conda(names: list[str], version: str, prefix: Path | None = None) -> Path:
    prefix = prefix or new_folder() / "prefix"
    options = ["-qy", "--no-deps", f"--root-prefix={SCRATCH}/conda", f"--prefix={prefix}", "--channel=conda-forge"]
    call("env", f"HOME={SCRATCH}", "/tmp/micromamba", "create", *options, *(f"{name}={version}" for name in names))
    return prefix


def conda_recipe(name: str, version: str) -> Path:
    """Of a package that `conda` has fetched."""
    return next(SCRATCH.glob(f"conda/pkgs/**/{name}-{version}-*/info/recipe/parent"))


@cache
def apt(suite: str, area: str) -> list[str]:
    """An apt-get that knows only this part of Debian, at the mirror that the root folder came from."""
    folder = new_folder()
    mirror = Path("/etc/apt/sources.list").read_text().split()[1]
    (folder / "sources.list").write_text(f"deb {mirror} {suite} {area}\n")
    (folder / "lists").mkdir()
    settings = [f"Dir::Etc::SourceList={folder}/sources.list", f"Dir::State::Lists={folder}/lists"]
    settings += [f"Dir::Cache={folder}", f"Dir::State::status={os.devnull}", "APT::Sandbox::User=root"]
    # A mirror may be a snapshot, and sid's index expires in a week. Its signature is still checked.
    settings += ["Acquire::Check-Valid-Until=false"]
    command = ["apt-get", "-qq", *(f"-o{setting}" for setting in settings)]
    call(*command, "update")
    return command


def debian(name: str, suite: str, area: str) -> Path:
    folder = new_folder()
    call(*apt(suite, area), "download", name, cwd=folder)
    call("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder / "files")
    return folder / "files"
