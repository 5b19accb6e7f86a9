"""Turn a context's words and actions into the numbers that the listener reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor

from rewardlearn.core.task import Trajectory
from rewardlearn.text.alignment.pairs import RARE, frequent
from rewardlearn.text.alignment.spelling import namesakes
from rewardlearn.text.rules import Path
from rewardlearn.text.tokens import tokenize

LONGEST = 8
"""Only so many actions of a trajectory are read. Without order, each one doubles the work."""


@dataclass(frozen=True)
class Reading:
    """A context of ``J`` words, in which ``K`` actions are possible.

    Attributes:
        phrases: ``[J, 2]`` the ids of each word alone, and together with the word before it.
        actions: ``[K]`` the ids of the actions.
        spelt: ``[K, J]`` one where an action is spelt like a word, and zero elsewhere.
    """

    phrases: Tensor
    actions: Tensor
    spelt: Tensor


class Vocabulary:
    """The ``phrases`` of one or two words, and the ``actions``, that have weights of their own."""

    def __init__(self, phrases: Sequence[str], actions: Sequence[str]) -> None:
        self.phrases, self.actions = list(phrases), list(actions)
        self._phrase_ids = {each: i for i, each in enumerate(phrases, RARE + 1)}
        self._action_ids = {each: i for i, each in enumerate(actions, RARE + 1)}

    @classmethod
    def of(cls, contexts: Sequence[Sequence[str]], actions: Iterable[Iterable[str]]) -> Self:
        """Keep what several contexts have, given the words and the actions of each."""
        return cls(frequent(contexts) + frequent(map(_pairs_of, contexts)), frequent(actions))

    def read(self, words: Sequence[str], actions: Sequence[str]) -> Reading:
        """Look up one context's words and actions."""
        phrases = zip(words, _pairs_of(words), strict=True)
        alike = namesakes(actions, words)
        spellings = [{*tokenize(action), *alike.get(action, ())} for action in actions]
        spelt = [[word in each for word in words] for each in spellings]
        return Reading(
            torch.tensor([[self._phrase_ids.get(each, RARE) for each in two] for two in phrases]),
            torch.tensor([self._action_ids.get(each, RARE) for each in actions], dtype=torch.long),
            torch.tensor(spelt, dtype=torch.float32).reshape(len(actions), len(words)),
        )


def as_paths(trajectories: Sequence[Trajectory]) -> tuple[list[str], list[Path]]:
    """Name the distinct actions of some trajectories, and write each trajectory by their numbers.

    Example:
        >>> as_paths([("up", 2), (2,)])
        (['up', '2'], [(0, 1), (1,)])
    """
    numbers: dict[object, int] = {}
    paths = [
        tuple([numbers.setdefault(action, len(numbers)) for action in each])
        for each in trajectories
    ]
    return list(map(str, numbers)), paths


def _pairs_of(words: Sequence[str]) -> list[str]:
    return [" ".join(pair) for pair in pairwise(["", *words])]
