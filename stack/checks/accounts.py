"""Finds out the user, the groups and the limits with which a login or a service runs."""

import grp
import os
import pwd
import re
import shlex
from argparse import ArgumentTypeError
from contextlib import suppress
from dataclasses import dataclass, field

from . import host

VISIBLE = "CUDA_VISIBLE_DEVICES"


@dataclass
class Account:
    name: str
    # The id is -1 for a user that systemd creates for one run (DynamicUser). The id is None if the user is unknown.
    uid: int | None
    # The groups that the account will have at its next login or start.
    groups: set[int]
    # The groups of the account's running process, or None if no such process is known.
    groups_now: set[int] | None = None
    is_you: bool = False
    may_gain_root: bool = True
    visible: str | None = None
    service: str | None = None
    # The settings of the service, as `systemctl show` prints them. Only a systemd service has any.
    unit: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"The service {self.service} (user {self.name})" if self.service else f"The user {self.name}"


def group_id(name: str) -> int:
    try:
        return int(name) if name.isdecimal() else grp.getgrnam(name).gr_gid
    except KeyError:
        raise ArgumentTypeError(f"there is no group {name}") from None


def user(name: str, group: str = "") -> Account:
    """Looks up a user. `group` replaces only the primary group, as it does for a service of systemd or OpenRC."""
    try:
        entry = pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
    except KeyError:
        raise ArgumentTypeError(f"there is no user {name}") from None
    groups = os.getgrouplist(entry.pw_name, group_id(group) if group else entry.pw_gid)
    return Account(entry.pw_name, entry.pw_uid, set(groups))


def you() -> Account:
    account = Account(str(os.getuid()), os.getuid(), set())
    with suppress(ArgumentTypeError):
        account = user(account.name)
    account.is_you, account.visible = True, os.environ.get(VISIBLE)
    account.groups_now = {os.getgid(), *os.getgroups()}
    account.may_gain_root = account.uid == 0 or "NoNewPrivs:\t1" not in host.read("/proc/self/status")
    return account


def service(name: str) -> Account:
    if not re.fullmatch(r"\w[\w@.:+-]*", name):
        raise ArgumentTypeError(f"{name} is not a valid name for a service")
    account, pid = systemd(name) if os.path.isdir("/run/systemd/system") else openrc(name)
    account.service = account.unit.get("Id", name)
    ids = dict(re.findall(r"(?m)^(Uid|Gid|Groups):(.*)", host.read(f"/proc/{pid}/status")))
    # OpenRC's pidfile may be out of date, and another process may have that id now. So the user must match too.
    if ids and (account.unit or int(ids["Uid"].split()[0]) == account.uid):
        account.groups_now = set(map(int, f"{ids['Gid']} {ids['Groups']}".split()))
    return account


def systemd(name: str) -> tuple[Account, str]:
    unit: dict[str, str] = {}
    for line in host.run_tool("systemctl", "show", name).splitlines():
        key, _, value = line.partition("=")
        unit[key] = f"{unit[key]}\n{value}" if key in unit else value
    if not unit:
        return Account("unknown", None, set()), "0"
    if unit.get("LoadState") != "loaded":
        raise ArgumentTypeError(f"systemd has no system service {name}")
    is_dynamic = unit.get("DynamicUser") == "yes"
    login, group = unit.get("User") or (name if is_dynamic else "root"), unit.get("Group", "")
    try:
        account = user(login, group)
    except ArgumentTypeError:
        if not is_dynamic:
            raise
        account = Account(login, -1, {it.gr_gid for it in grp.getgrall() if it.gr_name == group})
    account.groups |= set(map(group_id, unit.get("SupplementaryGroups", "").split()))
    account.may_gain_root = not is_dynamic and "yes" not in map(unit.get, ["NoNewPrivileges", "ProtectKernelModules"])
    if VISIBLE not in unit.get("UnsetEnvironment", "").split():
        account.visible = dict(it.partition("=")[::2] for it in shlex.split(unit.get("Environment", ""))).get(VISIBLE)
    account.unit = unit
    return account, unit.get("MainPID", "0")


def openrc(name: str) -> tuple[Account, str]:
    """Returns the account and the process id of an OpenRC service.
    The function reads only plain assignments, and never runs the service's script.
    """
    if not (script := host.read(f"/etc/init.d/{name}")):
        raise ArgumentTypeError(f"systemd is not running, and /etc/init.d/{name} cannot be read")
    files = [f"/etc/conf.d/{it}" for it in (name.partition(".")[0], name)]
    text = "\n".join([*map(host.read, files), script])
    values = {"RC_SVCNAME": name, "SVCNAME": name}

    def expand(use: re.Match[str]) -> str:
        return values.get(use[1] or use[2]) or use[3] or use[0]

    for line in re.findall(r"(?m)^(?:export |: )?(\w+=.*|\"?\$\{\w+:?=.*)", text):
        with suppress(ValueError):
            word = shlex.split(line, comments=True)[0]
            key = re.findall(r"\w+", word)[0]
            value = word.removeprefix(f"{key}=")
            values[key] = re.sub(r"\$(\w+)|\$\{(\w+)(?::?[-=]([^{}]*))?\}", expand, value)
    login = values.get("command_user", "")
    is_hidden = any(os.path.exists(it) and not os.access(it, os.R_OK) for it in files)
    is_set_otherwise = re.search(r"(?m)^\s+command_user=|^[^#\n]*[\s\"'](--user|--chuid|-u)\b", text)
    if not re.fullmatch(r"[\w.:-]*", login) or (not login and is_set_otherwise) or (is_hidden and "$" in script):
        return Account("unknown", None, set()), "0"
    account = user(*(login or "root").split(":")[:2])
    if re.search(rf"(?m)^export {VISIBLE}\b", text) and "$" not in values.get(VISIBLE, "$"):
        account.visible = values[VISIBLE]
    state = f"/run/openrc/options/{name}"
    return account, host.read(f"{state}/child_pid") or host.read(host.read(f"{state}/pidfile")) or "0"


def change_unit(account: Account, *settings: str) -> list[str]:
    folder = f"/etc/systemd/system/{account.service}.d"
    write = f"mkdir -p {folder} && printf '%s\\n' {shlex.join(['[Service]', *settings])} >> {folder}/zz-cuda.conf"
    return [write, f"systemctl daemon-reload && {restart(account)}"]


def restart(account: Account) -> str:
    return f"systemctl restart {account.service}" if account.unit else f"rc-service {account.service} restart"
