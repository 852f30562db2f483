"""Runs one suite: its tests together, a second try for each failure, and the repeat that tells flaky from spoilt."""

from collections import defaultdict

from attempts import MAX_MESSAGE, Attempt, Outcome, Round, Standing, settle
from framework import Began, Broken, Ended, Framework
from journal import Journal
from process import Process
from selection import Selection, Skip, select

# With more failures than this the suite is broken, and the rest stay failed without a process each.
MAX_SECOND_TRIES = 100


def run(framework: Framework, journal: Journal, filters: list[str], skips: list[Skip], run_skipped: bool) -> None:
	try:
		names = framework.list_tests()
		if not names:
			raise Broken("it lists no test")
		suite = Suite(framework, journal, names, select(names, filters, skips))
		suite.run_wanted()
	except Broken as problem:
		journal.problem(str(problem))
		return
	if run_skipped:
		suite.try_skipped()


class Suite:
	def __init__(self, framework: Framework, journal: Journal, names: list[str], selection: Selection) -> None:
		self._framework = framework
		self._journal = journal
		self._skipped = selection.skipped
		self._wanted = [test for test in selection.chosen if test not in selection.skipped]
		self._attempts: dict[int, list[Attempt]] = defaultdict(list)
		# The journal knows only the tests that pass the filters.
		self._place = {test: place for place, test in enumerate(selection.chosen)}

		skipped = {self._place[test]: reason for test, reason in selection.skipped.items()}
		journal.listed([names[test] for test in selection.chosen], skipped, selection.stale_skips)
		for test, reason in selection.skipped.items():
			print(f"Skipping {names[test]}: {reason}", flush=True)

	def run_wanted(self) -> None:
		self._run_together(self._wanted, Round.FIRST)
		failed = [test for test in self._wanted if self._outcome(test).is_failure][:MAX_SECOND_TRIES]
		for test in failed:
			self._run_process([test], Round.ALONE)
		# One test has no order.
		if len(self._wanted) > 1 and any(self._outcome(test) is Outcome.FLAKY for test in failed):
			self._run_together(self._wanted, Round.REPEAT)

	def try_skipped(self) -> None:
		for test in self._skipped:
			try:
				self._run_process([test], Round.UNSKIPPED)
			except Broken as problem:
				self._record(Ended(test, Outcome.NOT_RUN, message=str(problem)), Round.UNSKIPPED)

	def _outcome(self, test: int) -> Outcome:
		return settle(self._attempts[test]).outcome

	def _run_together(self, tests: list[int], round: Round) -> None:
		while tests:
			reached = self._run_process(tests, round)
			tests = [test for test in tests if test not in reached]

	def _run_process(self, tests: list[int], round: Round) -> set[int]:
		"""Gives the tests that it reached, of which there is at least one."""
		process = self._framework.start(self._framework.command(tests))
		asked = set(tests)
		reached = set()
		running = None
		any_failed = False
		for event in self._framework.read(process):
			if event.test not in asked:
				continue
			if isinstance(event, Began):
				running = event.test
				self._journal.began(self._place[event.test])
				continue
			running = None
			reached.add(event.test)
			any_failed |= event.outcome.is_failure
			self._record(event, round)

		if running is not None:
			reached.add(running)
			self._record(_unfinished(running, process), round)
		elif not reached:
			raise Broken(f"it {process.ending} before it began a test\n{process.tail}".strip())
		elif not self._has_ended_normally(process, any_failed):
			self._ended_badly(tests, round, process, any_failed)
		return reached

	def _has_ended_normally(self, process: Process, any_failed: bool) -> bool:
		if process.timed_out:
			return False
		if process.status in self._framework.good_statuses:
			return True
		return any_failed and self._framework.failures_explain(process.status)

	def _ended_badly(self, tests: list[int], round: Round, process: Process, any_failed: bool) -> None:
		"""The process failed in a way that its tests do not explain, as when a leak checker or a destructor fails."""
		# A second try that passes in such a process must not make its test flaky.
		if round is Round.UNSKIPPED or (round is Round.ALONE and not any_failed):
			message = f"the process {process.ending} after the test\n{process.tail}"
			self._record(Ended(tests[0], Outcome.CRASHED, process.seconds, message), round)
		else:
			self._journal.problem(f"it {process.ending} outside any test\n{process.tail}".strip())

	def _record(self, ended: Ended, round: Round) -> None:
		message = "" if ended.outcome is Outcome.PASSED else _shortened(ended.message.strip())
		attempt = Attempt(round, ended.outcome, ended.seconds, message)
		self._attempts[ended.test].append(attempt)
		if ended.test in self._skipped:
			standing = Standing(Outcome.SKIPPED_BY_RULE, self._skipped[ended.test])
		else:
			standing = settle(self._attempts[ended.test])
		self._journal.attempt(self._place[ended.test], attempt, standing)


def _shortened(message: str) -> str:
	"""It is cut between words, because nvoverlay hides secrets in it and would not know half of one."""
	return message if len(message) <= MAX_MESSAGE else message[:MAX_MESSAGE].rsplit(maxsplit=1)[0]


def _unfinished(test: int, process: Process) -> Ended:
	outcome = Outcome.TIMED_OUT if process.timed_out else Outcome.CRASHED
	return Ended(test, outcome, message=f"the process {process.ending} inside the test\n{process.tail}")
