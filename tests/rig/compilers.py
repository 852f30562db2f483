"""Packs the real compiler of each toolkit in the lock on stdin, and fetches the gccs and glibc headers to try it with.

CUDA 13 is NVIDIA's wheels, 12 is conda-forge's packages, and 11.8 is Debian's with the headers and runtime of wheels.
"""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

from archives import OUT, copy, feed, redist_archive
from downloads import call, conda, conda_recipe, debian, wheel

# The root folder has gcc 14.
GCCS = ["11", "13", "15", "16"]
WHEELS = {
    "cuda_crt": "nvidia-cuda-crt",
    "cuda_cudart": "nvidia-cuda-runtime",
    "cuda_nvcc": "nvidia-cuda-nvcc",
    "libnvvm": "nvidia-nvvm",
    "cuda_cccl": "nvidia-cuda-cccl",
    "cccl": "nvidia-cuda-cccl",
}
CONDA = {
    "cuda_cccl": ["cuda-cccl_linux-64"],
    "cuda_cudart": ["cuda-cudart_linux-64", "cuda-cudart-dev_linux-64", "cuda-cudart-static_linux-64"],
    "cuda_nvcc": [
        *("cuda-nvcc-tools", "cuda-nvvm-tools", "cuda-crt-tools"),
        *("cuda-nvvm-impl", "cuda-nvcc-dev_linux-64", "cuda-crt-dev_linux-64"),
    ],
}


def from_wheel(component: str, version: str, top: Path) -> None:
    copy(wheel(WHEELS[component], version), top, ".", "*")
    for program in [*top.glob("bin/*"), *top.glob("nvvm/bin/*")]:
        program.chmod(0o755)


def from_conda(component: str, version: str, top: Path) -> None:
    prefix = conda(CONDA[component], version)
    copy(prefix / "targets/x86_64-linux", top, ".", "include", "lib")
    if component == "cuda_nvcc":
        copy(prefix, top, ".", "bin", "nvvm")
        edit = conda_recipe("cuda-nvcc-tools", version) / "nvcc.profile.patch"
        call("patch", "--silent", "--reverse", "--no-backup-if-mismatch", top / "bin/nvcc.profile", edit)


def from_debian(component: str, version: str, top: Path) -> None:
    if component == "nsight_systems":
        files = debian("nsight-systems-target", "bookworm", "non-free")
        copy(files / "usr/lib/x86_64-linux-gnu/nsight-systems", top, ".", "*")
        # Debian replaces this, which the archive has as a template that nothing fills in.
        (top / "bin").mkdir()
        (top / "bin/nsys").write_text("#!/bin/sh\nexec @NOT_FILLED_IN@\n")
        (top / "bin/nsys").chmod(0o755)
        return
    copy(wheel(f"{WHEELS[component]}-cu11", version), top, ".", "*")
    if component == "cuda_nvcc":
        files = debian("nvidia-cuda-toolkit", "bookworm", "non-free")
        own = files / "usr/lib/nvidia-cuda-toolkit/bin"
        copy(files / "usr/bin", top, "bin", "cudafe++", "fatbinary", "nvlink", "ptxas")
        copy(own, top, "bin", "nvcc", "crt")
        copy(own, top, "nvvm/bin", "cicc")
        # Debian writes its own, and 13.0 has the same layout.
        shutil.copy(wheel("nvidia-cuda-nvcc", "13.0.88") / "bin/nvcc.profile", top / "bin")


def toolkit(label: str, versions: dict[str, str]) -> None:
    source, components = {
        "11": (from_debian, ["cuda_cudart", "cuda_nvcc", "nsight_systems"]),
        "12": (from_conda, list(CONDA)),
        "13": (from_wheel, list(WHEELS)),
    }[label.split(".")[0]]
    archives: dict[str, tuple[str, object]] = {
        name: (version, redist_archive("cuda", name, version, partial(source, name, version)))
        for name, version in versions.items()
        if name in components
    }
    feed("cuda", label, archives)


def gcc(version: str) -> None:
    """As Gentoo's gcc-bin folder has it, and with the root folder's glibc in place of conda's."""
    parts = ["gcc_impl", "gxx_impl", "libgcc-devel", "libstdcxx-devel"]
    prefix = conda([f"{part}_linux-64" for part in parts], version, OUT / f"gcc/{version}")
    system = "--sysroot=/ -idirafter /usr/include/x86_64-linux-gnu -B/usr/lib/x86_64-linux-gnu"
    folder = OUT / f"gcc-bin/{version}"
    folder.mkdir(parents=True)
    for name in ["gcc", "g++"]:
        (folder / name).write_text(f'#!/bin/sh\nexec {prefix}/bin/x86_64-conda-linux-gnu-{name} {system} "$@"\n')
        (folder / name).chmod(0o755)


def component_versions(files: list[dict[str, str]]) -> dict[str, str]:
    names = (file["name"].removesuffix("-archive.tar.xz").partition("-linux-x86_64-") for file in files)
    return {component: version for component, _, version in names if version}


for release in json.load(sys.stdin)["releases"]:
    toolkit(release["label"], component_versions(release["files"]))
for major in GCCS:
    gcc(major)
copy(debian("libc6-dev", "sid", "main") / "usr", OUT, "new-glibc", "include")
