"""Tells the user what a choice means for this machine."""

import shlex

from choice import Choice, Pin, hidden_by_masks
from files import Record
from fit import Machine
from system import Package, System, is_newer, make_conf_setting, setting
from table import PROGRAM
from targets import FLAG
from texts import variables


def announcement(pin: Pin, note: str | None, installed: Package | None) -> list[str]:
    text = f"  {pin.package} {pin.version or 'cannot be used'}"
    lines = [f"{text} ({note.removeprefix(f'{pin.package}-')})" if note else text]
    if installed and not pin.version:
        lines.append(
            f"    WARNING: {installed.version} is installed and will be masked. Remove it, or it blocks updates"
        )
    elif installed and pin.version and is_newer(installed.version, pin.version):
        lines.append(f"    DOWNGRADE from {installed.version}")
    return lines


def pins(choice: Choice) -> list[str]:
    search, limits = choice.search, choice.search.toolkit.limits
    ptx = (
        None if limits.loads_ptx(search.machine) else f"for native code only: its PTX needs driver {limits.ptx_driver}"
    )
    lines = [f"For {search.machine}:"]
    for pin in choice.pins:
        note = ptx if pin.package == search.table.toolkit else pin.reason
        lines += announcement(pin, note, search.system.installed(pin.package))
        pinned = Package(f"{pin.package}-{pin.version}", search.table.name)
        holding = (it for it in choice.installed_demands if it.atom.cp == pin.package and not pinned.matches(it.atom))
        lines += [f"    emerge keeps an older version, since the installed {demand}" for demand in holding]
    return lines


def warnings(choice: Choice) -> list[str]:
    lines = []
    for conflict in choice.passed_over:
        lines += [f"WARNING: an older version is taken, because {conflict}.", *hidden_by_masks(conflict)]
    for conflict in choice.unmet:
        lines += [f"WARNING: the installed {conflict}.", *hidden_by_masks(conflict)]
    if choice.targets and not choice.search.demands and not any(it.flags.get(FLAG) for it, _ in choice.targets):
        named = " or ".join(package.name for _, package in choice.targets)
        lines.append(f"WARNING: nothing shows that {named} uses CUDA. If a dependency does, give that to --for too.")
    return lines


def lifted_pins(choice: Choice, afterwards: System) -> list[str]:
    """Names each pin that the user's package.unmask lifts. `afterwards` is Portage with the choice's files."""
    return [
        f"WARNING: your package.unmask lifts a pin, so emerge can take {package}::{package.repository}"
        + (f", although {pin.rejected[package.version]}." if package.version in pin.rejected else ".")
        for pin in choice.pins
        for package in afterwards.visible(pin.package)[:1]
        if package.version != pin.version
    ]


def own_values(machine: Machine, earlier: Record | None) -> dict[str, str]:
    """Gives the user's own values of the variables. A shell may still hold those of the earlier choice."""
    written = variables(earlier.machine) if earlier else {}
    values = {
        name: make_conf_setting(name) if setting(name) == written.get(name) else setting(name)
        for name in variables(machine)
    }
    return {name: value for name, value in values.items() if value}


def notes_on_own_values(machine: Machine, own: dict[str, str]) -> list[str]:
    return [
        f'Your own {name}="{own[name]}" stays in force. The value for this machine is "{value}".'
        for name, value in variables(machine).items()
        if own.get(name, value) != value
    ]


def next_steps(choice: Choice, own: dict[str, str]) -> list[str]:
    system, table = choice.search.system, choice.search.table
    named = [str(target.atom) for target, _ in choice.targets if target.is_named]
    atoms = shlex.join([f"dev-util/{PROGRAM}", table.toolkit, *named])
    lines = ["Written. Now run:", f"  . /etc/profile && emerge --ask --update --deep --newuse {atoms} @world"]

    # Portage rebuilds nothing when a variable changes.
    values = variables(choice.search.machine) | own
    stale = []
    for package, _ in system.installed_consumers([table.toolkit]):
        saved = system.saved_variables(package, ["QA_PREBUILT", "SLOT", *values])
        if not saved["QA_PREBUILT"] and any(saved[name] != value for name, value in values.items()):
            stale.append(f"{package.name}:{saved['SLOT'].partition('/')[0]}".removesuffix(":0"))
    if stale:
        lines += [
            "These packages were built with other GPU settings. Unless that command rebuilds them, also run:",
            f"  emerge --ask --oneshot --usepkg=n {shlex.join(sorted(stale))}",
        ]
    return lines
