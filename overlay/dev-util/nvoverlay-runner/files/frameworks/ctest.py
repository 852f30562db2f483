"""CTest. With --verbose it puts a test's number before each line that the test prints, so none can pass for its own."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attempts import Outcome
from framework import Began, Ended, Framework, Message
from process import Command, Process

BEGAN = re.compile(r" +Start +(\d+): ")
PRINTED = re.compile(r"(\d+): (.*)")
ENDED = re.compile(r" *\d+/\d+ Test +#(\d+): (.*)")
STATUS = re.compile(r"\.(?:   |\*\*\*)(Passed|Skipped|Failed|Timeout|Not Run|Exception)(.*?)(?:(\d+\.\d+) sec)?$")
OUTCOMES = {
    "Passed": Outcome.PASSED,
    "Skipped": Outcome.SKIPPED_ITSELF,
    "Failed": Outcome.FAILED,
    "Timeout": Outcome.TIMED_OUT,
    "Not Run": Outcome.NOT_RUN,
    "Exception": Outcome.CRASHED,
}
# The last thing that CTest says before a test's own output.
PREAMBLE_END = "Test timeout computed to be:"


class CTest(Framework):
    @property
    def name(self) -> str:
        return "ctest"

    def list_tests(self) -> list[str]:
        file = self.scratch / "listing.json"
        # The listing has no option for a file.
        command = self._with("sh", "-c", 'ctest --show-only=json-v1 > "$0"', str(file))
        tests = json.loads(self.listing(command, file).decode(errors="replace"))["tests"]
        enabled = {number: test["name"] for number, test in enumerate(tests, start=1) if not _is_disabled(test)}
        self._numbers = list(enabled)
        self._names: list[str] = list(enabled.values())
        return self._names

    def command(self, tests: list[int]) -> Command:
        file = self.scratch / "numbers"
        # The first three numbers are a range, which this leaves empty.
        file.write_text("0,0,0," + ",".join(str(self._numbers[test]) for test in tests) + "\n")
        # One at a time, since they share the GPU.
        return self._with("ctest", "--verbose", "--parallel", "1", "--tests-information", str(file))

    def read(self, process: Process) -> Iterator[Began | Ended]:
        by_number = {str(number): test for test, number in enumerate(self._numbers)}
        messages = defaultdict[str, Message](Message)
        for _, line in process.lines():
            if found := PRINTED.match(line):
                if found[2].startswith(PREAMBLE_END):
                    messages.pop(found[1], None)
                else:
                    messages[found[1]].add(found[2])
            elif (found := BEGAN.match(line)) and found[1] in by_number:
                yield Began(by_number[found[1]])
            elif (found := ENDED.match(line)) and found[1] in by_number:
                test = by_number[found[1]]
                if status := STATUS.search(found[2].removeprefix(self._names[test])):
                    message = f"{status[1]}{status[2].rstrip()}\n{messages.pop(found[1], '')}"
                    yield Ended(test, OUTCOMES[status[1]], float(status[3]) if status[3] else None, message)

    def _with(self, *arguments: str) -> Command:
        plain_lines = dict.fromkeys(["CTEST_PROGRESS_OUTPUT", "CTEST_OUTPUT_ON_FAILURE", "CLICOLOR_FORCE"])
        return Command(list(arguments), plain_lines, Path(self.target))


def _is_disabled(test: dict[str, Any]) -> bool:
    return any(found["name"] == "DISABLED" and found["value"] for found in test.get("properties", []))
