"""Triton compiles a kernel, and the driver runs it. Triton's own launcher needs PyTorch, which depends on Triton."""

import math
from ctypes import CDLL, addressof, byref, c_float, c_int, c_size_t, c_void_p, sizeof

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

SIZE = 128
WARP = 32
# These are the driver's numbers for the two parts of a GPU's architecture.
MAJOR, MINOR = 75, 76


@triton.jit  # type: ignore[untyped-decorator]
def softmax(values: tl.tensor, SIZE: tl.constexpr) -> None:
    places = values + tl.arange(0, SIZE)
    powers = tl.exp(tl.load(places))
    tl.store(places, powers / tl.sum(powers))


def call(function: str, *arguments: object) -> None:
    status = CDLL("libcuda.so.1")[function](*arguments)
    assert status == 0, f"{function} gives {status}"


context, module, function, memory = c_void_p(), c_void_p(), c_void_p(), c_void_p()
major, minor = c_int(), c_int()
call("cuInit", 0)
call("cuDeviceGetAttribute", byref(major), MAJOR, 0)
call("cuDeviceGetAttribute", byref(minor), MINOR, 0)
call("cuDevicePrimaryCtxRetain", byref(context), 0)
call("cuCtxSetCurrent", context)

source = ASTSource(softmax, {"values": "*fp32", "SIZE": "constexpr"}, {"SIZE": SIZE})
kernel = triton.compile(source, GPUTarget("cuda", major.value * 10 + minor.value, WARP))
call("cuModuleLoadData", byref(module), kernel.asm["cubin"])
call("cuModuleGetFunction", byref(function), module, b"softmax")

values = [math.sin(place) for place in range(SIZE)]
array = (c_float * SIZE)(*values)
size = c_size_t(sizeof(array))
call("cuMemAlloc_v2", byref(memory), size)
call("cuMemcpyHtoD_v2", memory, array, size)
# Triton gives each kernel two more arguments, for scratch memory that this one does not use.
unused = c_void_p()
arguments = (c_void_p * 3)(addressof(memory), addressof(unused), addressof(unused))
threads = kernel.metadata.num_warps * WARP
call("cuLaunchKernel", function, 1, 1, 1, threads, 1, 1, kernel.metadata.shared, None, arguments, None)
call("cuMemcpyDtoH_v2", array, memory, size)

total = sum(map(math.exp, values))
for result, value in zip(array, values):
    assert math.isclose(result, math.exp(value) / total, rel_tol=1e-4), list(array)
