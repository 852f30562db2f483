"""Checks that the GPU's device nodes exist, and that an account may open them."""

import grp
import os
import re
import stat
from fnmatch import fnmatch
from glob import glob
from shlex import quote

from . import driver, host, packages
from .accounts import Account, change_unit, restart
from .report import NOT_REACHED, Result

CONTROL, UVM, MODPROBE = "/dev/nvidiactl", "/dev/nvidia-uvm", "/usr/bin/nvidia-modprobe"


def majors() -> dict[str, int]:
    listing = host.read("/proc/devices").partition("Block")[0]
    return {name: int(number) for number, name in re.findall(r"(\d+) (\S+)", listing)}


def needed_nodes() -> list[list[str]]:
    """Returns groups of device nodes. CUDA needs one node from each group.
    One node is enough, because a container or a job may get only some of the GPUs.
    """
    if special := driver.special_node():
        return [[special]] if special == "/dev/dxg" else [[special], ["/dev/nvmap"]]
    return [[CONTROL], sorted(glob("/dev/nvidia[0-9]*")) or ["/dev/nvidia0"], [UVM]]


def fault_of(node: str) -> str | None:
    if node == UVM and os.path.isdir("/sys/module/nvidia") and not os.path.isdir("/sys/module/nvidia_uvm"):
        return "The kernel module nvidia-uvm is not loaded."
    if not os.path.exists(node):
        return f"{node} is missing."
    if not stat.S_ISCHR((info := os.stat(node)).st_mode):
        return f"{node} is not a character device."
    if node == UVM and majors().get("nvidia-uvm") not in (None, os.major(info.st_rdev)):
        return f"The major device number of {node} differs from the number that the module nvidia-uvm has now."
    return None


def faults() -> dict[str, str]:
    return {nodes[0]: fault for nodes in needed_nodes() if (fault := fault_of(nodes[0])) and all(map(fault_of, nodes))}


def are_ready(you: Account) -> bool:
    return not faults() and all(any(may_open(you, it) for it in nodes) for nodes in needed_nodes())


def check(account: Account, has_no_driver: bool) -> dict[str, Result]:
    if has_no_driver:
        return {"nodes": NOT_REACHED, "access": NOT_REACHED}
    nodes = check_nodes(account)
    needed = [it for it in needed_nodes() if it[0] not in faults()]
    if nodes.status == "warning" and account.uid != 0:
        needed.append([MODPROBE])
    return {"nodes": nodes, "access": check_access(account, needed) if needed else NOT_REACHED}


def check_nodes(account: Account) -> Result:
    if not (found := faults()):
        return Result("ok", f"The device nodes exist: {', '.join(it for nodes in needed_nodes() for it in nodes)}.")
    text = " ".join(found.values())
    if driver.special_node():
        return Result("failed", text, ["modprobe nvmap"], "host" if host.is_container() else "root")
    fix = ["nvidia-modprobe -c 255 -c 0"] * (list(found) != [UVM]) + ["nvidia-modprobe -u -c 0"] * (UVM in found)
    if host.is_container():
        text += " A container gets only the device nodes that the host has when the container starts."
        return Result("failed", text, fix + driver.GIVE_GPUS, "host")
    if "not loaded" in text and not driver.is_installed("nvidia-uvm"):
        return Result("failed", f"{text} The running kernel has no such module.", [driver.REBUILD, *fix])
    is_setuid = os.path.exists(MODPROBE) and os.stat(MODPROBE).st_mode & stat.S_ISUID
    if account.may_gain_root and (is_setuid or account.uid == 0):
        text += " That is usual after a boot. The first CUDA program will fix it, but this check changes nothing."
        return Result("warning", text, fix, "you" if os.access(MODPROBE, os.X_OK) else "root")
    return Result("failed", f"{text} {account} cannot fix that, so root must run the following after each boot.", fix)


def rights(path: str) -> int:
    return {MODPROBE: os.X_OK, "/dev/nvmap": os.R_OK}.get(path, os.R_OK | os.W_OK)


def mode_allows(path: str, uid: int | None, groups: set[int]) -> bool:
    info = os.stat(path)
    mode = info.st_mode >> (6 if info.st_uid == uid else 3 if info.st_gid in groups else 0)
    return uid == 0 or mode & rights(path) == rights(path)


