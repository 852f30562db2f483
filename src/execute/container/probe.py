"""Checks, as Portage's build user, that CUDA starts and sees the GPU that the cell was planned for."""

import ctypes
import glob
import os
import pwd
import sys
from typing import NoReturn

CAUSES = {
    34: "libcuda.so.1 is a stub. Take the stubs folder off the library path.",
    100: "the container sees no GPU.",
    304: "the system denied the driver an operation, such as writing to /proc/self/task.",
    802: "the system is not ready. On NVSwitch machines, start the fabric manager.",
    803: "the driver's libraries and its kernel module differ. Reboot after a driver upgrade.",
    999: "unknown error. Often /dev/nvidia-uvm is missing: run `nvidia-modprobe -u -c 0` on the host.",
}


def fault(message: str) -> NoReturn:
    print(message)
    sys.exit(1)


def become_build_user() -> None:
    try:
        user = pwd.getpwnam("portage")
        os.initgroups(user.pw_name, user.pw_gid)
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
    except (KeyError, OSError) as error:
        fault(f"cannot become the user portage: {error}. A rootless engine needs a range in /etc/subuid.")


def check_device_nodes() -> None:
    for node in glob.glob("/dev/nvidia[0-9c]*") + glob.glob("/dev/nvidia-uvm"):
        if not os.access(node, os.R_OK | os.W_OK):
            fault(
                f"the user portage may not open {node}. A rootless engine cannot pass on the host's groups: "
                "run as root, or give the nodes mode 0666 (NVreg_DeviceFileMode=0666)."
            )


def check_cuda() -> None:
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        fault(f"the container cannot load the driver's library: {error}")
    if status := cuda.cuInit(0):
        fault(f"cuInit gives error {status}: {CAUSES.get(status, 'see CUresult in cuda.h.')}")

    device, uuid = ctypes.c_int(), ctypes.create_string_buffer(16)
    if status := cuda.cuDeviceGet(ctypes.byref(device), 0) or cuda.cuDeviceGetUuid(uuid, device):
        fault(f"the driver gives error {status} when asked for its first GPU")
    expected = os.environ["CUDA_VISIBLE_DEVICES"]
    if uuid.raw.hex() != expected.removeprefix("GPU-").replace("-", ""):
        fault(f"the container has the GPU {uuid.raw.hex()}, and not {expected}")


become_build_user()
check_device_nodes()
check_cuda()
