"""Chooses the CUDA versions that suit this machine's GPUs, and says why CUDA does not work."""

import argparse
import importlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import checks
import request
from table import PROGRAM


def restart_with_portage() -> None:
    """Restarts this program in the Python that Portage runs on.
    The first python3 on the PATH may belong to a venv, which cannot import Portage.
    """
    try:
        answer = subprocess.check_output(["portageq", "envvar", "PORTAGE_PYM_PATH", "EPREFIX"], text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"This command needs Portage, and portageq does not work: {error}")
    site_packages, prefix = answer.splitlines()
    library = Path(site_packages).parent
    python = library.parent.parent / "bin" / library.name
    if str(python) == sys.executable or not python.exists():
        sys.exit(f"Cannot import Portage from {site_packages}. Run this command with the Python that emerge runs on.")
    arguments = [str(python), "-I", "-B", "-X", "utf8", str(Path(__file__).parent), *sys.argv[1:]]
    os.execve(python, arguments, os.environ | {"PORTAGE_OVERRIDE_EPREFIX": prefix})


def run_with_portage(options: argparse.Namespace) -> None:
    """Imports the command's module only when it is needed, because `check` must also work without Portage."""
    if not importlib.util.find_spec("portage"):
        restart_with_portage()
    try:
        importlib.import_module(options.command).run(options)
    except request.Refusal as refusal:
        sys.exit(str(refusal))


def main() -> None:
    parser = argparse.ArgumentParser(prog=PROGRAM, description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    choose = commands.add_parser("choose", help="pin the CUDA toolkit and libraries that this machine can run")
    request.add_options(choose)
    choose.set_defaults(run=run_with_portage)
    checks.add_command(commands.add_parser("check", help="say why CUDA does not work"))
    news = commands.add_parser("news", help="say whether `choose` would now pin other versions")
    news.set_defaults(run=run_with_portage)
    options = parser.parse_args()
    try:
        options.run(options)
    except KeyboardInterrupt:
        sys.exit(130)


main()
