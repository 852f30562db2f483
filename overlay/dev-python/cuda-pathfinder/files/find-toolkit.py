"""cuda-pathfinder finds the default toolkit's files, and the cuBLAS that it loads adds up a vector."""

import os
from ctypes import CDLL, byref, c_float, c_size_t, c_void_p, sizeof
from pathlib import Path

from cuda.pathfinder import find_nvidia_header_directory, load_nvidia_dynamic_lib

TOOLKIT = Path(os.environ.get("EPREFIX", "") + "/opt/cuda").resolve()
HOST_TO_DEVICE = 1


def in_toolkit(path: str) -> str:
    assert Path(path).resolve().is_relative_to(TOOLKIT), path
    return path


in_toolkit(find_nvidia_header_directory("cudart"))
cudart, cublas, nvrtc, nvvm = (
    CDLL(in_toolkit(load_nvidia_dynamic_lib(name).abs_path)) for name in ("cudart", "cublas", "nvrtc", "nvvm")
)

values = (c_float * 32)(*range(32))
size = c_size_t(sizeof(values))
memory, handle, total = c_void_p(), c_void_p(), c_float()
assert cudart.cudaMalloc(byref(memory), size) == 0
assert cudart.cudaMemcpy(memory, values, size, HOST_TO_DEVICE) == 0
assert cublas.cublasCreate_v2(byref(handle)) == 0
assert cublas.cublasSasum_v2(handle, len(values), memory, 1, byref(total)) == 0
assert total.value == sum(values), total.value
