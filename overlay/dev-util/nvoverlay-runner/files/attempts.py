"""What can happen to a test, and the one rule that turns its attempts into an outcome."""

from dataclasses import dataclass
from enum import Enum

# In characters. The log has the rest.
MAX_MESSAGE = 4096
ORDER_IS_THE_CAUSE = "it passes alone, and fails again when its suite is repeated: the order of the tests is the cause"


class Outcome(str, Enum):
	PASSED = "passed"
	FLAKY = "flaky"
	FAILED = "failed"
	CRASHED = "crashed"
	TIMED_OUT = "timed-out"
	SKIPPED_BY_RULE = "skipped-by-rule"
	SKIPPED_ITSELF = "skipped-itself"
	NOT_RUN = "not-run"

	@property
	def is_failure(self) -> bool:
		return self in (Outcome.FAILED, Outcome.CRASHED, Outcome.TIMED_OUT, Outcome.NOT_RUN)

	@property
	def is_pass(self) -> bool:
		return self in (Outcome.PASSED, Outcome.FLAKY)


class Round(str, Enum):
	FIRST = "first"
	# The second try of a test that failed, in a process of its own.
	ALONE = "alone"
	# The whole suite again, because a test passed its second try.
	REPEAT = "repeat"
	# A test that a rule skips, tried on request.
	UNSKIPPED = "unskipped"


@dataclass(slots=True)
class Attempt:
	round: Round
	outcome: Outcome
	seconds: float | None
	message: str


@dataclass(slots=True)
class Standing:
	"""A test's outcome after its attempts so far, and the text that explains it."""

	outcome: Outcome
	message: str


def settle(attempts: list[Attempt]) -> Standing:
	"""The standing of a test that no rule skips, after one attempt or more."""
	failures = [attempt for attempt in attempts if attempt.outcome.is_failure]
	passed_in = {attempt.round for attempt in attempts if attempt.outcome is Outcome.PASSED}
	if not failures:
		return Standing(Outcome.PASSED, "") if passed_in else Standing(Outcome.SKIPPED_ITSELF, attempts[-1].message)

	first = failures[0]
	failed_in = {attempt.round for attempt in failures}
	if not passed_in - failed_in:
		return Standing(first.outcome, first.message)
	if {Round.FIRST, Round.REPEAT} <= failed_in:
		return Standing(first.outcome, f"{ORDER_IS_THE_CAUSE}\n{first.message}".strip())
	return Standing(Outcome.FLAKY, first.message)
