"""Pins the newest CUDA toolkit and libraries that this machine's GPUs and driver can run.

It shows what it would write to /etc/portage, and writes that only if you agree.
"""

import argparse
import json
import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

OVERLAY = Path(__file__).resolve().parent.parent
SNIPPET = OVERLAY / "metadata/etc-portage"
PORTAGE = Path("/etc/portage")
ARCHES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass
class Machine:
    gpus: list[int]
    driver: str


@dataclass
class Build:
    """A line of metadata/stack.json: one version of a package, for one CUDA major."""

    package: str
    version: str
    cuda: int
    arches: list[str]
    # Each is like 86, 80-89, 90- or -79.
    gpus: list[str]
    min_driver: str | None
    max_driver: str | None
    # A toolkit's PTX needs this driver. Its native code runs on older ones.
    ptx_driver: str | None

    def obstacle(self, machine: Machine) -> str | None:
        for gpu in machine.gpus:
            if not any(is_in_range(gpu, text) for text in self.gpus):
                return f"{self.version} does not support sm_{gpu}"
        if self.min_driver and compare(machine.driver, self.min_driver) < 0:
            return f"{self.version} needs driver {self.min_driver} or newer"
        if self.max_driver and compare(machine.driver, self.max_driver) > 0:
            return f"{self.version} needs driver {self.max_driver} or older"
        return None

    def loads_ptx(self, machine: Machine) -> bool:
        return not self.ptx_driver or compare(machine.driver, self.ptx_driver) >= 0


@dataclass
class Choice:
    package: str
    # None if no version can run.
    version: str | None
    mask: str | None
    reason: str


def numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", re.sub(r"-r\d+$", "", version))]


def compare(left: str, right: str) -> int:
    """As far as both go, so that 580 stands for any 580.x."""
    return next((a - b for a, b in zip(numbers(left), numbers(right), strict=False) if a != b), 0)


def is_in_range(gpu: int, text: str) -> bool:
    first, dash, last = text.partition("-")
    return int(first or gpu) <= gpu <= int(last or gpu) if dash else gpu == int(text)


def architecture(text: str) -> int:
    found = re.fullmatch(r"(?:sm_?)?(\d\d?)\.?(\d)[af]?", text.strip().lower())
    if not found or int(found[1]) < 2:
        raise argparse.ArgumentTypeError(f"{text!r} is no GPU architecture; write it like 86, 8.6 or sm_86")
    return int(found[1] + found[2])


def version(text: str) -> str:
    if not re.fullmatch(r"\d{1,4}(\.\d+)*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no version; write it like 580.95.05 or 12.9")
    return text


def read_machine(gpus: list[int], driver: str | None) -> Machine:
    if gpus and driver:
        return Machine(gpus, driver)
    query = ["nvidia-smi", "--query-gpu=index,uuid,compute_cap,driver_version,name", "--format=csv,noheader"]
    try:
        rows = [line.split(", ") for line in subprocess.check_output(query, text=True).splitlines()]
        return Machine(gpus or sorted({architecture(row[2]) for row in rows}), driver or version(rows[0][3]))
    except (OSError, subprocess.CalledProcessError, IndexError, argparse.ArgumentTypeError) as error:
        sys.exit(f"nvidia-smi names no GPU and driver: {error}\nGive them with --sm and --driver.")


def choose_toolkit(toolkits: list[Build], machine: Machine) -> Build:
    """The driver that came with a toolkit is worth more than a newer toolkit."""
    runnable = [toolkit for toolkit in toolkits if not toolkit.obstacle(machine)]
    if not runnable:
        obstacles = "".join(f"\n  {toolkit.obstacle(machine)}" for toolkit in toolkits)
        sys.exit(f"No toolkit here can run on this machine.{obstacles}")
    whole = [toolkit for toolkit in runnable if toolkit.loads_ptx(machine)]
    return whole[-1] if whole else runnable[0]


def pin_toolkit(toolkit: Build, machine: Machine) -> Choice:
    major, minor = numbers(toolkit.version)[:2]
    reason = f"CUDA {major}.{minor}"
    if not toolkit.loads_ptx(machine):
        reason += f", for native code only: its PTX needs driver {toolkit.ptx_driver}"
    return Choice(toolkit.package, toolkit.version, f">={toolkit.package}-{major}.{minor + 1}", reason)


