"""Decides whether the test phase passed, from the journal of all its test suites."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from attempts import FAILS_AGAIN, Outcome, Round, Standing


@dataclass
class Test:
    label: str
    standing: Standing


@dataclass
class Summary:
    tests: list[Test] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    stale_skips: list[str] = field(default_factory=list)
    # The tests that ran in spite of a skip rule. The value is True if the test's last attempt passed.
    passes_unskipped: dict[str, bool] = field(default_factory=dict)

    def failures(self) -> list[str]:
        failed = [test for test in self.tests if test.standing.outcome.is_failure]
        return self.problems + [_describe(test) for test in failed]

    def labels(self, outcome: Outcome) -> list[str]:
        return [test.label for test in self.tests if test.standing.outcome is outcome]

    def passed(self) -> int:
        return sum(test.standing.outcome.is_pass for test in self.tests)

    def failure(self) -> str | None:
        """Returns the reason why the test phase fails, or None if it passes."""
        if failures := self.failures():
            return failures[0] + (f", and {len(failures) - 1} more" if len(failures) > 1 else "")
        # The maintainer wrote the skip rules on purpose. But if all tests skip themselves, they probably found no GPU.
        if not self.passed() and self.labels(Outcome.SKIPPED_ITSELF):
            return "Every test skipped itself"
        return None


def _describe(test: Test) -> str:
    message = test.standing.message
    cause = f" ({message.splitlines()[0]})" if message.startswith(FAILS_AGAIN) else ""
    return f"{test.label}: {test.standing.outcome.value.replace('-', ' ')}{cause}"


def summarise(events: Iterable[dict[str, Any]]) -> Summary:
    summary = Summary()
    suite = ""
    listed: list[Test] = []
    for event in events:
        match event["event"]:
            case "suite":
                suite = event["name"]
            case "listed":
                listed = [Test(f"{suite}: {name}", Standing(Outcome.NOT_RUN, "")) for name in event["tests"]]
                for skip in event["skipped"]:
                    listed[skip["test"]].standing = Standing(Outcome.SKIPPED_BY_RULE, skip["reason"])
                summary.tests += listed
                summary.stale_skips += [f"{suite}: {name}" for name in event["stale_skips"]]
            case "attempt":
                test = listed[event["test"]]
                test.standing = Standing(Outcome(event["outcome"]), event["message"])
                if event["attempt"]["round"] == Round.UNSKIPPED:
                    summary.passes_unskipped[test.label] = event["attempt"]["outcome"] == Outcome.PASSED
            case "problem":
                summary.problems.append(f"{suite}: {event['message'].splitlines()[0]}")
    return summary
