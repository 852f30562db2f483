"""What one of CTest's tests prints. CTest goes by the exit status, which is 0 too if a framework ran nothing."""

import re

from attempts import Outcome
from framework import Message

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
# The lines in which GoogleTest, Catch2 and pytest say what became of their tests.
SIGNS = {
    "failed": r"\[  FAILED  \]",
    "began": r"\[ RUN      \] ",
    "passed": r"\[       OK \] |All tests passed \(|(?:=+ )?\d+ passed\b",
    # When a global environment skips, GoogleTest begins no test, and yet it counts them all as passed.
    "counted": r"\[  PASSED  \] [1-9]",
    "environment": r"\[-+\] Global test environment set-up",
    "skipped": r"\[  SKIPPED \] |(?:=+ )?\d+ skipped(?:, \d+ (?:deselected|warnings?))* in \d",
    "empty": r"\[=+\] 0 tests from 0 test \w+ ran|No tests ran$",
}
SIGN = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in SIGNS.items()))
COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Output:
    def __init__(self) -> None:
        self.message = Message()
        self._signs: set[str | None] = set()

    def read(self, line: str) -> None:
        if found := SIGN.match(COLOUR.sub("", line)):
            self._signs.add(found.lastgroup)
        if line.startswith(PREAMBLE_END):
            self.message = Message()
        else:
            self.message.add(line)

    def result(self, status: str, detail: str) -> tuple[Outcome, str]:
        """The outcome and its text, given what CTest says of the test."""
        outcome, ending = OUTCOMES[status], status + detail
        signs = self._signs
        # gtest_discover_tests has CTest call a test skipped when the set-up of its suite has failed.
        if status == "Skipped" and "failed" in signs:
            outcome = Outcome.FAILED
        elif status == "Timeout":
            ending = "it ran out of time"
        elif status == "Passed" and not signs & {"passed", "failed"}:
            if {"environment", "counted"} <= signs and "began" not in signs:
                outcome, ending = Outcome.SKIPPED_ITSELF, "the set-up of a global environment kept it from running"
            elif "skipped" in signs and "counted" not in signs:
                outcome, ending = Outcome.SKIPPED_ITSELF, "each test of its program skipped itself"
            elif "empty" in signs and "counted" not in signs:
                return Outcome.NOT_RUN, f"its program has no such test, or none at all\n{self.message}"
        return outcome, f"{self.message}\n{ending}"
