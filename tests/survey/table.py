"""The survey's table in docs/verified.md, which is also the only record of its results."""

import fcntl
import re
from pathlib import Path

PAGE = Path("/source/docs/verified.md")
HEAD = "| Version | Default flags | All flags | From | Not to be had |\n| --- | --- | --- | --- | --- |\n"
NOT_RUN = ["not run", "not run", "", ""]


def write(names: list[str], name: str, cells: list[str]) -> None:
    """Sets one row. Afterwards the table has a row for each of `names`, and no other rows."""
    with PAGE.open("r+") as page:
        fcntl.flock(page, fcntl.LOCK_EX)
        before, _, rest = page.read().partition(HEAD)
        old = re.match(r"(\|.*\n)*", rest)
        assert old and rest, f"{PAGE} does not have the table of the survey"
        rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in old[0].splitlines()]
        known = {row[0]: row[1:] for row in rows} | {name: cells}
        lines = [" ".join(f"| {cell}".strip() for cell in [it, *known.get(it, NOT_RUN), ""]) + "\n" for it in names]
        page.seek(0)
        page.write(before + HEAD + "".join(lines) + rest[old.end() :])
        page.truncate()
