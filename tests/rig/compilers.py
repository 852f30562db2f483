"""compilers.py usual|other FOLDER: packs the real compilers of the toolkits in the lock on stdin.

`usual` also fetches the gccs and the glibc headers to try them with. Only `tests/run --long` needs `other`.
"""

import json
import sys
from functools import partial

from archives import OUT, copy, feed, redist_archive
from downloads import conda_install, debian
from real_files import Component, fill

# The root folder has gcc 14.
GCCS = ["11", "13", "15", "16"]
USUAL_SLOTS = ("11.8.", "12.9.")
COMPILER = ["cccl", "cuda_cccl", "cuda_crt", "cuda_cudart", "cuda_nvcc", "libnvvm"]


def toolkit(label: str, versions: dict[str, str]) -> None:
    major = int(label.split(".")[0])
    # Nsight Systems is available only for CUDA 11.
    wanted = [*COMPILER, "nsight_systems"] if major == 11 else COMPILER
    archives: dict[str, tuple[str, object]] = {
        name: (version, redist_archive("cuda", name, version, partial(fill, Component(name, version, major))))
        for name, version in versions.items()
        if name in wanted
    }
    feed("cuda", label, archives)


def gcc(version: str) -> None:
    """Lays gcc out as Gentoo's gcc-bin folder does, and makes it use the root folder's glibc in place of conda's."""
    parts = ["gcc_impl", "gxx_impl", "libgcc-devel", "libstdcxx-devel"]
    prefix = conda_install([f"{part}_linux-64={version}" for part in parts], OUT / f"gcc/{version}")
    system = "--sysroot=/ -idirafter /usr/include/x86_64-linux-gnu -B/usr/lib/x86_64-linux-gnu"
    folder = OUT / f"gcc-bin/{version}"
    folder.mkdir(parents=True)
    for name in ["gcc", "g++"]:
        (folder / name).write_text(f'#!/bin/sh\nexec {prefix}/bin/x86_64-conda-linux-gnu-{name} {system} "$@"\n')
        (folder / name).chmod(0o755)


def component_versions(files: list[dict[str, str]]) -> dict[str, str]:
    names = (file["name"].removesuffix("-archive.tar.xz").partition("-linux-x86_64-") for file in files)
    return {component: version for component, _, version in names if version}


is_usual = sys.argv[1] == "usual"
for release in json.load(sys.stdin)["releases"]:
    if release["label"].startswith(USUAL_SLOTS) == is_usual:
        toolkit(release["label"], component_versions(release["files"]))
if is_usual:
    for major in GCCS:
        gcc(major)
    copy(debian("libc6-dev", "sid", "main") / "usr", OUT, "new-glibc", "include")
