"""Runs test suites for gpu-test.eclass, and decides each test's outcome."""

import argparse
import os
import re
import signal
import sys
import tempfile
from pathlib import Path

import suite
from adapters import FRAMEWORKS
from adapters.command import compile_script
from attempts import Outcome
from journal import Journal, TooLarge
from process import decode
from selection import Skip
from summary import summarise

# The final summary names at most this many tests of each kind.
MAX_LISTED = 50
SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds(text: str) -> float:
    """Parses a time limit in the format of timeout(1)."""
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?)([smhd]?)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time limit; write it like 90s or 10m")
    return float(found[1]) * SECONDS_IN[found[2]]


def count(text: str) -> int:
    if not re.fullmatch(r"[1-9]\d*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of jobs; write it like 8")
    return int(text)


def printable(text: str) -> str:
    """Decodes text from the command line or the environment in the same way as the frameworks' reports."""
    return decode(os.fsencode(text))


def read_skips(path: Path) -> list[Skip]:
    fields = decode(path.read_bytes()).split("\0")
    return [Skip(name.strip(), reason) for name, reason in zip(fields[::2], fields[1::2])]


def compile_command(options: argparse.Namespace) -> int:
    return 0 if compile_script(options.name) else 1


def run(options: argparse.Namespace) -> int:
    journal = Journal(options.journal)
    filters = [line for line in printable(os.environ.get("GPU_TEST_FILTER", "")).splitlines() if line]
    skips = read_skips(options.skips) if options.skips else []
    run_skipped = bool(os.environ.get("GPU_TEST_RUN_SKIPPED"))
    work = os.environ.get("GPU_TEST_WORK")
    with tempfile.TemporaryDirectory(prefix="nvoverlay-runner.", ignore_cleanup_errors=True) as scratch:
        framework = FRAMEWORKS[options.framework](options.target, Path(scratch).absolute(), options.timeout)
        journal.suite(printable(framework.name), options.framework, filters)
        suite.run(
            framework, journal, suite.Settings(filters, skips, run_skipped, options.jobs, Path(work) if work else None)
        )
    return 0


def say(level: str, heading: str, texts: list[str]) -> None:
    for text in texts[:MAX_LISTED]:
        print(level, heading + " ".join(text.splitlines()))


def finish(options: argparse.Namespace) -> int:
    journal = Journal(options.journal)
    summary = summarise(journal.read())
    needless = [label for label, passes in summary.passes_unskipped.items() if passes]
    say("qa", "A skip rule matches no test: ", summary.stale_skips)
    say("warning", "A test passes, although a rule skips it: ", needless)
    say("warning", "Flaky: ", summary.labels(Outcome.FLAKY))
    say("error", "Failed: ", summary.failures())
    say("info", f"{summary.passed()} passed, ", [f"{len(summary.failures())} failed"])

    failure = summary.failure()
    journal.finish(failure)
    say("failure", "", [failure] if failure else [])
    return 1 if failure else 0


def parser() -> argparse.ArgumentParser:
    program = argparse.ArgumentParser(prog="nvoverlay-runner", description=__doc__)
    program.add_argument("--journal", type=Path, default="journal.jsonl", help="the file that records each attempt")
    commands = program.add_subparsers(required=True)

    command = commands.add_parser("compile", help="build a command's programs, using the script on stdin")
    command.add_argument("name", help="the command's name")
    command.set_defaults(action=compile_command)

    command = commands.add_parser("run", help="run one test suite; the exit status is 0 even if tests fail")
    command.add_argument("--framework", choices=FRAMEWORKS, required=True)
    command.add_argument("--timeout", type=seconds, required=True, help="the time limit for each test")
    command.add_argument("--jobs", type=count, default=1, help="how many tests run at once")
    command.add_argument("--skips", type=Path, help="a file of skip rules, each as NAME, NUL, REASON, NUL")
    command.add_argument("target", help="a binary or a folder, or the name of a command whose script is on stdin")
    command.set_defaults(action=run)

    command = commands.add_parser("finish", help="print a summary as lines of LEVEL TEXT; fail if a test suite failed")
    command.set_defaults(action=finish)
    return program


def main() -> int:
    options = parser().parse_args()
    # Tests run in their own sessions, so the signal does not reach them. The runner kills them in an orderly exit.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        return int(options.action(options))
    except (OSError, TooLarge) as error:
        print(f"nvoverlay-runner: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
