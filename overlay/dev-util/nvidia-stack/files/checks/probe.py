"""A separate program that runs a kernel on each GPU, through the libcuda that its argument names.
The program prints a line of JSON after each step.
"""

import ctypes
import json
import re
import sys
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p

THREADS = 256
SM_MAJOR, SM_MINOR, JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE = 75, 76, 5, 6
# Every driver since CUDA 9 can compile this version of PTX. Each thread stores the square of its index plus a seed.
PTX = b""".version 6.0
.target sm_30
.address_size 64
.visible .entry squares(.param .u64 out, .param .u32 seed) {
    .reg .u32 %i, %value;
    .reg .u64 %place;
    ld.param.u64 %place, [out];
    ld.param.u32 %value, [seed];
    cvta.to.global.u64 %place, %place;
    mov.u32 %i, %tid.x;
    mad.lo.u32 %value, %i, %i, %value;
    mad.wide.u32 %place, %i, 4, %place;
    st.global.u32 [%place], %value;
    ret;
}
"""


class DriverError(Exception):
    pass


def report(**facts: object) -> None:
    print("\n" + json.dumps(facts), flush=True)


def call(function: str, *arguments: object) -> None:
    if status := getattr(cuda, function)(*arguments):
        name = ctypes.c_char_p()
        cuda.cuGetErrorName(status, byref(name))
        raise DriverError(status, f"{function} returned {(name.value or b'error').decode()} ({status})")


def number(function: str, *arguments: object) -> int:
    value = c_int()
    call(function, byref(value), *arguments)
    return value.value


def newest_ptx() -> list[int]:
    """Returns the newest version of PTX that the driver knows.
    The driver names that version when it refuses a newer one, so this function offers it version 99.0.
    """
    log = ctypes.create_string_buffer(4096)
    options, values = (c_int * 2)(JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE), (c_void_p * 2)(ctypes.addressof(log), len(log))
    cuda.cuModuleLoadDataEx(byref(c_void_p()), PTX.replace(b"6.0", b"99.0"), 2, options, values)
    found = re.search(rb"current version is '(\d+)\.(\d+)", log.value)
    return list(map(int, found.groups())) if found else []


def run_kernel(device: int) -> None:
    context, module, function, memory, seed = c_void_p(), c_void_p(), c_void_p(), c_uint64(), c_uint32(1000 + device)
    result = (c_uint32 * THREADS)()
    size = c_size_t(ctypes.sizeof(result))
    call("cuCtxCreate_v2", byref(context), 0, device)
    report(ptx=newest_ptx())
    call("cuModuleLoadData", byref(module), PTX)
    call("cuModuleGetFunction", byref(function), module, b"squares")
    call("cuMemAlloc_v2", byref(memory), size)
    arguments = (c_void_p * 2)(ctypes.addressof(memory), ctypes.addressof(seed))
    call("cuLaunchKernel", function, 1, 1, 1, THREADS, 1, 1, 0, None, arguments, None)
    call("cuMemcpyDtoH_v2", result, memory, size)
    call("cuCtxDestroy_v2", context)
    if list(result) != [it * it + seed.value for it in range(THREADS)]:
        raise DriverError(0, "the kernel's result differs from the CPU's")


def main() -> None:
    report(cuda=number("cuDriverGetVersion"))
    call("cuInit", 0)
    gpus = {}
    for index in range(number("cuDeviceGetCount")):
        device, name = number("cuDeviceGet", index), ctypes.create_string_buffer(256)
        call("cuDeviceGetName", name, len(name), device)
        sm = 10 * number("cuDeviceGetAttribute", SM_MAJOR, device) + number("cuDeviceGetAttribute", SM_MINOR, device)
        gpus[f"GPU {index} ({name.value.decode(errors='replace')}, sm_{sm})"] = device, sm
    report(sms=sorted({sm for _, sm in gpus.values()}), gpus=list(gpus))
    for label, (device, _) in gpus.items():
        report(gpu=label)
        run_kernel(device)


if __name__ == "__main__":
    try:
        cuda = ctypes.CDLL(sys.argv[1])
        main()
    except DriverError as error:
        report(status=error.args[0], error=error.args[1])
    except (OSError, AttributeError) as error:
        report(status=-1, error=str(error))
