"""pack.py ARCH CUDA DISTFILE... FOLDER: makes a test archive for each of NVIDIA's archives, and a .json about it.

CUDA is a comma-separated list of CUDA major versions. The list applies to each archive whose name has no such version.
"""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from archives import OUT, copy, touch
from downloads import new_folder
from real_files import Component, fill, origin
from stored_xz import store

NAME = re.compile(r"(?P<component>\w+)-linux-\w+-(?P<version>[\d.]+)(_cuda(?P<cuda>\d+))?-archive\.tar\.xz")
# USE=nsight needs both profilers.
# Where the right Nsight Systems is not available, this release replaces it, so that Nsight Compute can still be tested.
SPARE_PROFILER = Component("nsight_systems", "2022.4.2.1", 11)


def gather(builds: list[Component], top: Path) -> None:
    """Puts the builds into `top`. If there are several CUDA major versions, each gets a folder below lib."""
    if len(builds) == 1:
        fill(builds[0], top)
        return
    for build in builds:
        part = new_folder()
        fill(build, part)
        copy(part, top, ".", "include")
        copy(part / "lib", top, f"lib/{build.cuda}", "*")


def pack(distfile: str, arch: str, majors: list[str]) -> None:
    name = NAME.fullmatch(distfile)
    assert name, distfile
    majors = [name["cuda"]] if name["cuda"] else majors
    builds = [Component(name["component"], name["version"], int(major), arch) for major in majors]
    top = new_folder() / distfile.removesuffix(".tar.xz")
    touch(top, "LICENSE")
    if source := origin(builds[0]):
        gather(builds, top)
    elif name["component"] == SPARE_PROFILER.name and arch == "amd64":
        fill(SPARE_PROFILER, top)

    archive = top.with_name(distfile)
    with subprocess.Popen(["tar", "-c", top.name], cwd=top.parent, stdout=subprocess.PIPE) as tar:
        assert tar.stdout
        with archive.open("wb") as out:
            store(tar.stdout, out)
    assert tar.returncode == 0
    shutil.rmtree(top)
    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    line = f"DIST {distfile} {archive.stat().st_size} SHA256 {digest}"
    archive.rename(OUT / distfile)
    (OUT / f"{distfile}.json").write_text(json.dumps({"manifest": line, "origin": source and source.value}))


for distfile in sys.argv[3:-1]:
    pack(distfile, sys.argv[1], sys.argv[2].split(","))
