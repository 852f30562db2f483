"""Reads the output of one CTest test.

CTest looks only at the exit status, which is also 0 if the test's framework ran nothing.
"""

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
# CTest prints this line just before a test's own output.
PREAMBLE_END = "Test timeout computed to be:"
# These patterns match the lines in which GoogleTest, Catch2 and pytest report the outcomes of their tests.
SIGNS = {
    "failed": r"\[  FAILED  \]",
    "began": r"\[ RUN      \] ",
    "passed": r"\[       OK \] |All tests passed \(|(?:=+ )?\d+ passed\b",
    # When a global environment skips, GoogleTest starts no test, but still counts all tests as passed.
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
        """Returns the test's outcome and its message. The arguments are what CTest reported for the test."""
        outcome, ending = OUTCOMES[status], status + detail
        signs = self._signs
        # With gtest_discover_tests, CTest reports a test as skipped when the set-up of its test suite has failed.
        if status == "Skipped" and "failed" in signs:
            outcome = Outcome.FAILED
        elif status == "Timeout":
            ending = "the test ran out of time"
        elif status == "Passed" and not signs & {"passed", "failed"}:
            if {"environment", "counted"} <= signs and "began" not in signs:
                outcome, ending = Outcome.SKIPPED_ITSELF, "the set-up of a global environment stopped the test"
            elif "skipped" in signs and "counted" not in signs:
                outcome, ending = Outcome.SKIPPED_ITSELF, "each test of the program skipped itself"
            elif "empty" in signs and "counted" not in signs:
                return Outcome.NOT_RUN, f"the program has no such test, or no tests at all\n{self.message}"
        return outcome, f"{self.message}\n{ending}"
