"""`nvidia-stack check` says why CUDA does not work, and changes nothing."""

import argparse
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fit import Machine, loaded_driver, this_machine

from . import accounts, devices, driver, elf, host, kernel, programs, report, toolkit


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", nargs="?", type=program, metavar="PROGRAM", help="read this program or library too")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--user", dest="account", type=accounts.user, metavar="NAME", help="ask for this user")
    other.add_argument("--service", dest="account", type=accounts.service, metavar="NAME", help="ask for this service")
    parser.add_argument("--timeout", type=seconds, default=20, help="seconds for the driver, and for nvcc (default 20)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=run)


def program(name: str) -> Path:
    path = Path(shutil.which(name) or name)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        raise argparse.ArgumentTypeError(f"{name} is not a file that you can read, here or on the PATH")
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

        # nvidia-smi would hang where libcuda did, so it is only asked in libcuda's place.
        version = driver.version_of(libcuda) or loaded_driver()
        machine = Machine(answer.sms, version) if answer.was_asked else this_machine()
        found["toolkit"] = toolkit.check_fit(limits.result(), machine)
        found["compiler"] = compiler.result()
        if options.program:
            found["program"] = programs.check(options.program, loaded, machine.gpus, answer)
    print(report.as_json(found) if options.json else report.as_text(found))
    raise SystemExit(any(it.failed for it in found.values()))
