"""Starts pytest. This file runs in the Python that the package was built for, so it imports no other runner module.

The arguments are `list` or `run`, the JSON file of test ids to write or read, the pipe for the report, and the path of
the tests.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import pytest

# The limit is in characters. Even with JSON escapes, such a message fits in the longest line that the runner reads.
MAX_MESSAGE = 4096


class Plugin:
    def __init__(self) -> None:
        self._collected: list[pytest.Item] = []

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected.append(item)

    def by_function(self) -> dict[str, list[str]]:
        """Returns the ids of each function's tests, in the order of the function's parameters."""
        ids = defaultdict(list)
        for item in self._collected:
            ids[item.nodeid.removesuffix(item.name) + item.name.partition("[")[0]].append(item.nodeid)
        return ids

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config, args: list[str]) -> None:
        # The workers of xdist would not have this plugin, and the tests share one GPU.
        if early_config.pluginmanager.hasplugin("xdist"):
            args.append("--numprocesses=0")


class Lister(Plugin):
    def __init__(self, ids: Path) -> None:
        super().__init__()
        self._ids = ids
        # A module that skips itself has no tests to list, so the module counts as one test.
        self._skipped_modules: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self._skipped_modules.append(report.nodeid)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        ids = self._skipped_modules + [item.nodeid for item in session.items]
        self._ids.write_text(json.dumps({"ids": list(dict.fromkeys(ids)), "by_function": self.by_function()}))


class Reporter(Plugin):
    def __init__(self, ids: Path, report: Path) -> None:
        super().__init__()
        listing = json.loads(ids.read_text())
        self._wanted = {node_id: place for place, node_id in enumerate(listing["ids"])}
        self._listed_by_function: dict[str, list[str]] = listing["by_function"]
        # If a test's id in this process differs from its id in the listing, this maps the first to the second.
        self._renamed: dict[str, str] = {}
        self._report = report.open("w", buffering=1)
        self._phases: list[pytest.TestReport] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.nodeid in self._wanted and isinstance(report.longrepr, tuple):
            self._end(report.nodeid, "skipped-itself", report.longrepr[2], 0)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        # An id may contain a random number, a time or an address. Such a test is identified by its position among the
        # tests of its function.
        for function, ids in self.by_function().items():
            listed = self._listed_by_function.get(function, [])
            if len(ids) == len(listed) and set(ids) != set(listed):
                self._renamed.update(zip(ids, listed))
        # Every plugin that shuffles tests has run by now, so the order that is set here is final.
        wanted = [item for item in session.items if self._listed(item.nodeid) in self._wanted]
        session.items[:] = sorted(wanted, key=lambda item: self._wanted[self._listed(item.nodeid)])

    def _listed(self, nodeid: str) -> str:
        return self._renamed.get(nodeid, nodeid)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._phases.clear()
        print(json.dumps({"id": self._listed(nodeid)}), file=self._report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._phases.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        outcome, message = _outcome(self._phases)
        self._end(nodeid, outcome, message, sum(phase.duration for phase in self._phases))

    def _end(self, nodeid: str, outcome: str, message: str, seconds: float) -> None:
        if len(message := message.strip()) > MAX_MESSAGE:
            # Cut between words, because nvoverlay hides secrets in this text and would not recognise half of a secret.
            message = message[-MAX_MESSAGE:].split(maxsplit=1)[-1]
        event = {"id": self._listed(nodeid), "outcome": outcome, "seconds": seconds, "message": message}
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
    return "not-run", "pytest did not call the test"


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
