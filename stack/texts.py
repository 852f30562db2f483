"""Turns a choice into the texts of the files that Portage reads."""

import shlex

from choice import Choice, Pin
from fit import Machine
from system import Config, is_newer, repositories, setting
from table import STARTER, Table
from targets import Target, spelled


def base_config(table: Table) -> Config:
    """Returns the settings that are the same for every choice. Most come from the overlay's metadata/etc-portage."""
    config = {"package.accept_keywords": "", "package.use": ""}
    config |= {file.name: file.read_text() for file in sorted((table.overlay / "metadata/etc-portage").glob("*"))}
    others = [name for name in repositories() if name != table.name]
    lines = "".join(f"{package}::{name}\n" for package in table.packages for name in others)
    # package.unmask would be shorter, but it would also lift the masks that the overlay sets for security.
    config["package.mask"] = f"# These packages may come only from ::{table.name}.\n{lines}"
    return config


def masks(pin: Pin, is_toolkit: bool) -> list[tuple[str, str]]:
    """Returns each mask with its reason. emerge shows the reason to a user who asks for a masked version."""
    if not pin.version:
        return [(pin.package, f"{pin.reason}.")]
    # Every revision of the chosen version stays visible, because a revision fixes that version.
    above = f">{pin.package}-{pin.version}-r9999"
    if is_toolkit:
        reason = (
            f"The CUDA toolkit is pinned at {pin.version}. "
            "`nvidia-stack choose --for PACKAGE` chooses a toolkit that suits a package."
        )
        return [(f"{above}\n<{pin.package}-{pin.version}", reason)]
    later = "Run `nvidia-stack choose` again to allow a later version, once this machine can run that version."
    older = [(version, reason) for version, reason in pin.rejected.items() if is_newer(pin.version, version)]
    return [
        (above, f"{pin.reason}.\n# {later}" if pin.reason else later),
        *((f"~{pin.package}-{version}", f"{reason}.") for version, reason in older),
    ]


def flag_line(atom: str, flags: dict[str, bool]) -> str:
    return " ".join([atom, *spelled(flags)]) + "\n"


def add_target(config: Config, target: Target) -> None:
    if target.flags:
        config["package.use"] += flag_line(target.atom.cp, target.flags)
    # ::gentoo's profiles mask the flag `cuda` for a package that is installed as stable.
    testing = f"~{setting('ARCH')}"
    if testing not in setting("ACCEPT_KEYWORDS").split():
        config["package.accept_keywords"] += f"{target.atom.cp} {testing}\n"


def config_of(choice: Choice) -> Config:
    table = choice.search.table
    config = base_config(table)
    entries = [entry for pin in choice.pins for entry in masks(pin, pin.package == table.toolkit)]
    config["package.mask"] += "".join(f"\n# {reason}\n{atoms}\n" for atoms, reason in entries)
    config["package.use"] += flag_line(f"*/*::{table.name}", choice.search.overlay_flags())
    for target, _ in choice.targets:
        add_target(config, target)
    return config


def variables(machine: Machine) -> dict[str, str]:
    """Returns the variables from which ebuilds and their build systems learn which GPUs to build for."""
    dotted = [f"{gpu // 10}.{gpu % 10}" for gpu in machine.gpus]
    return {
        "CUDAARCHS": ";".join(map(str, machine.gpus)),
        "TORCH_CUDA_ARCH_LIST": ";".join(dotted),
    }


def environment(machine: Machine) -> str:
    lines = "".join(f'{name}="{value}"\n' for name, value in variables(machine).items())
    return f"# A value in make.conf, in package.env or in a later file of this folder overrides these values.\n{lines}"


def sync_hook(table: Table) -> str:
    """Returns the script that Portage runs after each sync.
    The script runs the overlay's own copy of this program, because that copy always understands the overlay's table.
    """
    starter = shlex.quote(str(table.overlay / STARTER))
    comment = "# This hook reports when the machine can run newer versions than the pinned ones."
    return f"#!/bin/sh\n{comment}\n[ ! -f {starter} ] || python3 {starter} news\n"
