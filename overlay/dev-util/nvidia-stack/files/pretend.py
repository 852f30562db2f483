"""Checks a choice with `emerge --pretend`, and adds the USE flags and keywords that emerge asks for."""

import os
import re
import subprocess

from request import Refusal
from system import Config, config_folder, trial_root

OPTIONS = [
    *("--ignore-default-opts", "--pretend", "--oneshot", "--update", "--newuse", "--color=n", "--nospinner"),
    # Only the user may lift a mask or accept a licence.
    *("--autounmask=y", "--autounmask-keep-masks=y", "--autounmask-license=n"),
    *("--autounmask-backtrack=y", "--autounmask-unrestricted-atoms=y"),
]
CHANGES = re.compile(r'necessary to proceed:\n \(see "(package\.use|package\.accept_keywords)".*\n((?:.+\n)+)')


def asked_changes(output: str) -> list[tuple[str, str]]:
    """Lists each line that emerge asks for, with the folder of /etc/portage that the line belongs in.
    A line with the keyword ** is left out, because that keyword would accept a live or untested ebuild.
    """
    lines = [(folder, line) for folder, block in CHANGES.findall(output) for line in block.splitlines()]
    return [(folder, line) for folder, line in lines if not line.startswith("#") and not line.endswith("**")]


def confirm(name: str, config: Config, atoms: list[str]) -> str:
    """Adds lines to `config` until `emerge --pretend` succeeds, and returns the output of that last run."""
    while True:
        with trial_root(name, config) as root:
            emerge = subprocess.run(
                ["emerge", *OPTIONS, *atoms],
                env=os.environ | {"PORTAGE_CONFIGROOT": root},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                check=False,
            )
        output = emerge.stdout.replace(f"{root}/etc/portage", str(config_folder()))
        if not emerge.returncode:
            return output
        changes = [(folder, line) for folder, line in asked_changes(output) if line not in config[folder].splitlines()]
        if not changes:
            raise Refusal(f"{output}\nemerge cannot install this choice, for the reason above. Nothing was written.")
        for folder, line in changes:
            config[folder] += f"{line}\n"
