"""Patterns for Catch2's --input-file that pick exactly the wanted tests.

Catch2 tries every pattern on every test, so a name for each of thousands would take minutes. Each test gets the
shortest start of its name that no unwanted test has, and most tests then share a few patterns.
"""

import os.path
import re
import string
from bisect import bisect_left

# Catch2 ignores the case of ASCII letters alone.
LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Where a name stops being usable: a backslash may spell a byte that is no UTF-8, and [@ starts a tag's alias.
UNUSABLE = re.compile(r"[\\\r\n]|\[@|$")


def patterns(names: list[str], wanted: list[int]) -> dict[int, str]:
    """A pattern for each wanted test that one can tell from all the unwanted."""
    keys = [name.translate(LOWER_CASE) for name in names]
    unwanted = sorted(keys[test] for test in set(range(len(names))).difference(wanted))
    found = {test: _pattern(keys[test], unwanted) for test in wanted}
    # Any pattern brings in hidden tests, unless their tag is excluded.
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
    # These cannot be escaped.
    return None if pattern.startswith(("*", "exclude:")) else pattern


def _escape(pattern: str) -> str:
    return pattern.replace(",", "\\,").replace('"', '\\"')
