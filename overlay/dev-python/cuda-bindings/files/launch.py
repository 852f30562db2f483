"""The bindings compile a kernel with NVRTC, launch it with the driver, and copy its result back with the runtime."""

import ctypes
from array import array
from typing import Any

from cuda.bindings import driver, nvrtc, runtime

SOURCE = b'extern "C" __global__ void squares(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }'
COUNT = 32


def check(answer: tuple[Any, ...]) -> Any:
    """Each function gives its status, and then its result if it has one."""
    assert answer[0] == 0, repr(answer[0])
    return answer[-1]


check(runtime.cudaSetDevice(0))
gpu = check(runtime.cudaGetDeviceProperties(0))

program = check(nvrtc.nvrtcCreateProgram(SOURCE, b"squares.cu", 0, [], []))
check(nvrtc.nvrtcCompileProgram(program, 1, [f"-arch=sm_{gpu.major}{gpu.minor}".encode()]))
cubin = bytes(check(nvrtc.nvrtcGetCUBINSize(program)))
check(nvrtc.nvrtcGetCUBIN(program, cubin))

module = check(driver.cuModuleLoadData(cubin))
kernel = check(driver.cuModuleGetFunction(module, b"squares"))
result = array("i", [0] * COUNT)
size = COUNT * result.itemsize
memory = check(runtime.cudaMalloc(size))
check(driver.cuLaunchKernel(kernel, 1, 1, 1, COUNT, 1, 1, 0, 0, ((memory,), (ctypes.c_void_p,)), 0))
check(runtime.cudaMemcpy(result, memory, size, runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost))

assert list(result) == [number * number for number in range(COUNT)], result
