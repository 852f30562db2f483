"""Reads the system's files and runs the system's programs, without changing the system."""

import ctypes
import os
import resource
import signal
import subprocess
from contextlib import suppress
from glob import glob
from pathlib import Path

PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS, CAP_SYS_MODULE, CAP_MKNOD = 24, 38, 16, 27
CLONE_NEWNS, MS_REC_PRIVATE, MS_REMOUNT_BIND_READ_ONLY = 0x20000, 0x44000, 0x1021


def read(path: str | Path) -> str:
    """Returns the text of a file, or an empty string if the file cannot be read."""
    try:
        return Path(path).read_text(errors="replace").strip()
    except OSError:
        return ""


def is_container() -> bool:
    marks = ["/.dockerenv", "/run/.containerenv", "/run/systemd/container"]
    return any(map(os.path.exists, marks)) or "container" in os.environ or read("/proc/1/comm") == "bwrap"


def forbid_changes() -> None:
    """Keeps libcuda and nvidia-smi from loading kernel modules and from creating device nodes.
    Both would otherwise do that, either as root or through the setuid program nvidia-modprobe.
    """
    libc = ctypes.CDLL(None)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The last two calls succeed only for root, and only root needs them.
    for option, value in (PR_SET_NO_NEW_PRIVS, 1), (PR_CAPBSET_DROP, CAP_SYS_MODULE), (PR_CAPBSET_DROP, CAP_MKNOD):
        libc.prctl(*map(ctypes.c_ulong, (option, value, 0, 0, 0)))
    # This process sees /dev, and any nodes that a container mounts there, as read-only. The nodes can still be opened.
    if libc.unshare(CLONE_NEWNS) == 0 and libc.mount(None, b"/", None, MS_REC_PRIVATE, None) == 0:
        for path in filter(os.path.exists, [b"/dev", *glob(b"/dev/nvidia*")]):
            kept = os.statvfs(path).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
            libc.mount(None, path, None, MS_REMOUNT_BIND_READ_ONLY | kept, None)


def run(command: list[str], timeout: float = 10, **variables: str | None) -> tuple[int | None, str]:
    """Runs a command, and returns its exit status and all of its output.
    The status is None if the time ran out. A variable whose value is None is removed from the environment.
    """
    variables = {**os.environ, "LC_ALL": "C", **variables}
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={name: value for name, value in variables.items() if value is not None},
            start_new_session=True,
        )
    except OSError as error:
        return 127, str(error)
    try:
        output = child.communicate(timeout=timeout)[0]
        return child.returncode, output.decode(errors="replace")
    except subprocess.TimeoutExpired as late:
        return None, (late.output or b"").decode(errors="replace")
    finally:
        # A process that hangs in the driver may never end, so this code does not wait for the killed process.
        if child.returncode is None:
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)


def run_tool(name: str, *arguments: str) -> str:
    """Runs a tool that may be only on root's PATH. Returns its output, or an empty string if the tool fails."""
    status, output = run([name, *arguments], PATH=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
    return output.strip() if status == 0 else ""
