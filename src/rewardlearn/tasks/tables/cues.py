"""English words that call for an operator. They guide search and give features, not decoding."""

from collections.abc import Sequence
from itertools import pairwise

CUES = {
    "filter_greater": "more, greater, larger, bigger, higher, over, above, after, later, longer, "
    "exceeding, least, >",
    "filter_less": "less, fewer, smaller, lower, under, below, before, earlier, prior, shorter, <",
    "maximum": "highest, most, maximum, max, largest, biggest, greatest, latest, top, last, recent",
    "minimum": "lowest, least, minimum, min, smallest, fewest, earliest, first",
    "count": "how many, number of, total number, count",
    "sum": "sum, total, how much, combined",
    "average": "average, mean, avg",
}
"""An operator that is not listed needs no cue."""

_OPERATORS_BY_CUE: dict[str, list[str]] = {}
for _operator, _cues in CUES.items():
    for _cue in _cues.split(", "):
        _OPERATORS_BY_CUE.setdefault(_cue, []).append(_operator)


def cue_positions(tokens: Sequence[str]) -> dict[str, list[int]]:
    """Find where each operator is called for. A two-word cue hides the words in it."""
    found: dict[str, list[int]] = {}
    taken = -1
    for i, (token, following) in enumerate(pairwise([*tokens, ""])):
        operators = _OPERATORS_BY_CUE.get(f"{token} {following}")
        if operators:
            taken = i + 1
        elif i > taken:
            operators = _OPERATORS_BY_CUE.get(token)
        for operator in operators or ():
            found.setdefault(operator, []).append(i)
    return found
