"""What the user asks of `choose`."""

import argparse
import re
from dataclasses import dataclass

from fit import Machine, this_machine
from table import command

DESCRIPTION = """Pins the CUDA toolkit and libraries that this machine's GPUs and driver can run, and tells ebuilds
which GPUs to build for. It shows what it would write below /etc, and writes that only if you agree."""


class Refusal(Exception):
    """Says in the user's terms why the request cannot be met."""


@dataclass
class Request:
    gpus: list[int]
    driver: str | None
    cuda: str | None
    # These are the atoms that were given with --for.
    targets: list[str]

    def machine(self) -> Machine:
        """Asks the machine for what the user has not given."""
        found = Machine([], None) if self.gpus and self.driver else this_machine()
        machine = Machine(sorted(set(self.gpus)) or found.gpus, self.driver or found.driver)
        if not machine.gpus or not (machine.driver or machine.is_jetson):
            raise Refusal(
                f"nvidia-smi names no GPU and driver. To learn why, run: {command('check')}\n"
                "You can also give them with --sm and --driver."
            )
        return machine

    def options(self) -> list[str]:
        """Spells the request again, without the targets, which `choose` remembers."""
        given = [*(("--sm", str(gpu)) for gpu in self.gpus), ("--driver", self.driver), ("--cuda", self.cuda)]
        return [f"{option}={value}" for option, value in given if value]


def architecture(text: str) -> int:
    found = re.fullmatch(r"(?:sm_?)?(\d\d?)\.?(\d)[af]?", text.strip().lower())
    if not found or int(found[1]) < 2:
        raise argparse.ArgumentTypeError(f"{text!r} is no GPU architecture; write it like 86, 8.6 or sm_86")
    return int(found[1] + found[2])


def version(text: str) -> str:
    if not re.fullmatch(r"\d{1,4}(\.\d+)*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no version; write it like 580.95.05 or 12.9")
    return text


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = DESCRIPTION
    add = parser.add_argument
    add(
        "--for",
        dest="targets",
        metavar="ATOM",
        action="append",
        default=[],
        help="also suit this package, and turn on its flag `cuda`; later choices remember it",
    )
    add("--sm", type=architecture, action="append", default=[], help="a GPU, such as 86; give one for each kind")
    add("--driver", type=version, help="the driver's version, such as 580.95.05")
    add("--cuda", type=version, help="choose only among these toolkits, such as 12 or 13.4")
    add("--undo", action="store_true", help="remove all that `choose` has written")
    add("--yes", action="store_true", help="do not ask before changing files")
