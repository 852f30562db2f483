"""The result of a check, and the functions that print the results as text or as JSON."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

PLACES = {"you": "Run", "root": "As root", "host": "On the host"}


@dataclass(frozen=True)
class Result:
    status: Literal["ok", "warning", "failed", "skipped"]
    message: str
    fix: list[str] = field(default_factory=list)
    fix_by: Literal["you", "root", "host"] = "root"

    @property
    def failed(self) -> bool:
        return self.status == "failed"


NOT_REACHED = Result("skipped", "This check cannot run until the problem above is fixed.")


def conclusion(found: dict[str, Result]) -> str:
    if failed := [name for name, it in found.items() if it.failed]:
        return f"These checks failed: {', '.join(failed)}."
    if found["kernel"].status != "ok":
        return "Nothing failed, but no kernel was run, so CUDA may still not work."
    unsure = [name for name, it in found.items() if it.status != "ok"]
    if unsure:
        return f"CUDA works here, but these checks were skipped or gave a warning: {', '.join(unsure)}."
    return "CUDA works."


def as_json(found: dict[str, Result]) -> str:
    checks = {name: asdict(it) for name, it in found.items()}
    return json.dumps({"failed": any(it.failed for it in found.values()), "checks": checks}, indent=2)


def as_text(found: dict[str, Result]) -> str:
    lines = []
    for name, it in found.items():
        lines.append(f"{it.status.upper() if it.failed else it.status:8} {name:9} {it.message}")
        lines += [f"{'':18} {PLACES[it.fix_by]}: {command}" for command in it.fix]
    # A name that was read from a file may contain control characters, which a terminal would obey.
    lines = ["".join(it if it.isprintable() else "?" for it in line) for line in lines]
    return "\n".join([*lines, "", conclusion(found)])
