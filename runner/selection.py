"""Selects the tests of a suite that run. Filters leave some tests out, and skip rules skip others."""

from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass
class Skip:
    # The name of the test to skip. An empty name means every test of the suite.
    name: str
    reason: str


@dataclass
class Selection:
    # The tests that pass the filters, in the listing's order.
    chosen: list[int]
    # The chosen tests that a skip rule matches, each with the rule's reason.
    skipped: dict[int, str]
    # The test names in skip rules that match no test.
    stale_skips: list[str]


def select(names: list[str], filters: list[str], skips: list[Skip]) -> Selection:
    by_lower_case = defaultdict(list)
    for test, name in enumerate(names):
        by_lower_case[name.strip().lower()].append(test)

    reasons: dict[int, str] = {}
    stale = []
    for skip in skips:
        if not skip.name:
            reasons |= dict.fromkeys(range(len(names)), skip.reason)
        elif tests := _named(skip.name, by_lower_case.get(skip.name.lower(), []), names):
            reasons |= dict.fromkeys(tests, skip.reason)
        elif skip.name not in stale:
            stale.append(skip.name)

    patterns = [_pattern(text) for text in filters]
    chosen = [test for test, name in enumerate(names) if _passes(name, patterns)]
    return Selection(chosen, {test: reasons[test] for test in chosen if test in reasons}, stale)


def _named(name: str, alike: list[int], names: list[str]) -> list[int]:
    """Returns the tests that a skip rule names. Letter case matters only if two tests differ in nothing else."""
    if len({names[test] for test in alike}) == 1:
        return alike
    return [test for test in alike if names[test] == name]


def _pattern(text: str) -> str:
    """Converts a filter to a pattern for fnmatch, in which * is the only special character."""
    return text.lower().replace("[", "[[]").replace("?", "[?]")


def _passes(name: str, patterns: list[str]) -> bool:
    return not patterns or any(fnmatchcase(name.lower(), pattern) for pattern in patterns)
