"""What a check found, and how that is printed."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

PLACES = {"you": "Run", "root": "As root", "host": "On the host"}


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warning", "failed", "skipped"]
    message: str
    fix: list[str] = field(default_factory=list)
    fix_by: Literal["you", "root", "host"] = "root"

    @property
    def failed(self) -> bool:
        return self.status == "failed"


NOT_REACHED = Finding("skipped", "This cannot be checked until the trouble above is mended.")


def verdict(found: dict[str, Finding]) -> str:
    if failed := [name for name, it in found.items() if it.failed]:
        return f"Failed: {', '.join(failed)}."
    if found["kernel"].status != "ok":
        return "Nothing failed, but no kernel was run, so CUDA may still not work."
    unsure = [name for name, it in found.items() if it.status != "ok"]
    return f"CUDA works here. Skipped, or with a warning: {', '.join(unsure)}." if unsure else "CUDA works."


def as_json(found: dict[str, Finding]) -> str:
    checks = {name: asdict(it) for name, it in found.items()}
    return json.dumps({"failed": any(it.failed for it in found.values()), "checks": checks}, indent=2)


def as_text(found: dict[str, Finding]) -> str:
    lines = []
    for name, it in found.items():
        lines.append(f"{it.status.upper() if it.failed else it.status:8} {name:9} {it.message}")
        lines += [f"{'':18} {PLACES[it.fix_by]}: {command}" for command in it.fix]
    # A name from a file may hold characters that a terminal would obey.
    lines = ["".join(it if it.isprintable() else "?" for it in line) for line in lines]
    return "\n".join([*lines, "", verdict(found)])
