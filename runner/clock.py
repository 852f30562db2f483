"""The time limit. It restarts for each test, and for each period that a process spends outside any test."""

import time


class Clock:
    def __init__(self, limit: float) -> None:
        """`limit` is in seconds."""
        self._limit = limit
        self._idle_since = time.monotonic()
        # The start time of each running test, with the oldest test first.
        self._began: dict[int, float] = {}

    def begin(self, test: int) -> None:
        self._began.setdefault(test, time.monotonic())

    def end(self, test: int) -> None:
        if self._began.pop(test, None) is not None:
            self._idle_since = time.monotonic()

    def has_run_out(self) -> bool:
        return time.monotonic() > next(iter(self._began.values()), self._idle_since) + self._limit
