"""Unpacks packages of PyPI, conda-forge and Debian, each into a new folder that lasts as long as this process."""

import atexit
import json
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


def wheel(name: str, version: str, arch: str = "amd64") -> Path:
    """Unpacks a wheel, and returns its folder that is laid out like NVIDIA's archive, usually below `nvidia`."""
    folder = new_folder()
    options = ["-qq", "--no-deps", "--no-cache-dir", "--no-compile", f"--target={folder}"]
    if arch == "arm64":
        options += [f"--platform=manylinux{glibc}_aarch64" for glibc in ["2014", "_2_25", "_2_26", "_2_27", "_2_28"]]
    call("/opt/portage/bin/pip", "install", *options, f"{name}=={version}")
    for marker in list(folder.rglob("__init__.py")):
        marker.unlink()
    shutil.rmtree(next(folder.glob("*.dist-info")))
    top = next(folder.iterdir())
    return next(top.iterdir()) if top.name == "nvidia" else top


def micromamba(command: str) -> list[str]:
    options = [f"--root-prefix={SCRATCH}/conda", "--channel=conda-forge"]
    return ["env", f"HOME={SCRATCH}", "/tmp/micromamba", command, *options]


@cache
def conda_urls(name: str) -> dict[str, str]:
    """Maps `VERSION=BUILD` to the package's URL. A version alone maps to the URL of its last build."""
    answer = subprocess.run([*micromamba("search"), "--json", name], capture_output=True, check=True)
    urls = {}
    for package in sorted(json.loads(answer.stdout)["result"]["pkgs"], key=lambda it: it["build_number"]):
        # A build for one Python needs that Python, where NVIDIA's launcher falls back on the plain build.
        if not package["build"].startswith("py"):
            urls[package["version"]] = urls[f"{package['version']}={package['build']}"] = package["url"]
    return urls


def conda_has(name: str, version: str) -> bool:
    return version in conda_urls(name)


def conda_install(packages: list[str], prefix: Path) -> Path:
    call(*micromamba("create"), "-qy", "--no-deps", f"--prefix={prefix}", *packages)
    return prefix


def conda(names: list[str], version: str) -> Path:
    """Installs by URL. Given a name, even --no-deps refuses a package whose dependencies a mirror lacks."""
    return conda_install([conda_urls(name)[version] for name in names], new_folder() / "prefix")


def conda_recipe(name: str, version: str) -> Path:
    """Returns the folder with conda's build recipe, for a package that `conda` has fetched."""
    return next(SCRATCH.glob(f"conda/pkgs/**/{name}-{version}-*/info/recipe/parent"))


@cache
def apt(suite: str, area: str) -> list[str]:
    """Returns an apt-get command that knows only this part of Debian, at the mirror of the root folder."""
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


@cache
def debian(name: str, suite: str, area: str) -> Path:
    folder = new_folder()
    call(*apt(suite, area), "download", name, cwd=folder)
    call("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder / "files")
    return folder / "files"
