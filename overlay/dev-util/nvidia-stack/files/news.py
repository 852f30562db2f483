"""`nvidia-stack news` says how a new choice would differ from the one in force. It runs after each sync."""

import argparse

from choose import make_choice, require_table
from files import Places, Record
from request import Refusal
from system import is_newer, repositories
from table import Table, command


def change(package: str, old: str | None, new: str | None) -> str:
    if not old:
        return f"This machine can now run {package} {new}."
    if new and is_newer(new, old):
        return f"This machine can run {package} {new}, and is pinned at {old}."
    return f"{package} {old} is pinned, but is gone or no longer suits this machine. " + (
        f"{new} would take its place." if new else "No version can take its place."
    )


def news(table: Table, record: Record) -> list[str]:
    try:
        machine = record.request.machine()
    except Refusal:
        # nvidia-smi fails between a driver's upgrade and the next reboot.
        machine = record.machine
    try:
        pins = make_choice(table, machine, record.request).pins
    except Refusal as refusal:
        return [f"The choice can no longer be made: {refusal}"]
    changed = [pin for pin in pins if pin.version != record.versions.get(pin.package)]
    lines = [change(pin.package, record.versions.get(pin.package), pin.version) for pin in changed]
    if machine.gpus != record.machine.gpus:
        lines.append(f"The choice was made for {record.machine}, and this machine now has {machine}.")
    added = [name for name in repositories() if name not in record.repositories]
    return lines + [f"::{name} is new, so its copies of the pinned versions are not masked yet." for name in added]


def run(_: argparse.Namespace) -> None:
    table = require_table()
    record = Places(table.name).read_record()
    if not record:
        raise Refusal(f"No choice has been made yet. {command('choose')} makes one.")
    if lines := news(table, record):
        print(f"\nNews of ::{table.name}:", *(f"  {line}" for line in lines), sep="\n")
        print(f"To choose again: {command('choose', *record.request.options())}")
