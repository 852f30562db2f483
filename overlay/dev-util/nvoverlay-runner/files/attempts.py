"""The possible outcomes of a test, and the one rule that turns a test's attempts into its outcome."""

from dataclasses import dataclass, field
from enum import Enum

# The limit is in characters. The log has the rest of the text.
MAX_MESSAGE = 4096
FAILS_AGAIN = "the test passes alone, and fails again when its suite is repeated"
ORDER_IS_THE_CAUSE = f"{FAILS_AGAIN}: the order of the tests is the cause"
FILES_OR_ORDER = f"{FAILS_AGAIN}: it needs a file that its first attempt wrote, or the order of the tests is the cause"
# A message names at most this many of the files that the tests wrote.
MAX_FILES = 5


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
    # The second attempt of a test that failed. The test runs in a process of its own.
    ALONE = "alone"
    # A repeat of the whole suite, made when a test has passed its second attempt. The tests run one at a time, and the
    # files that they wrote earlier are removed first.
    REPEAT = "repeat"
    # An attempt of a test that a skip rule leaves out. The runner makes it only on request.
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


@dataclass
class Circumstances:
    """The differences between the first round and the repeat. They affect an outcome's message, never the outcome."""

    shared_the_gpu: bool = False
    removed_files: list[str] = field(default_factory=list)

    def why_it_fails_again(self) -> str:
        if not self.removed_files:
            return ORDER_IS_THE_CAUSE
        return f"{FILES_OR_ORDER}\nThe files that the tests wrote include {', '.join(self.removed_files[:MAX_FILES])}"


def settle(attempts: list[Attempt], circumstances: Circumstances) -> Standing:
    """Decides the outcome of a test that has at least one attempt, and that no skip rule matches."""
    failures = [attempt for attempt in attempts if attempt.outcome.is_failure]
    passed_in = {attempt.round for attempt in attempts if attempt.outcome is Outcome.PASSED}
    if not failures:
        return Standing(Outcome.PASSED, "") if passed_in else Standing(Outcome.SKIPPED_ITSELF, attempts[-1].message)

    first = failures[0]
    failed_in = {attempt.round for attempt in failures}
    if not passed_in - failed_in:
        return Standing(first.outcome, first.message)
    if {Round.FIRST, Round.REPEAT} <= failed_in:
        return Standing(first.outcome, f"{circumstances.why_it_fails_again()}\n{first.message}".strip())
    if first.round is Round.FIRST and circumstances.shared_the_gpu:
        advice = "The test failed while other tests were running: try fewer jobs."
        return Standing(Outcome.FLAKY, f"{first.message}\n{advice}".strip())
    return Standing(Outcome.FLAKY, first.message)
