"""The adapter for GoogleTest.

GoogleTest writes its report only at the end. If a process dies, only its output shows how far it got.
"""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from attempts import Outcome
from framework import Began, Broken, Ended, Framework, Message
from process import Command, Process, decode

BEGAN = re.compile(r"\[ RUN      \] (.*)")
ENDED = re.compile(r"\[(       OK |  SKIPPED |  FAILED  )\] (.*?)(?:, where .*)? \((\d+) ms\)$")
OUTCOMES = {"OK": Outcome.PASSED, "SKIPPED": Outcome.SKIPPED_ITSELF, "FAILED": Outcome.FAILED}
DISABLED = re.compile(r"(^|[./])DISABLED_")
# A filter cannot escape these characters, and a backslash may stand for a byte that is not UTF-8.
NOT_IN_A_FILTER = re.compile(r"[-:*?\n\\]")
# The report marks a test as completed even if it never began. The only sign is its start time: the epoch, in local
# time.
THE_EPOCH = ("1969", "1970")
NEVER_BEGAN = "the set-up of a global environment stopped the test"


class GoogleTest(Framework):
    # The test that the latest command selected by its position in the listing.
    _by_place: int | None

    def list_tests(self) -> list[str]:
        file = self.scratch / "listing.json"
        listing = self.listing(self._with("--gtest_list_tests", f"--gtest_output=json:{file}"), file)
        self._names = [name for name in _tests(listing, "ended with status 0") if not DISABLED.search(name)]
        return self._names

    def command(self, tests: list[int]) -> Command:
        if len(tests) == len(self._names):
            return self._reporting()
        if plain := [self._names[test] for test in tests if not NOT_IN_A_FILTER.search(self._names[test])]:
            file = self.scratch / "flags"
            file.write_text("--gtest_filter=" + ":".join(plain), encoding="utf-8")
            return self._reporting(f"--gtest_flagfile={file}")
        return self.command_by_place(tests[0])

    def command_by_place(self, test: int) -> Command:
        command = self._reporting()
        # A shard with a single test selects that test without using its name.
        command.environment |= {"GTEST_TOTAL_SHARDS": str(len(self._names)), "GTEST_SHARD_INDEX": str(test)}
        self._by_place = test
        return command

    def read(self, process: Process) -> Iterator[Began | Ended]:
        by_name = {name: test for test, name in enumerate(self._names)}
        seen = {}
        event = None
        for event in _follow(process, by_name, self._by_place):
            if isinstance(event, Ended):
                seen[event.test] = event.outcome
            yield event

        # The report overrides the output, because a test can print anything, and a binary can have its own printer.
        if self._results.exists():
            for name, result in _tests(self._results.read_bytes(), process.ending).items():
                if name not in by_name or result["status"] != "RUN":
                    continue
                if result["timestamp"].startswith(THE_EPOCH):
                    outcome = Outcome.SKIPPED_ITSELF if process.status == 0 else Outcome.NOT_RUN
                    yield Ended(by_name[name], outcome, message=f"{NEVER_BEGAN}\n{process.tail}")
                elif seen.get(by_name[name]) != _outcome(result):
                    message = "\n".join(_text(failure["failure"]) for failure in result.get("failures", []))
                    yield Ended(by_name[name], _outcome(result), float(result["time"].rstrip("s")), message)
        elif process.status == 0 and isinstance(event, Ended):
            raise Broken("it ended with status 0 before it wrote its report")

    def _reporting(self, *selection: str) -> Command:
        self._by_place = None
        self._results = self.scratch / "results.json"
        self._results.unlink(missing_ok=True)
        return self._with("--gtest_color=no", f"--gtest_output=json:{self._results}", *selection)

    def _with(self, *options: str) -> Command:
        # Each of GoogleTest's flags can also be set by an environment variable. Bazel adds one more variable.
        flags = [name for name in os.environ if name.startswith("GTEST_") or name == "TESTBRIDGE_TEST_ONLY"]
        return Command([os.path.abspath(self.target), *options], dict.fromkeys(flags))


def _follow(process: Process, by_name: dict[str, int], by_place: int | None) -> Iterator[Began | Ended]:
    """Reads events from the output. For a test selected by position, adds its name in this process to `by_name`."""
    running = None
    ended = None
    message = Message()
    for _, line in process.lines():
        if (found := BEGAN.search(line)) and by_place is not None and running is None:
            by_name.setdefault(found[1], by_place)
        if found and found[1] in by_name:
            if ended:
                yield ended
            running, ended, message = found[1], None, Message()
            yield Began(by_name[found[1]])
        elif (found := ENDED.search(line)) and found[2] == running:
            ended = Ended(by_name[found[2]], OUTCOMES[found[1].strip()], int(found[3]) / 1000, str(message))
            process.clock.end(ended.test)
        else:
            message.add(line)
    if ended:
        yield ended


def _tests(report: bytes, ending: str) -> dict[str, Any]:
    """Returns the tests of a listing or a report, keyed by their full names."""
    try:
        suites = json.loads(report.decode("latin-1"), strict=False)["testsuites"]
    except ValueError as error:
        raise Broken(f"its report cannot be read, and it {ending}\n{error}") from error
    return {_text(f"{suite['name']}.{test['name']}"): test for suite in suites for test in suite["testsuite"]}


def _text(string: str) -> str:
    """Decodes a string from GoogleTest's JSON, which has one character for each byte."""
    return decode(string.encode("latin-1"))


def _outcome(result: dict[str, Any]) -> Outcome:
    if result.get("failures"):
        return Outcome.FAILED
    return Outcome.PASSED if result["result"] == "COMPLETED" else Outcome.SKIPPED_ITSELF
