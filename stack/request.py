"""The options of `nvidia-stack choose`, and the request that they describe."""

import argparse
import re
from dataclasses import dataclass

from fit import Machine, this_machine
from table import command

DESCRIPTION = """Pins the versions of the CUDA toolkit and libraries that this machine's GPUs and driver can run, and
sets the GPU architectures that ebuilds build for. The command shows the files that it would write below /etc, and
writes them only if you agree. The command installs nothing."""


class Refusal(Exception):
    """An error whose message explains to the user why the request cannot be met."""


@dataclass
class Request:
    gpus: list[int]
    driver: str | None
    cuda: str | None
    # The atoms that the user gave with --for.
    targets: list[str]

    def machine(self) -> Machine:
        """Returns the GPUs and the driver. nvidia-smi supplies whichever of the two the user has not given."""
        found = Machine([], None) if self.gpus and self.driver else this_machine()
        machine = Machine(sorted(set(self.gpus)) or found.gpus, self.driver or found.driver)
        if not machine.gpus or not (machine.driver or machine.is_jetson):
            raise Refusal(
                f"nvidia-smi does not report a GPU and a driver. To learn why, run: {command('check')}\n"
                "You can also name the GPU and the driver yourself, with --sm and --driver."
            )
        return machine

    def options(self) -> list[str]:
        """Returns the options that repeat this request. --for is left out, because `choose` remembers the targets."""
        given = [*(("--sm", str(gpu)) for gpu in self.gpus), ("--driver", self.driver), ("--cuda", self.cuda)]
        return [f"{option}={value}" for option, value in given if value]


def architecture(text: str) -> int:
    found = re.fullmatch(r"(?:sm_?)?(\d\d?)\.?(\d)[af]?", text.strip().lower())
    if not found or int(found[1]) < 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not a GPU architecture; write it like 86, 8.6 or sm_86")
    return int(found[1] + found[2])


def version(text: str) -> str:
    if not re.fullmatch(r"\d{1,4}(\.\d+)*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a version; write it like 580.95.05 or 12.9")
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
        help="choose versions that suit this package too, and turn on the package's USE flag `cuda`; "
        "you can repeat this option, and later runs remember the package",
    )
    add(
        "--sm",
        type=architecture,
        action="append",
        default=[],
        help="choose for this GPU architecture, such as 86; repeat the option for each kind of GPU "
        "(default: the GPUs that nvidia-smi reports)",
    )
    add(
        "--driver",
        type=version,
        help="choose for this version of the driver, such as 580.95.05 (default: the version that nvidia-smi reports)",
    )
    add("--cuda", type=version, help="choose only among the CUDA toolkits of this version, such as 12 or 13.4")
    add("--undo", action="store_true", help="remove everything that `choose` has written")
    add("--yes", action="store_true", help="do not ask before changing files; a choice then accepts NVIDIA's licences")
