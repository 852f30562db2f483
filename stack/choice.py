"""Chooses a CUDA toolkit, and a version of each library that works with that toolkit."""

from dataclasses import dataclass, field, replace

from fit import Machine, compare
from portage.dep import Atom
from request import Refusal, Request
from search import Conflict, Demand, Search, platform_of
from system import Package, System, is_newer
from table import Build, Table
from targets import Target, read_targets


@dataclass
class Pin:
    package: str
    # The version is None if no version of the package can be used.
    version: str | None
    # The versions that cannot be used, each with the reason. The newest version comes first.
    rejected: dict[str, str]

    @property
    def reason(self) -> str | None:
        """Returns the reason why the next newer version cannot be used, or None if no newer version exists."""
        if not self.version and not self.rejected:
            return "Portage masks every version"
        newer = [why for version, why in self.rejected.items() if not self.version or is_newer(version, self.version)]
        return newer[-1] if newer else None


@dataclass
class Choice:
    search: Search
    # Each package that the choice is made for, with the version that was chosen for that package.
    targets: list[tuple[Target, Package]] = field(default_factory=list)
    # The conflicts that keep a target from getting its newest version.
    against_newest: list[Conflict] = field(default_factory=list)
    # The needs of installed packages that the choice meets.
    installed_demands: list[Demand] = field(default_factory=list)
    # The needs of installed packages that the choice does not meet.
    unmet: list[Conflict] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)

    def rank(self) -> tuple[list[int], int, int, bool]:
        """Returns a key for sorting choices. The best choice has the lowest key."""
        return (
            [target.versions.index(package) for target, package in self.targets],
            len(self.unmet),
            sum(not pin.version for pin in self.pins),
            not self.search.toolkit.limits.loads_ptx(self.search.machine),
        )


def runnable_toolkits(system: System, table: Table, machine: Machine, cuda: str | None) -> list[Build]:
    """Lists the toolkits that this machine can run and that Portage does not mask. The newest comes first."""
    visible = {package.version for package in system.visible(f"{table.toolkit}::{table.name}")}
    toolkits = [it for it in table.builds_of(table.toolkit) if platform_of(machine) in it.platforms]
    toolkits = [it for it in toolkits if not cuda or compare(it.version, cuda) == 0]
    wanted = f"CUDA {cuda} on {platform_of(machine)}" if cuda else platform_of(machine)
    if not toolkits:
        raise Refusal(f"The overlay has no CUDA toolkit for {wanted}.")
    obstacles = {it: it.limits.obstacle(machine) or ("" if it.version in visible else "is masked") for it in toolkits}
    if all(obstacles.values()):
        lines = "".join(f"\n  {toolkit.version} {obstacle}" for toolkit, obstacle in obstacles.items())
        raise Refusal(f"The overlay has no CUDA toolkit for {wanted} that can run on this machine:{lines}")
    return [toolkit for toolkit in reversed(toolkits) if not obstacles[toolkit]]


def take_newest(choice: Choice, target: Target) -> None:
    """Adds to the choice the newest version of the target that can be installed.
    If no version can be installed, the function raises the Conflict of the newest version.
    """
    search, conflicts = choice.search, []
    for package in target.versions:
        try:
            if obstacle := search.obstacle(package):
                raise Conflict(Demand(None, target.atom), obstacle)
            demands = search.demands + search.follow(package, target.flags)
            # The dependencies are followed a second time, because one version of a library must meet all demands.
            stricter = replace(search, demands=demands, followed={})
            stricter.follow(package, target.flags)
        except Conflict as conflict:
            conflicts.append(conflict)
            continue
        if package.name in search.table.packages:
            stricter.demands.append(Demand(None, target.atom))
        choice.search = stricter
        choice.targets.append((target, package))
        choice.against_newest += conflicts[:1]
        return
    raise conflicts[0]


def pin(search: Search, name: str) -> Pin:
    reasons = {package.version: search.why_not(package) for package in reversed(search.system.visible(name))}
    usable = [version for version, reason in reasons.items() if not reason]
    rejected = {version: reason for version, reason in reversed(reasons.items()) if reason}
    return Pin(name, usable[-1] if usable else None, rejected)


def choose_with(search: Search, targets: list[Target], consumers: list[tuple[Package, list[Atom]]]) -> Choice:
    choice = Choice(search)
    for target in targets:
        take_newest(choice, target)
    for package, needs in consumers:
        try:
            choice.installed_demands += choice.search.meet(package, needs)
        except Conflict as conflict:
            choice.unmet.append(conflict)
    choice.pins = [pin(choice.search, name) for name in search.table.packages]
    return choice


def hidden_by_masks(conflict: Conflict) -> list[str]:
    return [
        f"The masks that `choose` writes hide {package}::{package.repository}, which would meet this need. "
        f"To use that version anyway, add the line ~{package}::{package.repository} to package.unmask, "
        "and run `choose` again."
        for package in conflict.hidden
    ]


def explain(failures: list[tuple[Search, Conflict]]) -> str:
    """Returns a sentence that names the two demands that conflict.
    The first demand ruled out the newest toolkit. The second demand ruled out a toolkit that meets the first.
    """
    search, first = failures[0]
    second = next((conflict for other, conflict in failures if other.can_meet(first.demand)), first)
    sentence = str(second)
    if second.demand != first.demand:
        toolkit = search.table.toolkit
        sentence = ", but ".join(
            str(it.demand) if it.demand.atom.cp == toolkit else f"{it.demand} ({it.obstacle})" for it in (first, second)
        )
    return "\n".join([f"{sentence}.", *hidden_by_masks(second)])


def choose(system: System, table: Table, machine: Machine, request: Request) -> Choice:
    targets = read_targets(system, request.targets)
    replaced = [*table.packages, *(target.atom.cp for target in targets)]
    consumers = [it for it in system.installed_consumers(table.packages) if it[0].name not in replaced]
    choices, failures = [], []
    for toolkit in runnable_toolkits(system, table, machine, request.cuda):
        search = Search(system, table, machine, toolkit, request.cuda)
        try:
            choices.append(choose_with(search, targets, consumers))
        except Conflict as conflict:
            failures.append((search, conflict))
    if not choices:
        raise Refusal(explain(failures))
    # Among choices of equal rank, min() returns the first, which has the newest toolkit.
    return min(choices, key=Choice.rank)
