"""Puts NVIDIA's real files back in the layout of its archives, from those who republish them at the same version."""

import shutil
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from archives import copy
from downloads import call, conda, conda_has, conda_recipe, debian, wheel


class Origin(Enum):
    CONDA = "conda-forge"
    DEBIAN = "Debian"
    WHEEL = "wheels"


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    cuda: int
    arch: str = "amd64"


COMPILER_PARTS = ["nvcc-tools", "nvvm-tools", "crt-tools", "nvvm-impl", "nvcc-dev_linux-64", "crt-dev_linux-64"]
RUNTIME_PARTS = ["cudart", "cudart-dev", "cudart-static", "driver-dev"]
# Any other component is one conda package with the component's name. A library also has a -dev package.
CONDA = {
    "cuda_cccl": ["cuda-cccl_linux-64"],
    "cuda_cudart": [f"cuda-{part}_linux-64" for part in RUNTIME_PARTS],
    "cuda_nvcc": [f"cuda-{part}" for part in COMPILER_PARTS],
}
# The wheel of any other component is named nvidia- and then the component's name.
WHEELS = {
    "cccl": "nvidia-cuda-cccl",
    "cuda_cudart": "nvidia-cuda-runtime",
    "cuda_nvml_dev": "nvidia-nvml-dev",
    "cuda_nvtx": "nvidia-nvtx",
    "libcusparse_lt": "nvidia-cusparselt",
    "libcutensor": "cutensor",
}
NO_WHEEL = ["cuda_ctadvisor", "cuda_gdb", "cuda_nvprune", "nsight_compute", "nsight_systems"]
# NVIDIA releases these libraries apart from the toolkit, with a build for each CUDA major version.
PRODUCTS = ["cudnn", "libcudss", "libcusparse_lt", "libcutensor", "nccl", "nvcomp", "nvshmem"]
# No wheel of CUDA 11.8 has these programs, so they come from Debian.
DEBIAN_PROGRAMS = {
    "cuda_cuobjdump": ["cuobjdump"],
    "cuda_cuxxfilt": ["cu++filt"],
    "cuda_nvcc": ["__nvcc_device_query", "bin2c", "cudafe++", "fatbinary", "nvlink", "ptxas"],
    "cuda_nvdisasm": ["nvdisasm"],
    "cuda_nvprune": ["nvprune"],
}
DEBIAN_LIBRARIES = "usr/lib/x86_64-linux-gnu"


def origin(component: Component) -> Origin | None:
    """conda-forge comes first: it keeps the links, stubs and static libraries that wheels leave out."""
    if component.arch == "amd64":
        if component.name in PRODUCTS:
            # No wheel has this one build.
            return Origin.CONDA if component == Component("cudnn", "8.9.7.29", 11) else Origin.WHEEL
        if component.cuda == 11:
            # Debian builds its own debugger.
            return None if component.name == "cuda_gdb" else Origin.DEBIAN
        # From CUDA 13 on, conda-forge splits the compiler into other parts than NVIDIA does.
        is_compiler_13 = component.cuda >= 13 and component.name == "cuda_nvcc"
        if not is_compiler_13 and all(conda_has(name, component.version) for name in conda_packages(component)):
            return Origin.CONDA
    return None if component.name in NO_WHEEL else Origin.WHEEL


def fill(component: Component, top: Path) -> None:
    match origin(component):
        case Origin.CONDA:
            from_conda(component, top)
        case Origin.DEBIAN:
            from_debian(component, top)
        case Origin.WHEEL:
            from_wheel(component, top)
        case None:
            raise LookupError(f"nobody republishes {component}")


def from_wheel(component: Component, top: Path) -> None:
    name = WHEELS.get(component.name, "nvidia-" + component.name.removeprefix("lib").replace("_", "-"))
    if component.cuda < 13 or component.name in PRODUCTS:
        name += f"-cu{component.cuda}"
    version = component.version
    if component.name in ("libcusparse_lt", "libcutensor"):
        version = version.rpartition(".")[0]
    copy(wheel(name, version, component.arch), top, ".", "*")
    if component.name == "nvcomp":
        # The wheel is the Python module. It has the library beside it, and lacks the two headers that a build makes.
        headers = conda(["libnvcomp-dev"], "5.1.0.21") / "include"
        copy(headers, top, "include", "nvcomp_export.h")
        copy(headers, top, "include/nvcomp", "nvcomp/version.h")
        (top / "lib").mkdir()
        (top / "libnvcomp.so.5").rename(top / "lib/libnvcomp.so.5")
    for file in top.rglob("*"):
        if file.is_file() and file.parent.name in ("bin", "compute-sanitizer") and not file.suffix:
            file.chmod(0o755)


