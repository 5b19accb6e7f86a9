"""Find action sequences by their outcome alone. The search never reads a command.

It lists every sequence of one or two *blocks*. A block is a unit, done up to `MAX_REPEATS` times;
a unit is a turn, or a move after up to two turns to one side.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import product

from rewardlearn_scan.world import LEFT, MOVES, RIGHT, Actions, Outcome, outcome

MAX_REPEATS = 12

_TURNS = [(), (LEFT,), (RIGHT,), (LEFT, LEFT), (RIGHT, RIGHT)]
_UNITS = [(LEFT,), (RIGHT,), *((*turns, move) for turns, move in product(_TURNS, MOVES))]


def sequences_with(wanted: Outcome) -> Sequence[Actions]:
    """List the sequences that produce an outcome, shortest first."""
    return _by_counts().get(wanted.counts, {}).get(wanted, ())


def near_misses(wanted: Outcome) -> list[Actions]:
    """List the sequences that have an outcome's moves, but end elsewhere or facing another way."""
    outcomes = _by_counts().get(wanted.counts, {})
    return [each for reached, some in outcomes.items() if reached != wanted for each in some]


@cache
def _by_counts() -> dict[tuple[int, ...], dict[Outcome, list[Actions]]]:
    repeated = (unit * count for unit in _UNITS for count in range(1, MAX_REPEATS + 1))
    blocks = [(block, outcome(block)) for block in repeated]
    pairs = {a + b: first.then(second) for (a, first), (b, second) in product(blocks, blocks)}
    index: dict[tuple[int, ...], dict[Outcome, list[Actions]]] = defaultdict(dict)
    for actions, reached in sorted((dict(blocks) | pairs).items(), key=lambda each: len(each[0])):
        index[reached.counts].setdefault(reached, []).append(actions)
    return dict(index)
