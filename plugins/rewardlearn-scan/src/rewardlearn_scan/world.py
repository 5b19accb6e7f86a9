"""Commands, actions, and the outcome that the verifier sees."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from rewardlearn import Context

ACTIONS = ("I_WALK", "I_RUN", "I_JUMP", "I_LOOK", "I_TURN_LEFT", "I_TURN_RIGHT")
WALK, RUN, JUMP, LOOK, LEFT, RIGHT = range(len(ACTIONS))
MOVES = (WALK, RUN, JUMP, LOOK)
MAX_WORDS, MAX_ACTIONS = 16, 72

Actions = tuple[int, ...]

_STRIDES = {WALK: 1, RUN: 2, JUMP: 3, LOOK: 0}
_ROTATIONS = {LEFT: 1j, RIGHT: -1j}


@dataclass(frozen=True, eq=False)
class Command(Context):
    """All that the agent sees: the ``words`` of a command."""

    words: tuple[str, ...]


class Outcome(NamedTuple):
    """A ``position`` and a ``heading`` in the complex plane, and the ``counts`` of `MOVES`."""

    position: complex
    heading: complex
    counts: tuple[int, ...]

    def then(self, other: "Outcome") -> "Outcome":
        """Give the outcome of these actions followed by those of ``other``."""
        counts = tuple(map(int.__add__, self.counts, other.counts))
        position = self.position + self.heading * other.position
        return Outcome(position, self.heading * other.heading, counts)


def outcome(actions: Iterable[int]) -> Outcome:
    """Carry out actions from the origin. Walking covers one cell, running two, jumping three."""
    position, heading, counts = 0j, 1 + 0j, [0] * len(MOVES)
    for action in actions:
        if action in _ROTATIONS:
            heading *= _ROTATIONS[action]
        else:
            position += heading * _STRIDES[action]
            counts[action] += 1
    return Outcome(position, heading, tuple(counts))