def conda_packages(component: Component) -> list[str]:
    name = component.name.replace("_", "-")
    is_library = name.startswith("lib") or name in ("cuda-cupti", "cuda-nvrtc", "cuda-nvtx")
    return CONDA.get(component.name, [name, f"{name}-dev"] if is_library else [name])


def from_conda(component: Component, top: Path) -> None:
    version, names = component.version, conda_packages(component)
    if component.name == "cudnn":
        copy(conda(names, f"{version}=hbc23b4c_3"), top, ".", "include", "lib")
        return
    static = [name for name in [f"{names[0]}-static"] if conda_has(name, version)]
    prefix = conda(names + static, version)
    if component.name == "nsight_compute":
        copy(next(prefix.glob("nsight-compute*/**/ncu-ui")).parent, top, "nsight-compute", "*")
        return
    copy(prefix / "targets/x86_64-linux", top, ".", "include", "lib")
    copy(prefix, top, ".", "bin", "nvvm", "compute-sanitizer")
    if component.name == "cuda_nvcc":
        edit = conda_recipe("cuda-nvcc-tools", version) / "nvcc.profile.patch"
        call("patch", "--silent", "--reverse", "--no-backup-if-mismatch", top / "bin/nvcc.profile", edit)


def non_free(name: str) -> Path:
    return debian(name, "bookworm", "non-free")


def from_debian(component: Component, top: Path) -> None:
    """Debian mixes the components, so a wheel says which files are whose."""
    match component.name:
        case "nsight_systems":
            copy(non_free("nsight-systems-target") / DEBIAN_LIBRARIES / "nsight-systems", top, ".", "*")
            # Debian replaces this script. In NVIDIA's archive, the script is a template that nothing fills in.
            (top / "bin").mkdir()
            (top / "bin/nsys").write_text("#!/bin/sh\nexec @NOT_FILLED_IN@\n")
            (top / "bin/nsys").chmod(0o755)
        case "nsight_compute":
            copy(non_free("nsight-compute-target") / DEBIAN_LIBRARIES, top, ".", "nsight-compute")
            copy(non_free("nsight-compute") / "usr/lib/nsight-compute", top, "nsight-compute", "ncu*", "host")
            # NVIDIA's archive includes libssh and libcrypto, but Debian's package links to Debian's copies.
            link = next(top.glob("nsight-compute/host/*/libssh.so"))
            link.unlink()
            shutil.copy(debian("libssh-4", "bookworm", "main") / DEBIAN_LIBRARIES / "libssh.so.4", link)
            shutil.copy(debian("libssl3", "bookworm", "main") / DEBIAN_LIBRARIES / "libcrypto.so.3", link.parent)
        case "libcufile":
            for name in ["libcufile0", "libcufile-rdma1", "libcufile-dev"]:
                copy(non_free(name) / DEBIAN_LIBRARIES, top, "lib", "*")
            copy(non_free("libcufile-dev") / "usr", top, ".", "include")
        case "cuda_sanitizer_api":
            files = non_free("nvidia-cuda-toolkit") / "usr"
            copy(files / "lib/nvidia-cuda-toolkit", top, ".", "compute-sanitizer")
            copy(files / "bin", top, "compute-sanitizer", "compute-sanitizer", "TreeLauncher*")
            (top / "bin").mkdir()
            (top / "bin/compute-sanitizer").symlink_to("../compute-sanitizer/compute-sanitizer")
        case "cuda_nvcc":
            from_wheel(component, top)
            own = non_free("nvidia-cuda-toolkit") / "usr/lib/nvidia-cuda-toolkit/bin"
            copy(own, top, "bin", "nvcc", "crt")
            copy(own, top, "nvvm/bin", "cicc")
            # Debian writes its own nvcc.profile. NVIDIA's file is taken from 13.0, which has the same layout.
            shutil.copy(wheel("nvidia-cuda-nvcc", "13.0.88") / "bin/nvcc.profile", top / "bin")
        case name if name not in DEBIAN_PROGRAMS:
            from_wheel(component, top)
            add_static_libraries(component, top)
    if programs := DEBIAN_PROGRAMS.get(component.name):
        copy(non_free("nvidia-cuda-toolkit") / "usr/bin", top, "bin", *programs)


def add_static_libraries(component: Component, top: Path) -> None:
    folder = non_free("nvidia-cuda-dev") / DEBIAN_LIBRARIES
    names = [library.name.partition(".")[0] for library in top.glob("lib/lib*.so.*")]
    if component.name == "cuda_cudart":
        copy(folder, top, "lib", "libcudadevrt.a", "libculibos.a")
        names.append("libcuda")
    copy(folder, top, "lib", *(f"{name}_static*.a" for name in names))
    copy(folder / "stubs", top, "lib/stubs", *(f"{name}.so" for name in names))
