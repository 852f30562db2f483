"""`nvidia-stack choose` chooses versions, shows the files that pin them, and writes the files if the user agrees."""

import argparse
import sys

import summary
import texts
from choice import Choice, choose
from files import Places, Record, require_folders
from fit import Machine
from pretend import confirm
from request import Refusal, Request
from system import System, repositories, trial_root, users_lines
from table import Table, find
from targets import spelled, with_earlier


def require_table() -> Table:
    if not (table := find()):
        raise Refusal("No repository has a metadata/stack.json. Add the overlay to repos.conf, and sync it.")
    if table.name not in repositories():
        raise Refusal(f"Portage does not know the repository ::{table.name}. Add {table.overlay} to repos.conf first.")
    return table


def places_of(table: Table) -> Places:
    return Places(table.name, list(texts.base_config(table)))


def make_choice(table: Table, machine: Machine, request: Request) -> Choice:
    """Makes a choice without the masks of any earlier choice, so that every version in the overlay counts again."""
    with trial_root(table.name, texts.base_config(table)) as root:
        return choose(System(root), table, machine, request)


def atoms_to_confirm(choice: Choice) -> list[str]:
    """Lists the atoms that `emerge --pretend` must be able to install.
    The toolkit's atom has a version. Without one, emerge would skip an update that it cannot make, and still succeed.
    """
    toolkit, *libraries = choice.pins
    atoms = [f"~{toolkit.package}-{toolkit.version}"]
    atoms += [pin.package for pin in libraries if pin.version and choice.search.system.installed(pin.package)]
    for target, package in choice.targets:
        flags = ",".join(spelled(target.flags))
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
        raise Refusal("--undo removes the whole choice, so the only option that you can add to it is --yes.")
    if not places.existing():
        print("There is nothing to undo.")
        return
    record = places.read_record()
    print(*places.existing(), sep="\n")
    require_consent("Remove what `choose` wrote in these files?", options.yes)
    places.undo(record)
    print(
        "The choice is removed. No package was changed. "
        "Log in again, so that your shell forgets CUDAARCHS and TORCH_CUDA_ARCH_LIST."
    )


def run(options: argparse.Namespace) -> None:
    table = require_table()
    places = places_of(table)
    if options.undo:
        undo(places, options)
        return
    require_folders([*map(places.config, places.folders), places.hook])
    earlier = places.read_record()
    targets = with_earlier(options.targets, earlier.request.targets if earlier else [])
    request = Request(options.sm, options.driver, options.cuda, targets)
    machine = request.machine()

    print("Asking Portage...", file=sys.stderr)
    choice = make_choice(table, machine, request)
    config = texts.config_of(choice)
    report = [*summary.pins(choice), *summary.warnings(choice)]
    try:
        pretended = confirm(table.name, config, atoms_to_confirm(choice)) if choice.targets else ""
    except Refusal:
        print(*report, sep="\n", flush=True)
        raise
    with trial_root(table.name, config) as root:
        report += summary.lifted_pins(choice, System(root))
    own = summary.own_values(machine, earlier)

    heading = f"# Written by `nvidia-stack choose`, for {machine}.\n\n"
    files = {
        places.config(folder): heading + text + users_lines(places.config(folder)) for folder, text in config.items()
    }
    files |= {places.environment: heading + texts.environment(machine), places.hook: texts.sync_hook(table)}
    for path, text in files.items():
        print(f"==> {path}{' (replaces the present file)' if path.exists() else ''}\n{text}")
    print(*report, *summary.notes_on_own_values(machine, own), pretended, sep="\n")

    require_consent("Write these files, and accept the licences that they list?", options.yes)
    versions = {pin.package: pin.version for pin in choice.pins}
    places.write(files, Record(request, machine, versions, repositories(), earlier.folders if earlier else []))
    print(*summary.next_steps(choice, own), sep="\n")
