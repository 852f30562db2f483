"""Runs one test suite.

First all tests run together. Then each failed test gets a second attempt, alone. If one passes then, the suite is
repeated, to find out whether that test is flaky or depends on the other tests or on the files that they write.
"""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from attempts import MAX_MESSAGE, Attempt, Circumstances, Outcome, Round, Standing, settle
from framework import Began, Broken, Ended, Framework
from jobs import in_batches, share
from journal import Journal
from leftovers import Leftovers
from log import Log, SharedLog
from process import Command, Process, decode
from selection import Skip, select

# At most this many failed tests get a second attempt. With more failures the suite is broken, so the rest stay failed.
MAX_SECOND_TRIES = 100


@dataclass
class Settings:
    filters: list[str]
    skips: list[Skip]
    run_skipped: bool
    # The number of tests that run at the same time in the first round.
    jobs: int
    # The folder from which the tests' new files are removed before a repeat.
    work: Path | None


class NothingBegan(Broken):
    def __init__(self, process: Process) -> None:
        super().__init__(f"it {process.ending} before it began a test\n{process.tail}".strip())
        self.was_killed = process.status < 0


def run(framework: Framework, journal: Journal, settings: Settings) -> None:
    try:
        names = framework.list_tests()
        if not names:
            raise Broken("it lists no test")
        suite = Suite(framework, journal, names, settings)
        suite.run_wanted()
    except Broken as problem:
        journal.problem(str(problem))
        return
    if settings.run_skipped:
        suite.try_skipped()


