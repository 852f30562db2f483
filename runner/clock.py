"""The time limit, which starts anew for each test, and for each stretch of a process outside any test."""

import time


class Clock:
    def __init__(self, limit: float) -> None:
        """`limit` is in seconds."""
        self._limit = limit
        self._idle_since = time.monotonic()
        # The tests that are under way, the oldest first, each with the time at which it began.
        self._began: dict[int, float] = {}

    def begin(self, test: int) -> None:
        self._began.setdefault(test, time.monotonic())

    def end(self, test: int) -> None:
        if self._began.pop(test, None) is not None:
            self._idle_since = time.monotonic()

    def has_run_out(self) -> bool:
        return time.monotonic() > next(iter(self._began.values()), self._idle_since) + self._limit
