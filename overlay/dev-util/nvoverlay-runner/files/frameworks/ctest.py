"""CTest. With --verbose it puts a test's number before each line that the test prints, so none can pass for its own."""

import json
import re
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
WHY_NOT_RUN = ("Failed test dependencies", "Could not find executable", "Unable to find required file")


class CTest(Framework):
	failure_status = 8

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
		output = Output()
		for _, line in process.lines():
			if found := PRINTED.match(line):
				output.read(found[2])
			elif line.startswith(WHY_NOT_RUN):
				output.message.add(line)
			elif (found := BEGAN.match(line)) and found[1] in by_number:
				output = Output()
				yield Began(by_number[found[1]])
			elif (found := ENDED.match(line)) and found[1] in by_number:
				test = by_number[found[1]]
				if status := STATUS.search(found[2].removeprefix(self._names[test])):
					message = f"{output.message}\n{status[1]}{status[2].rstrip()}"
					yield Ended(test, output.outcome(status[1]), float(status[3]) if status[3] else None, message)

	def _with(self, *arguments: str) -> Command:
		plain_lines = dict.fromkeys(["CTEST_PROGRESS_OUTPUT", "CTEST_OUTPUT_ON_FAILURE", "CLICOLOR_FORCE"])
		return Command(list(arguments), plain_lines, Path(self.target))


class Output:
	"""What the running test has printed."""

	def __init__(self) -> None:
		self.message = Message()
		self._tells_of_failure = False

	def read(self, line: str) -> None:
		self._tells_of_failure |= line.startswith("[  FAILED  ]")
		if line.startswith(PREAMBLE_END):
			self.message = Message()
		else:
			self.message.add(line)

	def outcome(self, status: str) -> Outcome:
		# gtest_discover_tests has CTest call a test skipped when the set-up of its suite has failed.
		return Outcome.FAILED if status == "Skipped" and self._tells_of_failure else OUTCOMES[status]


def _is_disabled(test: dict[str, Any]) -> bool:
	return any(found["name"] == "DISABLED" and found["value"] for found in test.get("properties", []))
