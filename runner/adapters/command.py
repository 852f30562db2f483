"""The adapter that runs a bash script as one test. The test passes if the script exits with 0."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from attempts import Outcome
from framework import Began, Ended, Framework
from process import Command, Process, decode, ending_of


class Script(Framework):
    @property
    def name(self) -> str:
        return "commands"

    def list_tests(self) -> list[str]:
        self._script = os.fsdecode(sys.stdin.buffer.read())
        return [decode(os.fsencode(self.target))]

    def command(self, tests: list[int]) -> Command:
        folder = Path(tempfile.mkdtemp(prefix="command."))
        if (compiled := _compiled_folder(self.target)).exists():
            shutil.copytree(compiled, folder, symlinks=True, dirs_exist_ok=True)
        return _bash(self._script, folder)

    def read(self, process: Process) -> Iterator[Began | Ended]:
        yield Began(0)
        process.wait()
        # If a signal killed a program, bash exits with 128 plus the signal's number.
        if process.status in range(129):
            outcome = Outcome.PASSED if process.status == 0 else Outcome.FAILED
            yield Ended(0, outcome, process.seconds, f"exit status: {process.status}\n{process.tail}")

    def failures_explain(self, status: int) -> bool:
        """The script is the test, so the test's outcome explains every exit status."""
        return True


def compile_script(name: str) -> bool:
    """Runs the script from the standard input. That script builds the programs for the command called `name`."""
    folder = _compiled_folder(name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    command = _bash(os.fsdecode(sys.stdin.buffer.read()), folder)
    status = subprocess.call(command.arguments, env=command.whole_environment(), cwd=folder)
    if status:
        # Bash replaces itself with the script's last command, so no other process would report that command's crash.
        print(f"the script {ending_of(status)}", file=sys.stderr)
    return status == 0


def _compiled_folder(name: str) -> Path:
    # A command's name can have any character and any length, and a folder's name cannot.
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
    return Path(os.environ.get("GPU_TEST_COMPILED", "gpu-test.compiled"), digest)


def _bash(script: str, folder: Path) -> Command:
    environment: dict[str, str | None] = {}
    if tree := os.environ.get("GPU_TEST_TREE"):
        environment["PATH"] = f"{tree}/bin:{os.environ['PATH']}"
        environment["CPATH"] = f"{tree}/include"
        environment["LIBRARY_PATH"] = environment["LD_LIBRARY_PATH"] = f"{tree}/lib:{tree}/lib64"
    return Command(["bash", "-exo", "pipefail", "-c", script], environment, folder)
