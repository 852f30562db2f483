"""Answers one tab-separated question a line, with Portage's own code."""

import sys

from portage.dep import check_required_use, isvalidatom, match_from_list
from portage.versions import vercmp


def answer(question: list[str]) -> object:
    match question:
        case ["vercmp", a, b]:
            order = vercmp(a, b)
            return (order > 0) - (order < 0)
        case ["atom", text]:
            return isvalidatom(text, allow_blockers=True, eapi="8")
        case ["match", atom, candidate]:
            return bool(match_from_list(atom, [candidate]))
        case ["required", constraint, flags]:
            return bool(check_required_use(constraint, flags.split(), lambda _: True, eapi="8"))
    raise ValueError(question)


for line in sys.stdin:
    print(str(answer(line.rstrip("\n").split("\t"))).lower())
