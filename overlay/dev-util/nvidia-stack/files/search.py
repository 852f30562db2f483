"""Follows a package's dependencies to the overlay's packages, to learn whether it can be installed with one toolkit."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from fit import Machine
from portage.dep import Atom
from system import Dependency, Package, System, repositories, setting
from table import Build, Table
from targets import flags_of


@dataclass(frozen=True)
class Demand:
    # This is None for a demand of the user.
    who: Package | None
    atom: Atom

    def __str__(self) -> str:
        atom = str(self.atom.without_use).removesuffix(":=")
        return f"{self.who} needs {atom}" if self.who else f"--for names {atom}"


@dataclass
class Conflict(Exception):
    demand: Demand
    # This completes the sentence "A needs B, but ...".
    obstacle: str
    # These are the versions in other repositories that would meet the demand, if the overlay has none.
    hidden: list[Package] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.demand}, but {self.obstacle}"


def platform_of(machine: Machine) -> str:
    return "jetson" if machine.is_jetson else setting("ARCH")


def first_that_works(attempts: Iterable[Callable[[], list[Demand]]]) -> list[Demand]:
    """Raises the first Conflict if every attempt has one. With no attempts there are no demands."""
    conflicts = []
    for attempt in attempts:
        try:
            return attempt()
        except Conflict as conflict:
            conflicts.append(conflict)
    if conflicts:
        raise conflicts[0]
    return []


@dataclass
class Search:
    system: System
    table: Table
    machine: Machine
    toolkit: Build
    # This is the user's --cuda, which rules out the toolkits that do not match it.
    cuda: str | None
    # Each of the overlay's packages must meet all of these that name it.
    demands: list[Demand] = field(default_factory=list)
    followed: dict[tuple[Package, str], list[Demand] | Conflict] = field(default_factory=dict)

    def overlay_flags(self) -> dict[str, bool]:
        """Gives the flags that select the builds for this toolkit and this machine."""
        majors = sorted({build.cuda for build in self.table.builds})
        flags = {f"cuda{major}": major == self.toolkit.cuda for major in majors}
        return flags | ({"jetson": True} if self.machine.is_jetson else {})

    def obstacle(self, package: Package) -> str | None:
        """Says why the version itself cannot be used, whatever its dependencies are."""
        if reason := self.unmet_limit(package):
            return f"{package} {reason}"
        if package.name == self.table.toolkit and package.version != self.toolkit.version:
            return f"--cuda names {self.cuda}" if self.cuda else f"the chosen toolkit is {self.toolkit.version}"
        unmet = (it for it in self.demands if it.atom.cp == package.name and not package.matches(it.atom))
        return next(map(str, unmet), None)

    def unmet_limit(self, package: Package) -> str | None:
        builds = [build for build in self.table.builds_of(package.name) if build.version == package.version]
        if package.repository != self.table.name or not builds:
            return None
        builds = [build for build in builds if platform_of(self.machine) in build.platforms]
        if not builds:
            return f"has no build for {platform_of(self.machine)}"
        if builds[0].is_toolkit:
            return builds[0].limits.obstacle(self.machine)
        if build := next((build for build in builds if build.cuda == self.toolkit.cuda), None):
            return build.limits.obstacle(self.machine)
        toolkits = [it for it in self.table.builds_of(self.table.toolkit) if it.cuda in (b.cuda for b in builds)]
        if toolkits and all(toolkit.limits.obstacle(self.machine) for toolkit in toolkits):
            return f"needs CUDA {toolkits[0].cuda}, which {toolkits[0].limits.obstacle(self.machine)}"
        return f"has no build for CUDA {self.toolkit.cuda}"

    def why_not(self, package: Package) -> str | None:
        """Says why the version cannot be used, or one of its dependencies."""
        if obstacle := self.obstacle(package):
            return obstacle
        try:
            self.follow(package, {})
        except Conflict as conflict:
            return str(conflict)
        return None

    def follow(self, package: Package, flags: dict[str, bool]) -> list[Demand]:
        """Gives what the package and its dependencies ask of the overlay's packages, or raises a Conflict."""
        key = package, str(flags)
        if key not in self.followed:
            # A circle of dependencies ends here.
            self.followed[key] = []
            if package.repository == self.table.name:
                flags = self.overlay_flags() | flags
            try:
                self.followed[key] = self.meet(package, self.system.dependencies(package, flags))
            except Conflict as conflict:
                self.followed[key] = conflict
        result = self.followed[key]
        if isinstance(result, Conflict):
            raise result
        return result

    def meet(self, who: Package, dependency: Dependency) -> list[Demand]:
        if isinstance(dependency, Atom):
            return [] if dependency.blocker else self.meet_atom(Demand(who, dependency))
        if dependency[:1] != ["||"]:
            return list(dict.fromkeys(demand for part in dependency for demand in self.meet(who, part)))
        return first_that_works(partial(self.meet, who, choice) for choice in dependency[1:] if self.exists(choice))

    def exists(self, choice: Dependency) -> bool:
        """Checks whether Portage could take this choice of a || group at all."""
        if not isinstance(choice, Atom) or choice.blocker or choice.cp in self.table.packages:
            return True
        return bool(self.system.installed(choice) or self.system.visible(choice))

    def meet_atom(self, demand: Demand) -> list[Demand]:
        is_ours = demand.atom.cp in self.table.packages
        if not is_ours and self.system.installed(demand.atom):
            return []
        # A masked or missing package of another repository is no conflict here, since emerge explains that best.
        packages = self.usable(demand) if is_ours else self.system.visible(demand.atom)
        below = first_that_works(partial(self.follow, package, flags_of(demand.atom)) for package in packages)
        return [demand, *below] if is_ours else below

    def can_meet(self, demand: Demand) -> bool:
        return any(not self.obstacle(package) for package in self.system.visible(demand.atom))

    def usable(self, demand: Demand) -> list[Package]:
        """Lists the versions of one of the overlay's packages that meet the demand, or raises a Conflict."""
        visible = self.system.visible(demand.atom)
        if usable := [package for package in visible if not self.obstacle(package)]:
            return usable
        if visible:
            # The oldest version asks the least of the machine.
            raise Conflict(demand, str(self.obstacle(visible[-1])))
        plain = demand.atom.without_use.without_repo
        found = {name: self.system.existing(f"{plain}::{name}") for name in repositories()}
        if found.pop(self.table.name):
            raise Conflict(demand, "every such version is masked")
        hidden = [packages[0] for packages in found.values() if packages]
        raise Conflict(demand, f"::{self.table.name} has no such version", hidden)
