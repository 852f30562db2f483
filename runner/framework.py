"""The interface to a test framework: list the tests, run them, and read their outcomes."""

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
    # Here and below, a test is identified by its position in the listing.
    test: int


@dataclass(slots=True)
class Ended:
    test: int
    outcome: Outcome
    seconds: float | None = None
    message: str = ""


class Broken(Exception):
    """A failure of the test suite that no single test caused.

    The gate compares the first line of the message between runs. So that line says only how the process ended. Any
    path, count, time or output goes on a later line.
    """


def cannot_list(process: Process) -> Broken:
    return Broken(f"it cannot list its tests: it {process.ending}\n{process.tail}".strip())


class Message:
    """Collects the first lines of a test's failure message."""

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
    # True if one process may run several tests at the same time.
    overlaps_tests = False
    # A framework that stops a slow test by itself gets this many extra seconds to do so.
    grace = 0

    def __init__(self, target: str, scratch: Path, limit: float) -> None:
        """`target` is what the ebuild named, such as a binary. `limit` is in seconds, for each test."""
        self.target = target
        self.limit = limit
        self._take_folder(scratch)

    def _take_folder(self, parent: Path) -> None:
        self.scratch = Path(tempfile.mkdtemp(dir=parent))
        # The report is a named pipe, so `read` gets each line as soon as the process writes it.
        self.report = self.scratch / "report"
        os.mkfifo(self.report)

    @property
    def name(self) -> str:
        """Returns the name that the test suite has in reports."""
        return self.target

    @abstractmethod
    def list_tests(self) -> list[str]:
        """Returns the names of the tests that would run if there were no filter."""

    @abstractmethod
    def command(self, tests: list[int]) -> Command:
        """Returns a command that runs no other tests than these. It must run at least one, and may leave the rest."""

    def command_by_place(self, test: int) -> Command | None:
        """Returns a command that selects a test by position, because the test's name may differ in each process.

        An adapter needs this method only if its `command` selects tests by name.
        """
        return None

    @abstractmethod
    def read(self, process: Process) -> Iterator[Began | Ended]:
        """Follows the process of the latest `command` to its end. A test that begins and never ends has crashed."""

    def failures_explain(self, status: int) -> bool:
        """Checks whether the failed tests that `read` has just found explain this exit status."""
        return status == self.failure_status

    def jobs(self, count: int) -> "list[Framework]":
        """Returns an adapter for each process that is needed to run `count` tests at once."""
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
        """Runs a command that lists the tests in `file`, and returns the contents of that file."""
        process = self.start(command, NoLog())
        process.wait()
        if process.status != 0 or not file.exists():
            raise cannot_list(process)
        return file.read_bytes()