def may_open(account: Account, path: str) -> bool:
    if account.is_you:
        return os.access(path, rights(path))
    groups = account.groups if account.groups_now is None else account.groups_now
    return mode_allows(path, account.uid, groups) and (path == MODPROBE or unit_allows(account.unit, path))


def unit_allows(unit: dict[str, str], node: str) -> bool:
    if unit.get("PrivateDevices") == "yes" and node not in unit.get("BindPaths", ""):
        return False
    rules = [it.partition(" ") for it in unit.get("DeviceAllow", "").splitlines()]
    major = os.major(os.stat(node).st_rdev)
    names = [node, *(f"char-{name}" for name, number in majors().items() if number == major)]
    is_listed = any("w" in mode and fnmatch(name, pattern) for pattern, _, mode in rules for name in names)
    return is_listed or (not rules and unit.get("DevicePolicy", "auto") == "auto")


def check_access(account: Account, needed: list[list[str]]) -> Result:
    if account.uid is None:
        return Result("skipped", f"The user of the service {account.service} is unknown. Name the user with --user.")
    closed = [nodes[0] for nodes in needed if not any(may_open(account, it) for it in nodes)]
    if not closed:
        return Result("ok", f"{account} may open the device nodes.")
    path, every = closed[0], [it for nodes in needed for it in nodes if it != MODPROBE]
    text, info = f"{account} may not use {path}", os.stat(path)
    if path != MODPROBE and not unit_allows(account.unit, path):
        settings = ["PrivateDevices=no", *(f"DeviceAllow={it} rw" for it in every)]
        text += ", because the service's systemd unit limits access to devices."
        return Result("failed", text, change_unit(account, *settings))
    if not account.is_you and "system.posix_acl_access" in os.listxattr(path):
        return Result("skipped", f"{path} has an access control list. Run this check as {account.name}.")
    if mode_allows(path, account.uid, account.groups_now or set()):
        text += ", although the file's mode allows it. The cgroup of a container or of a job may forbid the access."
        if host.is_container():
            return Result("failed", text, driver.GIVE_GPUS, "host")
        return Result("failed", text, ["cat /proc/self/cgroup"], "you")
    if info.st_gid == 0 or not mode_allows(path, account.uid, {info.st_gid}):
        text += f", which has the mode {stat.filemode(info.st_mode)} and the group {info.st_gid}."
        text += " See /etc/modprobe.d/nvidia.conf."
        fix = [f"chgrp video {' '.join(closed)}", f"chmod g+{'x' if path == MODPROBE else 'rw'} {' '.join(closed)}"]
        return Result("failed", text, fix, "host" if host.is_container() else "root")
    return join_group(account, info.st_gid, text)


def join_group(account: Account, gid: int, text: str) -> Result:
    try:
        group = grp.getgrgid(gid).gr_name
    except KeyError:
        group = str(gid)
    if gid in account.groups and account.service:
        text += f", because the service started before its user joined the group {group}."
        return Result("failed", text, [restart(account)])
    if gid in account.groups and not host.is_container():
        text += f", because this login began before the user joined the group {group}."
        text += " Log in again, or run the following to get the group in one shell."
        return Result("failed", text, [f"newgrp {quote(group)}"], "you")
    text += f", because that user is not in the group {group}."
    if host.is_container() and not account.service:
        fix = [f"docker run --group-add {gid} ...", "podman run --group-add keep-groups ..."]
        return Result("failed", text, fix, "host")
    if account.unit:
        return Result("failed", text, change_unit(account, f"SupplementaryGroups={group}"))
    fix = [f"gpasswd -a {quote(account.name)} {quote(group)}"]
    if any(packages.RECORDS.glob(f"acct-user/{account.name}-[0-9]*")):
        # The acct-user package resets the user's groups each time it is emerged, so gpasswd alone would not last.
        variable = f"ACCT_USER_{account.name.upper().replace('-', '_')}_GROUPS_ADD"
        fix.append(packages.add_to_make_conf(f'{variable}="${{{variable}}} {group}"'))
    if account.service:
        return Result("failed", text, [*fix, restart(account)])
    return Result("failed", f"{text} Log in again after you run the following.", fix)
