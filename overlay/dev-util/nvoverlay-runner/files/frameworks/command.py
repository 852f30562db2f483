"""A bash script as one test. It passes if it exits with 0."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from attempts import Outcome
from framework import Began, Ended, Framework
from process import Command, Process, decode


class Script(Framework):
	@property
	def name(self) -> str:
		return "commands"

	def list_tests(self) -> list[str]:
		self._script = os.fsdecode(sys.stdin.buffer.read())
		return [decode(os.fsencode(self.target))]

	def command(self, tests: list[int]) -> Command:
		environment: dict[str, str | None] = {}
		if tree := os.environ.get("GPU_TEST_TREE"):
			environment["PATH"] = f"{tree}/bin:{os.environ['PATH']}"
			environment["CPATH"] = f"{tree}/include"
			environment["LIBRARY_PATH"] = environment["LD_LIBRARY_PATH"] = f"{tree}/lib:{tree}/lib64"
		folder = Path(tempfile.mkdtemp(prefix="command."))
		return Command(["bash", "-exo", "pipefail", "-c", self._script], environment, folder)

	def read(self, process: Process) -> Iterator[Began | Ended]:
		yield Began(0)
		process.wait()
		# Bash gives 128 and the signal's number for a program that was killed.
		if process.status in range(129):
			outcome = Outcome.PASSED if process.status == 0 else Outcome.FAILED
			yield Ended(0, outcome, process.seconds, f"exit status: {process.status}\n{process.tail}")

	def failures_explain(self, status: int) -> bool:
		"""The script is the test, so every status is the test's own."""
		return True
