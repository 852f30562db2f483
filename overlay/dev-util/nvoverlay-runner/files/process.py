"""One process under a time limit, and what it writes, line by line as it comes."""

import contextlib
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from clock import Clock
from log import Log

# In bytes. A longer line is cut, so that output without a newline cannot fill the memory.
MAX_LINE = 1 << 16
# How many bytes of the output's end are kept, to explain a process that died.
TAIL = 2048
# In seconds. A child that the process left behind can keep the pipes open, so its end is polled for.
POLL = 0.02
# In seconds. Output that comes a few bytes at a time is left to gather, since each read costs a wake-up.
GATHER = 0.001
SIGNAL_NAMES = {number.value: number.name for number in signal.Signals}
# Once this is set, each thread kills its process and exits, and records nothing more.
STOP = threading.Event()


class Channel(Enum):
    # Standard output and error, which also go to the build log.
    OUTPUT = "output"
    # The pipe that the command was given for its report.
    REPORT = "report"


class Line(NamedTuple):
    channel: Channel
    text: str


@dataclass
class Command:
    arguments: list[str]
    # On top of the runner's own. None removes a variable.
    environment: dict[str, str | None] = field(default_factory=dict)
    folder: Path | None = None

    def whole_environment(self) -> dict[str, str]:
        return {name: value for name, value in (os.environ | self.environment).items() if value is not None}


def ending_of(status: int) -> str:
    if status < 0:
        return f"died of {SIGNAL_NAMES.get(-status, f'signal {-status}')}"
    return f"ended with status {status}"


def decode(data: bytes) -> str:
    """Bytes that are no UTF-8 are spelt as in C, which is also how Catch2 reports them."""
    return data.decode(errors="backslashreplace")


class Process:
    def __init__(self, command: Command, report: Path, limit: float, log: Log) -> None:
        """`report` is a named pipe. Raises OSError if the command cannot start."""
        self._started = time.monotonic()
        self.clock = Clock(limit)
        self._report = report
        self._tail = b""
        self._log = log
        self._is_killed = False
        self.timed_out = False
        self.seconds = 0.0
        self._child = subprocess.Popen(
            command.arguments,
            env=command.whole_environment(),
            cwd=command.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    @property
    def status(self) -> int:
        """The exit status, or minus the signal. It is known once `lines` has ended."""
        return self._child.returncode

    @property
    def tail(self) -> str:
        text = decode(self._tail).strip()
        # nvoverlay hides secrets in this text, and would not know half of one.
        return text.split(maxsplit=1)[-1] if text and len(self._tail) == TAIL else text

    @property
    def ending(self) -> str:
        if self.timed_out:
            return "ran out of time"
        return ending_of(self.status)

    def wait(self) -> None:
        for _ in self.lines():
            pass

    def kill(self) -> None:
        """Kills the process and whatever it started."""
        if not self._is_killed:
            self._is_killed = True
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
            self.seconds = time.monotonic() - self._started

    def lines(self) -> Iterator[Line]:
        """Ends with the process. Whatever the process started is killed then."""
        unfinished = dict.fromkeys(Channel, b"")
        for channel, chunk in self._chunks():
            *whole, rest = (unfinished[channel] + chunk).split(b"\n")
            unfinished[channel] = rest[:MAX_LINE]
            for line in whole:
                yield Line(channel, decode(line))
        for channel, rest in unfinished.items():
            if rest:
                yield Line(channel, decode(rest))

    def _chunks(self) -> Iterator[tuple[Channel, bytes]]:
        assert self._child.stdout is not None
        # Opened for writing too, so that it never reads as closed before the process has opened it.
        report = self._report.open("r+b", buffering=0)
        with report, self._child.stdout, contextlib.closing(self._log), selectors.DefaultSelector() as pipes:
            pipes.register(report, selectors.EVENT_READ, Channel.REPORT)
            pipes.register(self._child.stdout, selectors.EVENT_READ, Channel.OUTPUT)
            try:
                while self._child.poll() is None and not self.timed_out:
                    if STOP.is_set():
                        raise SystemExit
                    time.sleep(GATHER)
                    yield from self._read(pipes, POLL)
                    self._log.write(b"")
                    self.timed_out = self.clock.has_run_out() and self._child.poll() is None
            finally:
                self.kill()
            yield from self._read(pipes, 0)

    def _read(self, pipes: selectors.BaseSelector, patience: float) -> Iterator[tuple[Channel, bytes]]:
        for pipe, _ in pipes.select(patience):
            # No pipe holds more than this, so one read empties it.
            chunk = os.read(pipe.fd, 1 << 20)
            if not chunk:
                pipes.unregister(pipe.fd)
            elif pipe.data is Channel.OUTPUT:
                self._tail = (self._tail + chunk)[-TAIL:]
                self._log.write(chunk)
            yield pipe.data, chunk
