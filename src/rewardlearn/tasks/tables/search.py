"""Bounded search for the programs that give a question's answer."""

import heapq
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from rewardlearn.errors import check_range
from rewardlearn.tasks.tables.language import FILTERS, READOUTS, Answer, read_out, same_answer
from rewardlearn.tasks.tables.plausibility import plausibilities
from rewardlearn.tasks.tables.question import Question
from rewardlearn.tasks.tables.space import members
from rewardlearn.tasks.tables.table import Rows

Path = tuple[int, ...]
"""A program, as positions among its question's candidates."""


@dataclass(frozen=True)
class SearchLimits:
    """Search keeps ``width`` partial programs of each length, and in the end ``keep`` successes."""

    width: int
    keep: int

    def __post_init__(self) -> None:
        check_range("search_width", self.width, 1)
        check_range("search_keep", self.keep, 1)


class _Partial(NamedTuple):
    plausibility: float
    path: Path
    rows: Rows
    state_before: Any


def search(question: Question, answer: Answer, limits: SearchLimits) -> list[Path]:
    """Find successes level by level, the most plausible first. Wide limits find them all."""
    space, table, plausibility = question.space, question.table, plausibilities(question)
    readouts = [i for i in members(space.final) if _could_give(question, i, answer)]

    @cache
    def matches(choice: int) -> Rows:
        name, column, value = space.candidates[choice].expression
        return FILTERS[name].matches(table.columns[column], value)

    @cache
    def finishes(rows: Rows) -> int:
        results = ((i, read_out(table, rows, space.candidates[i].expression)) for i in readouts)
        return sum(1 << i for i, result in results if same_answer(result, answer))

    found: list[_Partial] = []
    level = [_Partial(0.0, (), table.all_rows, None)] if readouts else []
    by_plausibility = attrgetter("plausibility")
    while level:
        longer = []
        for total, path, rows, before in level:
            # Most partial programs are dropped, so a state is worked out only for the survivors.
            state = space.advance(before, path[-1]) if path else space.start
            legal = space.legal(state)
            for choice in members(legal & finishes(rows)):
                found.append(_Partial(total + plausibility[choice], (*path, choice), rows, state))
            for choice in members(legal & ~space.final):
                if (left := rows & matches(choice)) or finishes(0):
                    longer.append(
                        _Partial(total + plausibility[choice], (*path, choice), left, state)
                    )
        level = heapq.nlargest(limits.width, longer, key=by_plausibility)
        found = heapq.nlargest(limits.keep, found, key=by_plausibility)
    return [success.path for success in found]


def _could_give(question: Question, choice: int, answer: Answer) -> bool:
    name, column, _ = question.space.candidates[choice].expression
    if not answer or answer[0] is None:
        return True
    is_number = len(answer) == 1 and isinstance(answer[0], float)
    if not READOUTS[name].selects:
        return is_number
    cells = question.table.columns[column].cells
    return any(same_answer((cell,), answer) for cell in cells) if is_number else answer[0] in cells
