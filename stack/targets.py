"""Reads the targets, which are the packages that the user names with --for."""

from dataclasses import dataclass

from portage.dep import Atom
from request import Refusal
from system import Package, System, has_ebuild, read_atom

# The USE flag with which ebuilds turn CUDA on.
FLAG = "cuda"


@dataclass
class Target:
    atom: Atom
    # The versions that are not masked. The newest comes first.
    versions: list[Package]
    flags: dict[str, bool]
    # The value is False if the user did not name this package, but named a package that uses CUDA through it.
    is_named: bool


def flags_of(atom: Atom) -> dict[str, bool]:
    if not atom.use:
        return {}
    return dict.fromkeys(sorted(atom.use.enabled), True) | dict.fromkeys(sorted(atom.use.disabled), False)


def spelled(flags: dict[str, bool]) -> list[str]:
    return [flag if is_on else f"-{flag}" for flag, is_on in flags.items()]


def with_earlier(given: list[str], earlier: list[str]) -> list[str]:
    """Adds the targets of earlier choices, which would otherwise lose their USE flags and the versions they need."""
    targets = {(atom.cp, atom.slot): str(atom) for atom in map(read_atom, given)}
    for atom in (Atom(text, allow_repo=True) for text in earlier):
        # The version that the user named earlier may have left its repository.
        kept = atom if has_ebuild(atom) else Atom(f"{atom.cp}{atom.use or ''}")
        if (kept.cp, kept.slot) in targets:
            continue
        if has_ebuild(kept):
            print(
                f"An earlier choice was for {atom}, so this choice is for {kept} too. --undo forgets earlier choices.",
                flush=True,
            )
            targets[kept.cp, kept.slot] = str(kept)
        else:
            print(f"An earlier choice was for {atom}, but no repository has that package now.", flush=True)
    return list(targets.values())


def read_target(system: System, atom: Atom, is_named: bool) -> Target:
    versions = system.visible(atom)
    if not versions:
        raise Refusal(f"Every version of {atom} is masked. `emerge --pretend '{atom}'` says why.")
    flags = ({FLAG: True} if system.has_flag(versions[0], FLAG) else {}) | flags_of(atom)
    for flag, is_on in flags.items():
        if not system.has_flag(versions[0], flag):
            raise Refusal(f"{versions[0]} has no USE flag {flag}.")
        if is_on and system.masks_flag(versions[0], flag):
            raise Refusal(
                f"Your profile masks the USE flag {flag} of {versions[0]}. See use.mask and package.use.mask."
            )
    return Target(atom.without_use, versions, flags, is_named)


def read_targets(system: System, texts: list[str]) -> list[Target]:
    """Returns the named targets, and the dependencies through which those targets use CUDA.
    A package without the flag `cuda` can use the GPU only through its dependencies, so the dependencies get the flag.
    """
    named = [read_target(system, read_atom(text), is_named=True) for text in texts]
    taken = {target.atom.cp for target in named}
    needed = []
    for target in (it for it in named if FLAG not in it.flags):
        for atom in system.dependencies(target.versions[0], target.flags, ("RDEPEND",)):
            if not isinstance(atom, Atom) or atom.blocker or atom.cp in taken or flags_of(atom).get(FLAG) is False:
                continue
            if any(system.has_flag(it, FLAG) and not system.masks_flag(it, FLAG) for it in system.visible(atom)[:1]):
                taken.add(atom.cp)
                plain = Atom(str(atom.without_use).rstrip("=").removesuffix(":"))
                needed.append(read_target(system, plain, is_named=False))
    return named + needed
