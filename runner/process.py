"""Runs one process under a time limit, and reads its output line by line."""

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

# A line with more bytes than this is cut, so that output without a newline cannot fill the memory.
MAX_LINE = 1 << 16
# This many bytes from the end of the output are kept, to explain why a process died.
TAIL = 2048
# The runner checks this often, in seconds, whether the process has ended. It cannot wait for the pipes to close,
# because a child that the process left behind can keep them open.
POLL = 0.02
# The runner waits this many seconds before each read, so that output which comes a few bytes at a time does not cost a
# wake-up for each piece.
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
    # These variables are added to the runner's own environment. The value None removes a variable.
    environment: dict[str, str | None] = field(default_factory=dict)
    folder: Path | None = None

    def whole_environment(self) -> dict[str, str]:
        return {name: value for name, value in (os.environ | self.environment).items() if value is not None}


def ending_of(status: int) -> str:
    if status < 0:
        return f"died of {SIGNAL_NAMES.get(-status, f'signal {-status}')}"
    return f"ended with status {status}"


def decode(data: bytes) -> str:
    """Decodes UTF-8. Invalid bytes become C escapes, which is also how Catch2 reports them."""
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
        """Returns the exit status, or the negated number of the signal. The value is known once `lines` has ended."""
        return self._child.returncode

    @property
    def tail(self) -> str:
        text = decode(self._tail).strip()
        # Cut between words, because nvoverlay hides secrets in this text and would not recognise half of a secret.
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
        """Yields lines until the process ends. Everything that the process started is then killed."""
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
        # The pipe is also opened for writing, so that it does not look closed before the process has opened it.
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
            # No pipe buffers more than this, so one read empties the pipe.
            chunk = os.read(pipe.fd, 1 << 20)
            if not chunk:
                pipes.unregister(pipe.fd)
            elif pipe.data is Channel.OUTPUT:
                self._tail = (self._tail + chunk)[-TAIL:]
                self._log.write(chunk)
            yield pipe.data, chunk
