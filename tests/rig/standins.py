"""Makes test archives in NVIDIA's layout, and redistrib feeds that describe them.

nvcc, the CUDA runtime, cuDNN 9.14 for CUDA 13, cuDSS and TensorRT's lean runtime are NVIDIA's real files.
Every other library is an empty one with the right soname.
"""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from archives import Fill, copy, feed, pack, redist_archive, touch

REAL = Path(sys.argv[1])
TARGET = "targets/x86_64-linux"
MATH = {
    "libcublas": ["cublas", "cublasLt"],
    "libcufft": ["cufft"],
    "libcurand": ["curand"],
    "libcusolver": ["cusolver"],
    "libcusparse": ["cusparse"],
    "libnpp": ["nppc", "nppial", "nppig"],
    "libnvjpeg": ["nvjpeg"],
    "libcufile": ["cufile", "cufile_rdma"],
    "libnvjitlink": ["nvJitLink"],
    "cuda_nvrtc": ["nvrtc"],
    "cuda_cupti": ["cupti"],
}
CUDNN_PARTS = ["graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"]
CUDNN = ["cudnn", *(f"cudnn_{part}" for part in CUDNN_PARTS)]
# Like the real libnvinfer, this fake finds its builder resource with dlopen, and has no run path of its own.
NVINFER = """#include <dlfcn.h>
int builder_loads(void) { return dlopen("libnvinfer_builder_resource%s.so.%s", RTLD_NOW) != 0; }"""
TRTEXEC = "int builder_loads(void); int main(void) { return !builder_loads(); }"


def compile_c(source: str, output: Path, *flags: str) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-xc", "-", "-o", output, *flags], input=source, text=True, check=True)


def libraries(folder: Path, names: Iterable[str], major: str, source: str = "") -> None:
    for name in names:
        soname = f"lib{name}.so.{major}"
        code = source or f"int {name}_major(void) {{ return {major}; }}"
        compile_c(code, folder / soname, "-shared", "-fPIC", f"-Wl,-soname,{soname}")
        (folder / f"lib{name}.so").symlink_to(soname)
        (folder / f"lib{name}_static.a").write_text("!<arch>\n")


def programs(top: Path, *paths: str) -> None:
    for path in paths:
        compile_c("int main(void) { return 0; }", top / path)


def toolkit(label: str) -> None:
    major = label.split(".")[0]
    conda = REAL / f"cuda-{label.rpartition('.')[0]}"

    def nvcc(top: Path) -> None:
        tools = "nvcc ptxas nvlink fatbinary bin2c cudafe++ crt __nvcc_device_query cuobjdump nvdisasm"
        copy(conda / "bin", top, "bin", *tools.split())
        copy(conda, top, ".", "nvvm")
        # conda edits the profile. NVIDIA's own wheel has the original.
        shutil.copy(next(REAL.glob("nvidia-cuda-nvcc/**/nvcc.profile")), top / "bin")

    def cudart(top: Path) -> None:
        copy(conda / TARGET, top, ".", "include")
        copy(conda / TARGET / "lib", top, "lib", "libcu*", "stubs")
        touch(top, "pkg-config/cudart.pc")

    def math(names: list[str]) -> Fill:
        def fill(top: Path) -> None:
            libraries(top / "lib", names, major)
            touch(top, *(f"include/{name}.h" for name in names))

        return fill

    fills: dict[str, Fill] = {
        "cuda_nvcc": nvcc,
        "cuda_cudart": cudart,
        "cuda_gdb": lambda top: programs(top, "bin/cuda-gdb"),
        "cuda_sanitizer_api": lambda top: programs(top, "bin/compute-sanitizer"),
        "nsight_compute": lambda top: programs(top, "nsight-compute/1/ncu", "nsight-compute/1/ncu-ui"),
        "nsight_systems": lambda top: programs(top, "target-linux-x64/nsys", "host-linux-x64/nsys-ui"),
    } | {component: math(names) for component, names in MATH.items()}
    feed("cuda", label, {name: (label, redist_archive("cuda", name, label, fill)) for name, fill in fills.items()})


