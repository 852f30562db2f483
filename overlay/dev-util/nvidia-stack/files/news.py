"""`nvidia-stack news` says how a new choice would differ from the present choice. A hook runs it after each sync."""

import argparse

from choice import Pin
from choose import make_choice, places_of, require_table
from files import Record
from request import Refusal
from system import is_newer, repositories
from table import Table, command


def change(table: Table, pin: Pin, old: str | None) -> str:
    if not old:
        return f"This machine can now run {pin.package} {pin.version}."
    is_gone = all(build.version != old for build in table.builds_of(pin.package))
    if pin.version and is_newer(pin.version, old) and not is_gone:
        return f"This machine can run {pin.package} {pin.version}, but the pinned version is {old}."
    fate = "has left the overlay" if is_gone else "can no longer be used"
    return f"The pinned {pin.package} {old} {fate}. {pin.version or 'No version'} can replace it."


def news(table: Table, record: Record) -> list[str]:
    try:
        machine = record.request.machine()
    except Refusal:
        # nvidia-smi fails between a driver's upgrade and the next reboot.
        machine = record.machine
    try:
        pins = make_choice(table, machine, record.request).pins
    except Refusal as refusal:
        return [f"`choose` would now fail: {refusal}"]
    changed = [pin for pin in pins if pin.version != record.versions.get(pin.package)]
    lines = [change(table, pin, record.versions.get(pin.package)) for pin in changed]
    if machine.gpus != record.machine.gpus:
        lines.append(f"The choice was made for {record.machine}, and this machine now has {machine}.")
    added = [name for name in repositories() if name not in record.repositories]
    return lines + [
        f"The repository ::{name} is new, so its copies of the pinned versions are not masked yet." for name in added
    ]


def run(_: argparse.Namespace) -> None:
    table = require_table()
    record = places_of(table).read_record()
    if not record:
        raise Refusal(f"No versions have been chosen yet. To choose them, run: {command('choose')}")
    if lines := news(table, record):
        print(f"\nNews from ::{table.name}:", *(f"  {line}" for line in lines), sep="\n")
        print(f"To choose again: {command('choose', *record.request.options())}")
