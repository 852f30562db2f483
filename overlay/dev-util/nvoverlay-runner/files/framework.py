"""What the runner asks of a test framework: list, run, read."""

import copy
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from attempts import MAX_MESSAGE, Outcome
from log import Log, NoLog
from process import Command, Process


@dataclass(slots=True)
class Began:
    # Here and below, a test is its place in the listing.
    test: int


@dataclass(slots=True)
class Ended:
    test: int
    outcome: Outcome
    seconds: float | None = None
    message: str = ""


class Broken(Exception):
    """A failure of the suite that is no single test's.

    The gate compares the first line of its text between runs. That line says how the process ended, and has no path,
    count, time or output. Those go on later lines.
    """


def cannot_list(process: Process) -> Broken:
    return Broken(f"it cannot list its tests: it {process.ending}\n{process.tail}".strip())


class Message:
    """The start of a test's failure text."""

    def __init__(self) -> None:
        self._text = ""

    def add(self, line: str) -> None:
        if line.strip() and len(self._text) < MAX_MESSAGE:
            self._text += line.strip() + "\n"

    def __str__(self) -> str:
        return self._text.strip()


class Framework(ABC):
    # The exit statuses of a process in which no test failed.
    good_statuses: tuple[int, ...] = (0,)
    # The exit status of a process in which a test failed, and nothing else went wrong.
    failure_status = 1
    # Whether one process may have several tests under way.
    overlaps_tests = False
    # In seconds. A framework that stops a slow test by itself gets this much longer to do so.
    grace = 0

    def __init__(self, target: str, scratch: Path, limit: float) -> None:
        """`target` is what the ebuild named, such as a binary. `limit` is in seconds, for each test."""
        self.target = target
        self.limit = limit
        self._take_folder(scratch)

    def _take_folder(self, parent: Path) -> None:
        self.scratch = Path(tempfile.mkdtemp(dir=parent))
        # A named pipe. What a process writes to it comes to `read` as it is written.
        self.report = self.scratch / "report"
        os.mkfifo(self.report)

    @property
    def name(self) -> str:
        """The suite's name in reports."""
        return self.target

    @abstractmethod
    def list_tests(self) -> list[str]:
        """The names of the tests that a run with no filter would run."""

    @abstractmethod
    def command(self, tests: list[int]) -> Command:
        """Runs these tests and no others. It may leave some for a later process, but not all."""

    def command_by_place(self, test: int) -> Command | None:
        """Runs a test whose name may differ in each process. It is needed only if `command` goes by names."""
        return None

    @abstractmethod
    def read(self, process: Process) -> Iterator[Began | Ended]:
        """Follows the process of the latest `command` to its end. A test that begins and never ends has crashed."""

    def failures_explain(self, status: int) -> bool:
        """Whether the failed tests that `read` has just found are reason enough for this exit status."""
        return status == self.failure_status

    def jobs(self, count: int) -> "list[Framework]":
        """An adapter for each of the processes that it takes to run this many tests at once."""
        copies = [copy.copy(self) for _ in range(count)]
        for adapter in copies:
            adapter._take_folder(self.scratch)
        return copies

    def start(self, command: Command, log: Log) -> Process:
        try:
            return Process(command, self.report, self.limit + self.grace, log)
        except OSError as error:
            raise Broken(f"it cannot be started: {error.strerror}\n{error}") from error

    def listing(self, command: Command, file: Path) -> bytes:
        """Runs a command that lists tests in `file`, and gives that file."""
        process = self.start(command, NoLog())
        process.wait()
        if process.status != 0 or not file.exists():
            raise cannot_list(process)
        return file.read_bytes()