def cudnn() -> None:
    wheel = REAL / "nvidia-cudnn-cu13/nvidia/cudnn"

    def cuda12(top: Path) -> None:
        copy(wheel, top, ".", "include")
        libraries(top / "lib", CUDNN, "9", "int built_for_cuda(void) { return 12; }")

    def cuda13(top: Path) -> None:
        copy(wheel, top, ".", "include")
        copy(wheel / "lib", top, "lib", "libcudnn.so.9", "libcudnn_graph.so.9")
        libraries(top / "lib", CUDNN[2:], "9")

    builds = {f.__name__: redist_archive("cudnn", "cudnn", f"9.14.0.64_{f.__name__}", f) for f in (cuda12, cuda13)}
    feed("cudnn", "9.14.0", {"cudnn": ("9.14.0.64", builds)})


def cutensor() -> None:
    def fill(top: Path) -> None:
        touch(top, "include/cutensor.h")
        for major in ("11", "11.0", "12"):
            source = f"int built_for_cuda(void) {{ return {major[:2]}; }}"
            libraries(top / "lib" / major, ["cutensor", "cutensorMg"], "2", source)

    archive = redist_archive("cutensor", "libcutensor", "2.2.0.0", fill)
    feed("cutensor", "2.2.0", {"libcutensor": ("2.2.0.0", archive)})


def cudss() -> None:
    def fill(top: Path) -> None:
        copy(REAL / "nvidia-cudss-cu13/nvidia/cu13", top, ".", "include", "lib")
        copy(REAL / "cudss-dev/lib", top, "lib", "cmake")
        # conda-forge leaves out the static library, and the CMake files that describe that library.
        (top / "lib/libcudss_static.a").write_text("!<arch>\n")
        for shared in list(top.glob("lib/cmake/cudss/cudss-targets*")):
            text = shared.read_text().replace("cudss-targets", "cudss-static-targets")
            text = re.sub(r"(?<=[ (_])cudss(?=[ )])", "cudss_static", text)
            text = re.sub(r"libcudss\.so[.\d]*", "libcudss_static.a", text)
            shared.with_name(shared.name.replace("-", "-static-", 1)).write_text(text)
        # The CMake files come from an older release.
        for targets in top.glob("lib/cmake/cudss/*"):
            targets.write_text(re.sub(r"libcudss\.so[.\d]+", "libcudss.so.1", targets.read_text()))

    archive = redist_archive("cudss", "libcudss", "1.0.0.35_cuda13", fill)
    feed("cudss", "1.0.0", {"libcudss": ("1.0.0.35", {"cuda13": archive})})


def tensorrt(version: str, name: str, cuda: str, resource: str) -> None:
    major, label = version.split(".")[0], version.rpartition(".")[0]

    def fill(top: Path) -> None:
        # Up to 10.10, bin and lib are links into targets/.
        base = top / "targets/x86_64-linux-gnu" if label == "10.5.0" else top
        lib = base / "lib"
        libraries(lib, ["nvinfer"], major, NVINFER % (resource, label))
        libraries(lib, ["nvinfer_plugin", "nvinfer_vc_plugin", "nvinfer_dispatch", "nvonnxparser"], major)
        if label == "10.16.1":
            copy(REAL / "tensorrt-lean-cu13-libs", base, "lib", "*/libnvinfer_lean.so*")
        else:
            libraries(lib, ["nvinfer_lean"], major)
        for system in ("", "_win"):
            compile_c("", lib / f"libnvinfer_builder_resource{system}{resource}.so.{label}", "-shared")
        libraries(lib / "stubs", ["nvinfer", "cublas"], major)
        compile_c(TRTEXEC, base / "bin/trtexec", f"-L{lib}", "-lnvinfer")
        if base != top:
            for folder in ("bin", "lib"):
                (top / folder).symlink_to(f"targets/x86_64-linux-gnu/{folder}")
        touch(top, "include/NvInfer.h", "include/NvOnnxParser.h", "doc/Acknowledgements.txt", "cmake/config.cmake")

    archive = pack("tensorrt", f"tensorrt/{label}/tars/{name}", f"TensorRT-{version}", fill)
    feed("tensorrt", label, {"tensorrt": (version, {cuda: archive})})


toolkit("12.9.1")
toolkit("13.0.2")
cudnn()
cutensor()
cudss()
tensorrt("10.5.0.18", "TensorRT-10.5.0.18.Linux.x86_64-gnu.cuda-12.6.tar.gz", "cuda12", "")
tensorrt("10.16.1.11", "TensorRT-10.16.1.11.Linux.x86_64-gnu.cuda-13.2.tar.gz", "cuda13", "_ptx")
tensorrt("11.5.0.63", "TensorRT-Enterprise-11.5.0.63-Linux-x86_64-cuda-13.5-Release-external.tar.zst", "cuda13", "_ptx")
