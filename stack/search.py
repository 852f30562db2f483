"""Finds out whether a package can be installed with a given CUDA toolkit, by following the package's dependencies."""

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
    # The package that has the dependency, or None if the demand comes from the user.
    who: Package | None
    atom: Atom

    def __str__(self) -> str:
        atom = str(self.atom.without_use).removesuffix(":=")
        return f"{self.who} needs {atom}" if self.who else f"--for asks for {atom}"


@dataclass
class Conflict(Exception):
    demand: Demand
    # The end of the sentence "A needs B, but ...".
    obstacle: str
    # The versions in other repositories that would meet the demand, if no version in the overlay meets it.
    hidden: list[Package] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.demand}, but {self.obstacle}"


def platform_of(machine: Machine) -> str:
    return "jetson" if machine.is_jetson else setting("ARCH")


def first_that_works(attempts: Iterable[Callable[[], list[Demand]]]) -> list[Demand]:
    """Returns the demands of the first attempt that works, or no demands if there are no attempts.
    If every attempt raises a Conflict, the function raises the first Conflict.
    """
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
    # The value of --cuda. Toolkits that do not match the value are ruled out.
    cuda: str | None
    # The demands found so far. A version of an overlay package must meet every demand that names the package.
    demands: list[Demand] = field(default_factory=list)
    followed: dict[tuple[Package, str], list[Demand] | Conflict] = field(default_factory=dict)

    def overlay_flags(self) -> dict[str, bool]:
        """Returns the USE flags that select the builds for this toolkit and this machine."""
        majors = sorted({build.cuda for build in self.table.builds})
        flags = {f"cuda{major}": major == self.toolkit.cuda for major in majors}
        return flags | ({"jetson": True} if self.machine.is_jetson else {})

    def obstacle(self, package: Package) -> str | None:
        """Returns the reason why the version itself cannot be used, if any. Its dependencies are not checked."""
        if reason := self.unmet_limit(package):
            return f"{package} {reason}"
        if package.name == self.table.toolkit and package.version != self.toolkit.version:
            return f"--cuda asks for {self.cuda}" if self.cuda else f"the chosen toolkit is {self.toolkit.version}"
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
        """Returns the reason why the version or one of its dependencies cannot be used, if any."""
        if obstacle := self.obstacle(package):
            return obstacle
        try:
            self.follow(package, {})
        except Conflict as conflict:
            return str(conflict)
        return None

    def follow(self, package: Package, flags: dict[str, bool]) -> list[Demand]:
        """Returns what the package and its dependencies demand of the overlay's packages, or raises a Conflict."""
        key = package, str(flags)
        if key not in self.followed:
            # The empty entry stops the recursion if the dependencies form a cycle.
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
        """Checks whether Portage could use this alternative of a || group at all."""
        if not isinstance(choice, Atom) or choice.blocker or choice.cp in self.table.packages:
            return True
        return bool(self.system.installed(choice) or self.system.visible(choice))

    def meet_atom(self, demand: Demand) -> list[Demand]:
        is_ours = demand.atom.cp in self.table.packages
        if not is_ours and self.system.installed(demand.atom):
            return []
        # A masked or missing package outside the overlay raises no Conflict, because emerge explains that case better.
        packages = self.usable(demand) if is_ours else self.system.visible(demand.atom)
        below = first_that_works(partial(self.follow, package, flags_of(demand.atom)) for package in packages)
        return [demand, *below] if is_ours else below

    def can_meet(self, demand: Demand) -> bool:
        return any(not self.obstacle(package) for package in self.system.visible(demand.atom))

    def usable(self, demand: Demand) -> list[Package]:
        """Lists the versions of an overlay package that meet the demand, or raises a Conflict if there are none."""
        visible = self.system.visible(demand.atom)
        if usable := [package for package in visible if not self.obstacle(package)]:
            return usable
        if visible:
            # The message names the oldest version, because that version needs the least from the machine.
            raise Conflict(demand, str(self.obstacle(visible[-1])))
        plain = demand.atom.without_use.without_repo
        found = {name: self.system.existing(f"{plain}::{name}") for name in repositories()}
        if found.pop(self.table.name):
            raise Conflict(demand, "every such version is masked")
        hidden = [packages[0] for packages in found.values() if packages]
        raise Conflict(demand, f"::{self.table.name} has no such version", hidden)
