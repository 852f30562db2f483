"""The adapter for pytest. A plugin writes a line of JSON when each test begins, and when it ends."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from attempts import Outcome
from framework import Began, Ended, Framework
from process import Channel, Command, Process

# These files are joined to make the program that starts pytest.
SOURCES = [Path(__file__).with_name(name) for name in ("pytest_imports.py", "pytest_plugin.py")]


class Pytest(Framework):
    def list_tests(self) -> list[str]:
        file = self.scratch / "listing.json"
        self._listing = json.loads(self.listing(self._with("list", file), file))
        self._ids: list[str] = self._listing["ids"]
        return [_printable(node_id) for node_id in self._ids]

    def command(self, tests: list[int]) -> Command:
        file = self.scratch / "wanted.json"
        file.write_text(json.dumps(self._listing | {"ids": [self._ids[test] for test in tests]}))
        return self._with("run", file)

    def read(self, process: Process) -> Iterator[Began | Ended]:
        by_id = {node_id: test for test, node_id in enumerate(self._ids)}
        for channel, line in process.lines():
            if channel is not Channel.REPORT:
                continue
            event = json.loads(line)
            if "outcome" in event:
                outcome = Outcome(event["outcome"])
                yield Ended(by_id[event["id"]], outcome, event["seconds"], _printable(event["message"]))
            else:
                yield Began(by_id[event["id"]])

    def _with(self, action: str, file: Path) -> Command:
        # Gentoo's Python eclasses name the interpreter that the package is built for.
        python = os.environ.get("EPYTHON") or "python3"
        program = "\n".join(source.read_text() for source in SOURCES)
        arguments = [python, "-c", program, action, str(file), str(self.report), self.target]
        return Command(arguments, {"PYTEST_ADDOPTS": None})


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
