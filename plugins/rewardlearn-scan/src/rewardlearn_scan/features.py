"""Features of a sequence's turns and repetition, which the verifier does not check."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise, product

from rewardlearn import FeatureSet, Trajectory
from rewardlearn_scan.world import JUMP, LEFT, LOOK, MOVES, RIGHT, RUN, WALK, Command

_SIDES = {"left": LEFT, "right": RIGHT}
_VERBS = {"walk": WALK, "run": RUN, "jump": JUMP, "look": LOOK}
_JOINS = ("and", "after")
_ORDERS = list(product(_JOINS, ("sides", "verbs"), ("in order", "reversed")))
_MULTIPLES = list(product(("twice", "thrice", "opposite", "around"), (2, 3, 4)))
_PAIRS = [f"{a} {b}" for a, b in product(("opposite", "around"), ("twice", "thrice"))]
_PAIR_MULTIPLES = list(product(_PAIRS, (4, 6, 8, 12)))


class ShapeFeatures(FeatureSet[Command]):
    """Features that relate a sequence's turns, order and repetition to its command's words.

    They know which word names which action, and that ``and`` and ``after`` separate clauses. The
    reward must learn the rest. ``and`` and ``after`` each have a feature for both orders of the
    clauses. ``twice``, ``thrice``, ``opposite`` and ``around`` each have features that say whether
    their clause's turns come in multiples of 2, 3 and 4.

    Args:
        pairs: Whether two such words in one clause, as in ``around left twice``, also have
            features, for multiples of 4, 6, 8 and 12.
    """

    def __init__(self, pairs: bool = True) -> None:
        self._multiples = _MULTIPLES + _PAIR_MULTIPLES * pairs
        self.names = (
            "turns to a named side",
            "named sides turned to",
            "verbs follow their side",
            "turns",
            *(f"{join}: {kind} {order}" for join, kind, order in _ORDERS),
            *(f"{cue}: turns in {count}s" for cue, count in self._multiples),
        )

    def __call__(self, context: Command, trajectories: Sequence[Trajectory]) -> list[list[float]]:
        words = context.words
        clauses = [
            list(part) for is_join, part in groupby(words, _JOINS.__contains__) if not is_join
        ]
        sides = [next((_SIDES[w] for w in clause if w in _SIDES), None) for clause in clauses]
        verbs = [next((_VERBS[w] for w in clause if w in _VERBS), None) for clause in clauses]
        named = {"sides": _changes(sides), "verbs": _changes(verbs)}
        steps = [pair for pair in zip(sides, verbs, strict=True) if pair[1] is not None]
        # Where two clauses name one side, there is no telling whose turn is whose.
        own = {s: c for s, c in zip(sides, clauses, strict=True) if s and sides.count(s) == 1}
        modified = {
            cue: [side for side in own if {*cue.split()} <= {*own[side]}]
            for cue, _ in self._multiples
        }
        rows = []
        for actions in trajectories:
            turns = [action for action in actions if action not in MOVES]
            done = {"sides": _changes(turns), "verbs": _changes(a for a in actions if a in MOVES)}
            leads = {(None if a in MOVES else a, b) for a, b in pairwise((WALK, *actions))}
            counts = {side: turns.count(side) for side in _SIDES.values()}
            rows.append(
                [
                    _share(turn in sides for turn in turns),
                    _share(side in turns for side in named["sides"]),
                    _share(step in leads for step in steps),
                    len(turns) / (len(turns) + 8),
                    *(
                        join in words
                        and done[kind] == named[kind][:: 1 if order == "in order" else -1]
                        for join, kind, order in _ORDERS
                    ),
                    *(
                        sum(counts[side] > 0 and not counts[side] % count for side in modified[cue])
                        / max(2, len(clauses))
                        for cue, count in self._multiples
                    ),
                ]
            )
        return rows


def _changes(items: Iterable[int | None]) -> list[int]:
    """Drop what is missing, and then what repeats its predecessor."""
    return [item for item, _ in groupby(each for each in items if each is not None)]


def _share(verdicts: Iterable[bool]) -> float:
    """Give the share that holds; of nothing, all does."""
    listed = list(verdicts)
    return sum(listed) / len(listed) if listed else 1.0
