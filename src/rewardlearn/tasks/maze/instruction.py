"""The instruction, which is all that the agent sees of a maze."""

from dataclasses import dataclass

from rewardlearn.core.task import Context

MAX_MOVES = 256

WORDS = ("down", "left", "right", "up")
"""In alphabetical order, which says nothing of the move that each one stands for."""


@dataclass(frozen=True, eq=False)
class Instruction(Context):
    """A safe walk in words, last move first.

    Attributes:
        words: Indices into `WORDS`.
        max_moves: How many moves the agent may make.
    """

    words: tuple[int, ...]
    max_moves: int
