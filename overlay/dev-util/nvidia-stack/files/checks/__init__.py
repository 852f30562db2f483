"""`nvidia-stack check` says why CUDA does not work, and changes nothing."""

import argparse
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from fit import Machine, loaded_driver, this_machine

from . import accounts, devices, driver, elf, host, kernel, programs, report, toolkit


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Says why CUDA does not work. The command checks the driver, your access to the GPUs and nvcc, "
        "and runs a small kernel on each GPU. The command changes nothing, and does not need root."
    )
    parser.add_argument(
        "program",
        nargs="?",
        type=program,
        metavar="PROGRAM",
        help="also check that this program or library has code for each GPU; the program is read, and never run",
    )
    add_account = partial(parser.add_mutually_exclusive_group().add_argument, dest="account", metavar="NAME")
    add_account("--user", type=accounts.user, help="check whether this user may use the GPUs")
    add_account("--service", type=accounts.service, help="check whether this service may use the GPUs")
    parser.add_argument(
        "--timeout", type=seconds, default=20, help="wait this many seconds for the driver, and for nvcc (default: 20)"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.set_defaults(run=run)


def program(name: str) -> Path:
    path = Path(shutil.which(name) or name)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        raise argparse.ArgumentTypeError(f"{name} is not the path of a readable file, or a program on the PATH")
    return path.resolve()


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise ValueError(text)
    return float(text)


def run(options: argparse.Namespace) -> None:
    you = accounts.you()
    account = options.account or you
    host.forbid_changes()
    with ThreadPoolExecutor() as pool:
        nvcc = toolkit.find_nvcc()
        compiler = pool.submit(toolkit.check_compiler, nvcc, options.timeout)
        limits = pool.submit(toolkit.limits_of, nvcc, options.timeout)

        loaded = elf.load(options.program) if options.program else None
        libcuda = loaded.libcuda if loaded else elf.find(elf.LIBCUDA)
        found = driver.check(libcuda)
        found |= devices.check(account, found["module"].failed or (not libcuda and host.is_container()))
        answer = kernel.Answer()
        if libcuda and not any(found[name].failed for name in driver.CHECKS) and devices.are_ready(you):
            answer = kernel.ask(libcuda.path, account.visible, options.timeout)
        found |= kernel.check(answer, account)

        # If libcuda hangs, nvidia-smi would hang too. So nvidia-smi is asked only if libcuda was not.
        version = driver.version_of(libcuda) or loaded_driver()
        machine = Machine(answer.sms, version) if answer.was_asked else this_machine()
        found["toolkit"] = toolkit.check_fit(limits.result(), machine)
        found["compiler"] = compiler.result()
        if options.program:
            found["program"] = programs.check(options.program, loaded, machine.gpus, answer)
    print(report.as_json(found) if options.json else report.as_text(found))
    raise SystemExit(any(it.failed for it in found.values()))
