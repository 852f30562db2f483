"""The adapter for Catch2 3.

Catch2's TeamCity reporter names the running test and explains failures, and the Automake reporter gives the outcomes.
The XML reporter has all of that too, but it makes a system call for each character of a name or a path.
"""

import os
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from xml.sax.saxutils import unescape

from attempts import Outcome
from framework import Began, Ended, Framework, Message, cannot_list
from log import NoLog
from process import Channel, Command, Process

from .catch2_patterns import patterns

LISTED = re.compile(r"<Name>([^<]*)</Name>")
# The pattern does not need the end of the line, because the runner cuts a line that is too long.
TEAMCITY = re.compile(r"##teamcity\[(\w+) name='([^|']*(?:\|.[^|']*)*)'(?: \w+='([^|']*(?:\|.[^|']*)*))?")
RESULT = re.compile(r":test-result: (PASS|XFAIL|SKIP|FAIL) ")
OUTCOMES = {"PASS": Outcome.PASSED, "XFAIL": Outcome.PASSED, "SKIP": Outcome.SKIPPED_ITSELF, "FAIL": Outcome.FAILED}
# Catch2 prints this heading before the location of a test's first failure.
HEADING = re.compile(r"\A.*?^\.{70,}\n\n", re.DOTALL | re.MULTILINE)
# The listing writes these characters as C escapes, in upper case.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\\x([0-9a-f]{2})")
# Catch2 obeys Bazel's variables for choosing tests, so this turns them off.
NO_OTHER_FILTER: dict[str, str | None] = {"BAZEL_TEST": None}


class Catch2(Framework):
    # Status 4 means that every test skipped itself. Before 3.7.1 it could also mean four failed assertions, but the
    # report shows those.
    good_statuses = (0, 4)
    failure_status = 42

    def list_tests(self) -> list[str]:
        process = self.start(self._with("--list-tests", "--reporter", "xml"), NoLog())
        listing = "\n".join(line for _, line in process.lines())
        if process.status != 0 or "<MatchingTests" not in listing:
            raise cannot_list(process)
        self._names = [unescape(name).strip(" \t\r\n") for name in LISTED.findall(listing)]
        return self._names

    def command(self, tests: list[int]) -> Command:
        self._running = tests
        self._is_by_place = False
        if len(tests) == len(self._names):
            return self._reporting()
        if len(tests) > 1 and (by_test := patterns(self._names, tests)):
            self._running = sorted(by_test)
            file = self.scratch / "patterns"
            file.write_text("\n".join(dict.fromkeys(by_test.values())), encoding="utf-8")
            return self._reporting("--input-file", str(file))
        return self.command_by_place(tests[0])

    def command_by_place(self, test: int) -> Command:
        self._running = [test]
        self._is_by_place = True
        # A shard with a single test selects that test without using its name.
        return self._reporting("--shard-count", str(len(self._names)), "--shard-index", str(test))

    def read(self, process: Process) -> Iterator[Began | Ended]:
        # Tests may share a name if their tags differ. They run in the order of the listing.
        waiting = defaultdict[str, deque[int]](deque)
        for test in self._running:
            waiting[_comparable(self._names[test])].append(test)

        case = None
        self._failures = 0
        for channel, line in process.lines():
            if channel is not Channel.REPORT:
                continue
            event = TEAMCITY.match(line)
            if event and event[1] == "testStarted":
                if case and case.ended:
                    yield case.ended
                queue = waiting.get(name := _comparable(_unescape(event[2])))
                if queue is None and self._is_by_place and name not in map(_comparable, self._names):
                    [queue] = waiting.values()
                case = Case(queue.popleft()) if queue else None
                if case:
                    yield Began(case.test)
            elif case and event:
                case.note(event[1], event[3])
                self._failures += event[1] == "testFailed"
            elif case and (result := RESULT.match(line)):
                self._failures += result[1] == "FAIL" and not case.has_failed_assertion
                case.end(OUTCOMES[result[1]])
                process.clock.end(case.test)
        self._has_caught_signal = bool(case and case.ended and case.ended.outcome is Outcome.CRASHED)
        if case and case.ended:
            yield case.ended

    def failures_explain(self, status: int) -> bool:
        # Catch2 reports a signal as the running test's failure, and then raises it again.
        # Before 3.7.1, Catch2's exit status was the number of failed assertions.
        return self._has_caught_signal or status == self.failure_status or 0 < status <= self._failures

    def _reporting(self, *selection: str) -> Command:
        options = ["--rng-seed", os.environ.get("GPU_TEST_SEED") or "1", "--durations", "yes"]
        options += ["--reporter", "console::out=-::colour-mode=none"]
        options += ["--reporter", f"teamcity::out={self.report}", "--reporter", f"automake::out={self.report}"]
        return self._with(*options, *selection)

    def _with(self, *options: str) -> Command:
        return Command([os.path.abspath(self.target), "--order", "decl", *options], NO_OTHER_FILTER)


class Case:
    """One test's part of a report. A process that the test forks may also write there, so the last result counts."""

    def __init__(self, test: int) -> None:
        self.test = test
        self.ended: Ended | None = None
        self.has_failed_assertion = False
        self._message = Message()
        self._seconds: float | None = None
        self._fatal = False

    def note(self, event: str, value: str) -> None:
        if event == "testFinished":
            self._seconds = int(value) / 1000
        elif event in ("testFailed", "testIgnored"):
            self.has_failed_assertion |= event == "testFailed"
            place, _, text = HEADING.sub("", _unescape(value)).partition("\n")
            self._fatal |= text.startswith("fatal error condition")
            if reason := re.match(r'explicit skip with message:\n  "(.*)"', text, re.DOTALL):
                self._message.add(reason[1])
            else:
                self._message.add(f"{place}: " + text.replace("\n  ", " "))

    def end(self, outcome: Outcome) -> None:
        self.ended = Ended(self.test, Outcome.CRASHED if self._fatal else outcome, self._seconds, str(self._message))
        self._fatal = False


def _unescape(text: str) -> str:
    return re.sub(r"\|(.)", lambda found: {"n": "\n", "r": "\r"}.get(found[1], found[1]), text)


def _comparable(name: str) -> str:
    """Normalises a test's name, so that the name in the listing equals the name in a run."""
    spelt = UNPRINTABLE.sub(lambda found: f"\\x{int(found[1], 16) if found[1] else ord(found[0]):02X}", name)
    return spelt.strip(" \t\r\n")
