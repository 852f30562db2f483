"""Builds the lines that explain a choice to the user."""

import shlex

from choice import Choice, Pin, hidden_by_masks
from files import Record
from fit import Machine
from system import Package, System, is_newer, make_conf_setting, setting, world_atoms
from table import PROGRAM
from targets import FLAG
from texts import variables


def announcement(pin: Pin, note: str | None, installed: Package | None) -> list[str]:
    text = f"  {pin.package} {pin.version or 'cannot be used'}"
    lines = [f"{text} ({note.removeprefix(f'{pin.package}-')})" if note else text]
    if installed and not pin.version:
        lines.append(
            f"    WARNING: version {installed.version} is installed and will be masked. "
            "Remove the package, or it will block updates."
        )
    elif installed and pin.version and is_newer(installed.version, pin.version):
        lines.append(f"    DOWNGRADE from {installed.version}")
    return lines


def pins(choice: Choice) -> list[str]:
    search, limits = choice.search, choice.search.toolkit.limits
    ptx = None
    if not limits.loads_ptx(search.machine):
        ptx = f"only machine code for your GPU will run, because PTX from this toolkit needs driver {limits.ptx_driver}"
    lines = [f"For {search.machine}:"]
    for pin in choice.pins:
        note = ptx if pin.package == search.table.toolkit else pin.reason
        lines += announcement(pin, note, search.system.installed(pin.package))
        pinned = Package(f"{pin.package}-{pin.version}", search.table.name)
        holding = (it for it in choice.installed_demands if it.atom.cp == pin.package and not pinned.matches(it.atom))
        lines += [f"    emerge keeps an older version, because the installed {demand}" for demand in holding]
    return lines


def warnings(choice: Choice) -> list[str]:
    lines = []
    for conflict in choice.against_newest:
        lines += [f"WARNING: an older version is chosen, because {conflict}.", *hidden_by_masks(conflict)]
    for conflict in choice.unmet:
        lines += [f"WARNING: the installed {conflict}.", *hidden_by_masks(conflict)]
    table = choice.search.table
    lines += [
        f"WARNING: your world file names {atom}, so emerge will not take that package from the overlay. "
        f"Afterwards, run: emerge --deselect {atom} && emerge {atom.without_repo}"
        for atom in world_atoms()
        if atom.cp in table.packages and atom.repo not in (None, table.name)
    ]
    if choice.targets and not choice.search.demands and not any(it.flags.get(FLAG) for it, _ in choice.targets):
        named = " or ".join(package.name for _, package in choice.targets)
        lines.append(
            f"WARNING: nothing shows that {named} uses CUDA. "
            "If one of its dependencies uses CUDA, name that dependency with --for too."
        )
    return lines


def lifted_pins(choice: Choice, afterwards: System) -> list[str]:
    """Returns a warning for each pin that the user's package.unmask lifts.
    `afterwards` shows what Portage will see once the files of the choice are written.
    """
    return [
        f"WARNING: your package.unmask lifts a pin, so emerge can install {package}::{package.repository}"
        + (f", although {pin.rejected[package.version]}." if package.version in pin.rejected else ".")
        for pin in choice.pins
        for package in afterwards.visible(pin.package)[:1]
        if package.version != pin.version
    ]


def own_values(machine: Machine, earlier: Record | None) -> dict[str, str]:
    """Returns the values that the user has set for the GPU variables.
    The user's shell may still have the values of the earlier choice, and those values do not count as the user's own.
    """
    written = variables(earlier.machine) if earlier else {}
    values = {
        name: make_conf_setting(name) if setting(name) == written.get(name) else setting(name)
        for name in variables(machine)
    }
    return {name: value for name, value in values.items() if value}


def notes_on_own_values(machine: Machine, own: dict[str, str]) -> list[str]:
    return [
        f'Your own {name}="{own[name]}" stays in use. The value that suits this machine is "{value}".'
        for name, value in variables(machine).items()
        if own.get(name, value) != value
    ]


def next_steps(choice: Choice, own: dict[str, str]) -> list[str]:
    system, table = choice.search.system, choice.search.table
    named = [str(target.atom) for target, _ in choice.targets if target.is_named]
    atoms = shlex.join([f"dev-util/{PROGRAM}", table.toolkit, *named])
    lines = [
        "The files are written. Now run:",
        f"  . /etc/profile && emerge --ask --update --deep --newuse {atoms} @world",
    ]

    # Portage rebuilds nothing when a variable changes, so the user must be given the packages to rebuild.
    values = variables(choice.search.machine) | own
    to_rebuild = []
    for package, _ in system.installed_consumers([table.toolkit]):
        saved = system.saved_variables(package, ["QA_PREBUILT", "SLOT", *values])
        if not saved["QA_PREBUILT"] and any(saved[name] != value for name, value in values.items()):
            to_rebuild.append(f"{package.name}:{saved['SLOT'].partition('/')[0]}".removesuffix(":0"))
    if to_rebuild:
        lines += [
            "Some installed packages were built with other GPU settings. Unless that command rebuilds them, also run:",
            f"  emerge --ask --oneshot --usepkg=n {shlex.join(sorted(to_rebuild))}",
        ]
    return lines
