"""Patterns for Catch2's --input-file that select exactly the wanted tests.

Catch2 tries every pattern on every test, so thousands of full names would take minutes. Instead, each test gets the
shortest prefix of its name that no unwanted test has. Most tests then share a few patterns.
"""

import os.path
import re
import string
from bisect import bisect_left

# Catch2 ignores the case of ASCII letters only.
LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# A pattern can use a name only up to the first match. A backslash may stand for a byte that is not UTF-8, and [@
# starts the alias of a tag.
UNUSABLE = re.compile(r"[\\\r\n]|\[@|$")


def patterns(names: list[str], wanted: list[int]) -> dict[int, str]:
    """Returns a pattern for each wanted test. A test gets none if no pattern can separate it from the unwanted ones."""
    keys = [name.translate(LOWER_CASE) for name in names]
    unwanted = sorted(keys[test] for test in set(range(len(names))).difference(wanted))
    found = {test: _pattern(keys[test], unwanted) for test in wanted}
    # Any pattern also selects hidden tests, unless the pattern excludes their tag.
    return {test: f'"{_escape(pattern)}"~[.]' for test, pattern in found.items() if pattern}


def _pattern(key: str, unwanted: list[str]) -> str | None:
    place = bisect_left(unwanted, key)
    neighbours = unwanted[max(place - 1, 0) : place + 1]
    shared = max(len(os.path.commonprefix([key, other])) for other in neighbours)
    usable = UNUSABLE.split(key, maxsplit=1)[0]
    if shared < len(usable):
        pattern = key[: shared + 1] + "*"
    elif usable == key and key not in neighbours and not key.endswith("*"):
        pattern = key
    else:
        return None
    # Catch2 has no way to escape these prefixes.
    return None if pattern.startswith(("*", "exclude:")) else pattern


def _escape(pattern: str) -> str:
    return pattern.replace(",", "\\,").replace('"', '\\"')