class Suite:
    def __init__(self, framework: Framework, journal: Journal, names: list[str], settings: Settings) -> None:
        selection = select(names, settings.filters, settings.skips)
        self._framework = framework
        self._journal = journal
        self._names = names
        self._work = settings.work
        self._skipped = selection.skipped
        self._wanted = [test for test in selection.chosen if test not in selection.skipped]
        self._jobs = min(settings.jobs, len(self._wanted))
        self._circumstances = Circumstances(shared_the_gpu=self._jobs > 1)
        self._attempts: dict[int, list[Attempt]] = defaultdict(list)
        # The journal lists only the tests that pass the filters, so it has its own positions.
        self._place = {test: place for place, test in enumerate(selection.chosen)}

        skipped = {self._place[test]: reason for test, reason in selection.skipped.items()}
        journal.listed([names[test] for test in selection.chosen], skipped, selection.stale_skips)
        for test, reason in selection.skipped.items():
            print(f"Skipping {names[test]}: {reason}", flush=True)

    def run_wanted(self) -> None:
        leftovers = Leftovers(self._work)
        self._run_first()
        failed = [test for test in self._wanted if self._outcome(test).is_failure][:MAX_SECOND_TRIES]
        for test in failed:
            self._run_together(self._framework, [test], Round.ALONE)
        if any(self._outcome(test) is Outcome.FLAKY for test in failed):
            self._circumstances.removed_files = [decode(os.fsencode(path)) for path in leftovers.remove()]
            # With a single test, the order cannot be the cause, so only a removed file is a reason to repeat.
            if len(self._wanted) > 1 or self._circumstances.removed_files:
                self._run_together(self._framework, self._wanted, Round.REPEAT)

    def try_skipped(self) -> None:
        for test in self._skipped:
            try:
                self._run_together(self._framework, [test], Round.UNSKIPPED)
            except Broken as problem:
                self._record(Ended(test, Outcome.NOT_RUN, message=str(problem)), Round.UNSKIPPED)

    def _outcome(self, test: int) -> Outcome:
        return settle(self._attempts[test], self._circumstances).outcome

    def _run_first(self) -> None:
        jobs = self._framework.jobs(self._jobs) if self._jobs > 1 else [self._framework]
        if len(jobs) > 1:
            share(in_batches(self._wanted, self._names, len(jobs)), jobs, self._run_beside_others)
        self._run_together(jobs[0], [test for test in self._wanted if not self._attempts[test]], Round.FIRST)

    def _run_beside_others(self, job: Framework, tests: list[int]) -> bool:
        """Runs a batch while other jobs are running. Returns whether this job can take another batch."""
        more = f", and {len(tests) - 1} more" if len(tests) > 1 else ""
        log = SharedLog(f"{job.name}: {self._names[tests[0]]}{more}")
        try:
            self._run_together(job, tests, Round.FIRST, log)
        except NothingBegan:
            # The GPU may have no room for one more process. These tests are run when the other jobs have ended.
            return False
        return True

    def _run_together(self, job: Framework, tests: list[int], round: Round, log: Log | None = None) -> None:
        log = log or Log()
        while tests:
            try:
                reached = self._run_process(job, job.command(tests), tests, round, log)
            except NothingBegan as problem:
                # A test's name may contain a random number, and then the name from the listing selects nothing.
                if problem.was_killed or not (command := job.command_by_place(tests[0])):
                    raise
                reached = self._run_process(job, command, tests[:1], round, log)
            tests = [test for test in tests if test not in reached]

    def _run_process(self, job: Framework, command: Command, tests: list[int], round: Round, log: Log) -> set[int]:
        """Runs one process, and returns the tests that it reached. Raises NothingBegan if it reached none."""
        process = job.start(command, log)
        asked = set(tests)
        reached = set()
        # The oldest running test comes first. CTest may add tests that were not requested, to set up a fixture.
        running: list[int] = []
        any_failed = False
        try:
            for event in job.read(process):
                _keep_time(event, running, process, job.overlaps_tests)
                if event.test not in asked:
                    continue
                if isinstance(event, Began):
                    self._journal.began(self._place[event.test])
                    continue
                reached.add(event.test)
                any_failed |= event.outcome.is_failure
                self._record(event, round)
        finally:
            process.kill()

        # Only the oldest test has used up its time. The others start again in the next process.
        unfinished = [test for test in (running[:1] if process.timed_out else running) if test in asked]
        for test in unfinished:
            reached.add(test)
            self._record(_unfinished(test, process), round)
        if not reached:
            raise NothingBegan(process)
        if not unfinished and not _has_ended_normally(job, process, any_failed):
            self._ended_badly(tests, round, process, any_failed)
        return reached

    def _ended_badly(self, tests: list[int], round: Round, process: Process, any_failed: bool) -> None:
        """Records a failure of the process that its tests do not explain, as from a leak checker or a destructor."""
        # If a second attempt passes but its process then fails, the test must not count as flaky.
        if round is Round.UNSKIPPED or (round is Round.ALONE and not any_failed):
            message = f"the process {process.ending} after the test\n{process.tail}"
            self._record(Ended(tests[0], Outcome.CRASHED, process.seconds, message), round)
        else:
            self._journal.problem(f"it {process.ending} outside any test\n{process.tail}".strip())

    def _record(self, ended: Ended, round: Round) -> None:
        message = "" if ended.outcome is Outcome.PASSED else _shortened(ended.message.strip())
        attempt = Attempt(round, ended.outcome, ended.seconds, message)
        self._attempts[ended.test].append(attempt)
        if ended.test in self._skipped:
            standing = Standing(Outcome.SKIPPED_BY_RULE, self._skipped[ended.test])
        else:
            standing = settle(self._attempts[ended.test], self._circumstances)
        self._journal.attempt(self._place[ended.test], attempt, standing)


def _keep_time(event: Began | Ended, running: list[int], process: Process, overlaps_tests: bool) -> None:
    ends_the_others = isinstance(event, Began) and not overlaps_tests
    for test in [test for test in running if test == event.test or ends_the_others]:
        running.remove(test)
        process.clock.end(test)
    if isinstance(event, Began):
        running.append(event.test)
        process.clock.begin(event.test)


def _has_ended_normally(framework: Framework, process: Process, any_failed: bool) -> bool:
    if process.timed_out:
        return False
    if process.status in framework.good_statuses:
        return True
    return any_failed and framework.failures_explain(process.status)


def _shortened(message: str) -> str:
    """Cuts a long message between words, because nvoverlay could not recognise and hide half of a secret."""
    return message if len(message) <= MAX_MESSAGE else message[:MAX_MESSAGE].rsplit(maxsplit=1)[0]


def _unfinished(test: int, process: Process) -> Ended:
    outcome = Outcome.TIMED_OUT if process.timed_out else Outcome.CRASHED
    return Ended(test, outcome, message=f"the process {process.ending} inside the test\n{process.tail}")
