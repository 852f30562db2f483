"""Starts pytest in the package's own Python, so it imports nothing of the runner.

Its arguments are `list` or `run`, the JSON file of test ids to write or read, the report's pipe, and the tests' path.
"""

import json
import sys
from pathlib import Path

import pytest

# In characters. Even as JSON escapes, that fits in one of the runner's lines.
MAX_MESSAGE = 4096


class Plugin:
	@pytest.hookimpl(tryfirst=True)
	def pytest_load_initial_conftests(self, early_config: pytest.Config, args: list[str]) -> None:
		# Its workers would not have this plugin, and the tests share one GPU.
		if early_config.pluginmanager.hasplugin("xdist"):
			args.append("--numprocesses=0")


class Lister(Plugin):
	def __init__(self, ids: Path) -> None:
		self._ids = ids
		# A module that skips itself has no tests to list, and counts as one.
		self._skipped_modules: list[str] = []

	def pytest_collectreport(self, report: pytest.CollectReport) -> None:
		if report.skipped:
			self._skipped_modules.append(report.nodeid)

	def pytest_collection_finish(self, session: pytest.Session) -> None:
		ids = self._skipped_modules + [item.nodeid for item in session.items]
		self._ids.write_text(json.dumps(list(dict.fromkeys(ids))))


class Reporter(Plugin):
	def __init__(self, ids: Path, report: Path) -> None:
		self._wanted = {node_id: place for place, node_id in enumerate(json.loads(ids.read_text()))}
		self._report = report.open("w", buffering=1)
		self._phases: list[pytest.TestReport] = []

	def pytest_collectreport(self, report: pytest.CollectReport) -> None:
		if report.nodeid in self._wanted and isinstance(report.longrepr, tuple):
			self._end(report.nodeid, "skipped-itself", report.longrepr[2], 0)

	@pytest.hookimpl(tryfirst=True)
	def pytest_runtestloop(self, session: pytest.Session) -> None:
		# By now every plugin has had its turn to shuffle them.
		wanted = [item for item in session.items if item.nodeid in self._wanted]
		session.items[:] = sorted(wanted, key=lambda item: self._wanted[item.nodeid])

	def pytest_runtest_logstart(self, nodeid: str) -> None:
		self._phases.clear()
		print(json.dumps({"id": nodeid}), file=self._report)

	def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
		self._phases.append(report)

	def pytest_runtest_logfinish(self, nodeid: str) -> None:
		outcome, message = _outcome(self._phases)
		self._end(nodeid, outcome, message, sum(phase.duration for phase in self._phases))

	def _end(self, nodeid: str, outcome: str, message: str, seconds: float) -> None:
		if len(message := message.strip()) > MAX_MESSAGE:
			# nvoverlay hides secrets in this text, and would not know half of one.
			message = message[-MAX_MESSAGE:].split(maxsplit=1)[-1]
		event = {"id": nodeid, "outcome": outcome, "seconds": seconds, "message": message}
		print(json.dumps(event), file=self._report)


def _outcome(phases: list[pytest.TestReport]) -> tuple[str, str]:
	for phase in phases:
		if phase.failed:
			return "failed", phase.longreprtext
	for phase in phases:
		if phase.skipped and isinstance(phase.longrepr, tuple):
			return "skipped-itself", phase.longrepr[2]
		if phase.skipped:
			return "skipped-itself", f"expected to fail: {getattr(phase, 'wasxfail', '')}"
	if any(phase.when == "call" and phase.passed for phase in phases):
		return "passed", ""
	return "not-run", "pytest did not call it"


def main() -> int:
	action, ids, report, path = sys.argv[1:]
	options = ["-p", "no:cacheprovider", "--color=no", "--tb=short", "--rootdir=.", path]
	if action == "run":
		status = pytest.main(["--verbose", *options], [Reporter(Path(ids), Path(report))])
	else:
		status = pytest.main(["--collect-only", "--quiet", *options], [Lister(Path(ids))])
	return 0 if status == pytest.ExitCode.NO_TESTS_COLLECTED else status


if __name__ == "__main__":
	sys.exit(main())
