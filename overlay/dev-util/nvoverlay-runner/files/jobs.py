"""Shares a suite's tests among processes that run at the same time."""

import contextlib
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from framework import Broken, Framework
from process import STOP

# More batches spread the work more evenly over the jobs, but each batch has to start a process.
BATCHES_PER_JOB = 8


def in_batches(tests: list[int], names: list[str], jobs: int) -> list[list[int]]:
    """Splits the tests into batches. A small test suite gets a batch for each test."""
    size = max(1, len(tests) // (jobs * BATCHES_PER_JOB))
    # Catch2 tries every pattern on every test, and a few patterns are enough for names that start alike.
    by_name = sorted(tests, key=lambda test: names[test].lower())
    return sorted(sorted(by_name[start : start + size]) for start in range(0, len(tests), size))


def share(batches: list[list[int]], jobs: list[Framework], run: Callable[[Framework, list[int]], bool]) -> None:
    """Runs the batches. Each job takes the next batch when it is free, and stops when `run` returns False."""
    waiting = deque(batches)
    errors: list[Exception] = []

    def next_batch() -> list[int]:
        with contextlib.suppress(IndexError):
            return waiting.popleft()
        return []

    def work(job: Framework) -> None:
        try:
            while not STOP.is_set() and (batch := next_batch()):
                if not run(job, batch):
                    return
        except Broken as problem:
            errors.append(problem)
        except Exception as error:
            # An error in the runner itself ends the whole run, so it is raised before any problem of the suite.
            errors.insert(0, error)
            STOP.set()
            raise

    with ThreadPoolExecutor(len(jobs)) as threads:
        try:
            wait([threads.submit(work, job) for job in jobs])
        except BaseException:
            # Only the main thread receives signals, so it must stop the other threads.
            STOP.set()
            raise
    if errors:
        raise errors[0]