def pin_library(builds: list[Build], cuda: int, machine: Machine) -> Choice:
    """`builds` are one package's, oldest first. A release that comes later is masked only if one before it is."""
    package = builds[0].package
    obstacles: dict[str, str | None] = {it.version: f"{it.version} has no build for CUDA {cuda}" for it in builds}
    obstacles.update({it.version: it.obstacle(machine) for it in builds if it.cuda == cuda})
    too_new, reason = None, ""
    for candidate, obstacle in reversed(obstacles.items()):
        if not obstacle:
            return Choice(package, candidate, too_new and f">={package}-{too_new}", reason)
        too_new, reason = candidate, obstacle
    return Choice(package, None, package, reason)


def configuration(choices: list[Choice], cuda: int, majors: set[int], heading: str) -> dict[str, str]:
    """By file. It is the overlay's snippet, with these choices in place of its own."""
    files = {file.name: file.read_text() for file in sorted(SNIPPET.glob("*"))}
    of_other_repositories = re.findall(r"(?m)^[^#\s]+::\S+$", files.get("package.mask", ""))
    masks = [f"# {choice.reason}\n{choice.mask}" for choice in choices if choice.mask]
    files["package.mask"] = "\n\n".join([heading, "\n".join(of_other_repositories), *masks]) + "\n"
    flags = " ".join(f"{'' if major == cuda else '-'}cuda{major}" for major in sorted(majors))
    files["package.use"] = f"{files.get('package.use', '')}{heading}\n*/*::{overlay_name()} {flags}\n"
    return files


def overlay_name() -> str:
    return (OVERLAY / "profiles/repo_name").read_text().strip()


def announcement(choice: Choice) -> str:
    best = subprocess.check_output(["portageq", "best_version", "/", choice.package], text=True)
    installed = best.strip().removeprefix(f"{choice.package}-")
    text = f"{choice.package} {choice.version or 'cannot be used'}"
    if choice.reason:
        text += f" ({choice.reason})"
    if installed and not choice.version:
        text += f"\n    WARNING: {installed} is installed, and will be masked. Remove it, or it can block the update"
    elif installed and choice.version and compare(installed, choice.version) > 0:
        text += f"\n    DOWNGRADE from {installed}"
    return text


def agrees() -> bool:
    try:
        return input("Write these files, and so accept those licences? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def write(files: dict[Path, str]) -> None:
    for path in files:
        if path.parent.is_file():
            sys.exit(f"{path.parent} is a file. Move it into a folder of that name, and run this again.")
    try:
        for path, text in files.items():
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
    except OSError as error:
        sys.exit(f"Cannot write {error.filename}: {error.strerror}")


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sm", type=architecture, action="append", default=[], help="such as 86; one for each GPU")
    parser.add_argument("--driver", type=version, help="the driver's version")
    parser.add_argument("--cuda", type=version, help="choose only among these toolkits, such as 12 or 13.4")
    parser.add_argument("--yes", action="store_true", help="write the files without asking")
    return parser.parse_args()


def main() -> None:
    asked = options()
    machine = read_machine(asked.sm, asked.driver)
    table = json.loads((OVERLAY / "metadata/stack.json").read_text())
    builds = [Build(**line) for line in table["builds"] if ARCHES.get(platform.machine()) in line["arches"]]

    toolkits = [it for it in builds if it.package == table["toolkit"]]
    toolkits = [it for it in toolkits if not asked.cuda or compare(it.version, asked.cuda) == 0]
    if not toolkits:
        sys.exit(f"The overlay has no toolkit for {f'CUDA {asked.cuda}' if asked.cuda else platform.machine()}.")
    toolkit = choose_toolkit(toolkits, machine)
    choices = [pin_toolkit(toolkit, machine)]
    for package in sorted({it.package for it in builds} - {toolkit.package}):
        choices.append(pin_library([it for it in builds if it.package == package], toolkit.cuda, machine))

    subject = f"{' and '.join(f'sm_{gpu}' for gpu in machine.gpus)} with driver {machine.driver}"
    texts = configuration(choices, toolkit.cuda, {it.cuda for it in builds}, f"# Chosen for {subject}.")
    files = {PORTAGE / name / overlay_name(): text for name, text in texts.items()}
    for path, text in files.items():
        print(f"==> {path}{', in place of what it holds now' if path.exists() else ''}\n{text}")
    print(f"For {subject}:", *(f"  {announcement(choice)}" for choice in choices), sep="\n")

    if not (asked.yes or agrees()):
        sys.exit("Nothing was written.")
    write(files)
    print(f"Written. Now run: emerge --ask --update --deep --newuse {toolkit.package} @world")


main()
