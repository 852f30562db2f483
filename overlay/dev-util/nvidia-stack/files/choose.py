"""`nvidia-stack choose` makes a choice, shows it, and writes it if the user agrees."""

import argparse
import shlex
import sys

import texts
from choice import Choice, Pin, choose, hidden_by_masks
from files import Places, Record, require_folders
from fit import Machine
from portage.dep import Atom
from pretend import prove
from request import Refusal, Request
from system import Package, System, has_ebuild, is_newer, read_atom, repositories, setting, trial_root
from table import PROGRAM, Table, find


def require_table() -> Table:
    if not (table := find()):
        raise Refusal("No repository has a metadata/stack.json. Add the overlay to repos.conf, and sync it.")
    if table.name not in repositories():
        raise Refusal(f"Portage does not know ::{table.name}. Add {table.overlay} to repos.conf first.")
    return table


def make_choice(table: Table, machine: Machine, request: Request) -> Choice:
    """Leaves out the masks of any earlier choice, so that every version of the overlay is looked at again."""
    with trial_root(table.name, texts.base_config(table)) as root:
        return choose(System(root), table, machine, request)


def announcement(pin: Pin, note: str | None, installed: Package | None) -> str:
    text = f"{pin.package} {pin.version or 'cannot be used'}"
    if note:
        text += f" ({note.removeprefix(f'{pin.package}-')})"
    if installed and not pin.version:
        text += (
            f"\n    WARNING: {installed.version} is installed, and will be masked. Remove it, or it can block updates"
        )
    elif installed and pin.version and is_newer(installed.version, pin.version):
        text += f"\n    DOWNGRADE from {installed.version}"
    return text


def summary(choice: Choice) -> str:
    machine, limits = choice.search.machine, choice.search.toolkit.limits
    ptx = None if limits.loads_ptx(machine) else f"for native code only: its PTX needs driver {limits.ptx_driver}"
    lines = [f"For {machine}:"]
    for pin in choice.pins:
        note = ptx if pin.package == choice.search.table.toolkit else pin.reason
        lines.append(f"  {announcement(pin, note, choice.search.system.installed(pin.package))}")
    for conflict in choice.passed_over:
        lines += [f"WARNING: an older version is taken, because {conflict}.", *hidden_by_masks(conflict)]
    for conflict in choice.unmet:
        lines += [f"WARNING: the installed {conflict}.", *hidden_by_masks(conflict)]
    return "\n".join(lines)


def own_variables(machine: Machine, earlier: Record | None) -> list[str]:
    """Names the user's own values that differ from the choice, since they take its place."""
    written = texts.variables(earlier.machine) if earlier else {}
    return [
        f'Your own {name}="{setting(name)}" stays in force. The value for this machine is "{value}".'
        for name, value in texts.variables(machine).items()
        if setting(name) not in ("", value, written.get(name))
    ]


def atoms_to_prove(choice: Choice) -> list[str]:
    """Names exact versions, because emerge would skip an update that it cannot make, and still succeed."""
    system, toolkit = choice.search.system, choice.search.table.toolkit
    pins = [it for it in choice.pins if it.version and (it.package == toolkit or system.installed(it.package))]
    atoms = [f"~{pin.package}-{pin.version}" for pin in pins]
    for target, package in choice.targets:
        flags = ",".join(flag if is_on else f"-{flag}" for flag, is_on in target.flags.items())
        atoms.append(f"={package.cpv}::{package.repository}" + (f"[{flags}]" if flags else ""))
    return atoms


def require_consent(question: str, is_given: bool) -> None:
    try:
        answer = "y" if is_given else input(f"{question} [y/N] ")
    except EOFError:
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        raise Refusal("Nothing was written or removed.")


def undo(places: Places, options: argparse.Namespace) -> None:
    if options.targets or options.sm or options.driver or options.cuda:
        raise Refusal("--undo removes the whole choice, so it takes no option but --yes.")
    if not places.existing():
        print("There is nothing to undo.")
        return
    record = places.read_record()
    print(*places.existing(), sep="\n")
    require_consent("Remove these files?", options.yes)
    places.undo(record)
    print("Removed. No package was changed. Log in again, so that your shell forgets the variables.")


def all_targets(given: list[str], earlier: Record | None) -> list[str]:
    """Keeps the packages of earlier choices, which would otherwise lose their flags and the versions that they need."""
    targets = {atom.cp: str(atom) for atom in map(read_atom, given)}
    for atom in (Atom(text, allow_repo=True) for text in (earlier.request.targets if earlier else [])):
        if atom.cp not in targets and has_ebuild(atom):
            print(f"An earlier choice was for {atom}, so this one is too. --undo forgets that.", flush=True)
            targets[atom.cp] = str(atom)
    return list(targets.values())


def run(options: argparse.Namespace) -> None:
    table = require_table()
    places = Places(table.name)
    if options.undo:
        undo(places, options)
        return
    require_folders([*map(places.config, texts.base_config(table)), places.hook])
    earlier = places.read_record()
    request = Request(options.sm, options.driver, options.cuda, all_targets(options.targets, earlier))
    machine = request.machine()

    print("Asking Portage...", file=sys.stderr)
    choice = make_choice(table, machine, request)
    config = texts.config_of(choice)
    try:
        pretended = prove(table.name, config, atoms_to_prove(choice)) if choice.targets else ""
    except Refusal:
        print(summary(choice), flush=True)
        raise

    heading = f"# Written by `nvidia-stack choose`, for {machine}.\n\n"
    files = {places.config(folder): heading + text for folder, text in config.items()}
    files |= {places.environment: heading + texts.environment(machine), places.hook: texts.sync_hook(table)}
    for path, text in files.items():
        print(f"==> {path}{', in place of what it holds now' if path.exists() else ''}\n{text}")
    print(summary(choice), *own_variables(machine, earlier), sep="\n")
    print(pretended)

    require_consent("Write these files, and so accept those licences?", options.yes)
    versions = {pin.package: pin.version for pin in choice.pins}
    places.write(files, Record(request, machine, versions, repositories(), earlier.folders if earlier else []))
    atoms = shlex.join([f"dev-util/{PROGRAM}", table.toolkit, *(str(target.atom) for target, _ in choice.targets)])
    print(f"Written. Now run:\n  . /etc/profile && emerge --ask --update --deep --newuse {atoms} @world")
