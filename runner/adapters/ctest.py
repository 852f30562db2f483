"""The adapter for CTest.

With --verbose, CTest puts a test's number before each line that the test prints. So a test's output cannot be mistaken
for a line from CTest itself.
"""

import copy
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from framework import Began, Broken, Ended, Framework
from process import Command, Process

from .ctest_output import Output

BEGAN = re.compile(r" +Start +(\d+): ")
PRINTED = re.compile(r"(\d+): (.*)")
ENDED = re.compile(r" *\d+/\d+ Test +#(\d+): (.*)")
STATUS = re.compile(r"\.(?:   |\*\*\*)(Passed|Skipped|Failed|Timeout|Not Run|Exception)(.*?)(?:(\d+\.\d+) sec)?$")
# A script that the project includes may print anything before the listing.
LISTING = re.compile(r'\{\s*"backtraceGraph"')
WHY_NOT_RUN = ("Failed test dependencies", "Could not find executable", "Unable to find required file")


class CTest(Framework):
    failure_status = 8
    overlaps_tests = True
    # CTest stops a slow test by itself and continues. But it lets a test that has its own TIMEOUT run past our limit.
    grace = 2
    _parallel = 1

    @property
    def name(self) -> str:
        return "ctest"

    def list_tests(self) -> list[str]:
        file = self.scratch / "listing.json"
        # CTest has no option that writes the listing to a file.
        command = self._with("sh", "-c", 'ctest --show-only=json-v1 > "$0"', str(file))
        tests = _listed(self.listing(command, file).decode(errors="replace"))
        enabled = {number: test["name"] for number, test in enumerate(tests, start=1) if not _is_disabled(test)}
        self._numbers = list(enabled)
        self._names: list[str] = list(enabled.values())
        return self._names

    def command(self, tests: list[int]) -> Command:
        file = self.scratch / "numbers"
        # CTest reads the first three numbers as a range of tests. The zeros make that range empty.
        file.write_text("0,0,0," + ",".join(str(self._numbers[test]) for test in tests) + "\n")
        options = ["--parallel", str(self._parallel), "--timeout", str(self.limit), "--tests-information", str(file)]
        return self._with("ctest", "--verbose", *options)

    def jobs(self, count: int) -> list[Framework]:
        """Returns a single adapter, because only CTest knows which tests must not run at the same time."""
        adapter = copy.copy(self)
        adapter._parallel = count
        return [adapter]

    def read(self, process: Process) -> Iterator[Began | Ended]:
        by_number = {str(number): test for test, number in enumerate(self._numbers)}
        running: dict[str, Output] = {}
        latest = Output()
        for _, line in process.lines():
            if found := PRINTED.match(line):
                if found[1] in running:
                    running[found[1]].read(found[2])
            elif line.startswith(WHY_NOT_RUN):
                latest.message.add(line)
            elif (found := BEGAN.match(line)) and found[1] in by_number:
                latest = running[found[1]] = Output()
                yield Began(by_number[found[1]])
            elif (found := ENDED.match(line)) and found[1] in by_number:
                test = by_number[found[1]]
                if status := STATUS.search(found[2].removeprefix(self._names[test])):
                    outcome, message = running.pop(found[1], Output()).result(status[1], status[2].rstrip())
                    yield Ended(test, outcome, float(status[3]) if status[3] else None, message)

    def _with(self, *arguments: str) -> Command:
        plain_lines = dict.fromkeys(["CTEST_PROGRESS_OUTPUT", "CTEST_OUTPUT_ON_FAILURE", "CLICOLOR_FORCE"])
        return Command(list(arguments), plain_lines, Path(self.target))


def _listed(output: str) -> Any:
    try:
        *_, start = LISTING.finditer(output)
        return json.JSONDecoder().raw_decode(output, start.start())[0]["tests"]
    except ValueError as error:
        raise Broken(f"its listing cannot be read\n{error}") from error


def _is_disabled(test: dict[str, Any]) -> bool:
    return any(found["name"] == "DISABLED" and found["value"] for found in test.get("properties", []))
