"""The journal, from which nvoverlay decides a cell's verdict. Each event is written at once, as a line of JSON."""

import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attempts import Attempt, Standing

# nvoverlay refuses a larger journal, so the runner must also fail at this size.
MAX_MIB = 256


class TooLarge(Exception):
    def __init__(self) -> None:
        super().__init__(f"the tests' journal is larger than the limit of {MAX_MIB} MiB")


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("ab", buffering=0)
        self._size = self._file.tell()
        self._lock = threading.Lock()

    def read(self) -> Iterator[dict[str, Any]]:
        with self._path.open(encoding="ascii") as lines:
            yield from map(json.loads, lines)

    def suite(self, name: str, framework: str, filters: list[str]) -> None:
        self._write({"event": "suite", "name": name, "framework": framework, "filters": filters})

    def listed(self, tests: list[str], skipped: dict[int, str], stale_skips: list[str]) -> None:
        """Records the list of tests. Later lines identify a test by its position in `tests`."""
        skips = [{"test": test, "reason": reason} for test, reason in skipped.items()]
        self._write({"event": "listed", "tests": tests, "skipped": skips, "stale_skips": stale_skips})

    def began(self, test: int) -> None:
        """Records that a test began. Several tests may be running at the same time."""
        self._write({"event": "began", "test": test})

    def attempt(self, test: int, attempt: Attempt, standing: Standing) -> None:
        fields = {
            "round": attempt.round,
            "outcome": attempt.outcome,
            "seconds": attempt.seconds,
            "message": attempt.message,
        }
        outcome = {"outcome": standing.outcome, "message": standing.message}
        self._write({"event": "attempt", "test": test, "attempt": fields} | outcome)

    def problem(self, message: str) -> None:
        self._write({"event": "problem", "message": message})

    def finish(self, failure: str | None) -> None:
        self._write({"event": "finish", "failure": failure})

    def _write(self, event: dict[str, Any]) -> None:
        line = json.dumps(event).encode() + b"\n"
        with self._lock:
            if self._file.write(line) != len(line):
                raise OSError(f"{self._path}: the disk is full")
            self._size += len(line)
        if self._size > MAX_MIB << 20:
            raise TooLarge
