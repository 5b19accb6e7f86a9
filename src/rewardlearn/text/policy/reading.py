"""Turn a context's words and actions into the arrays that the policy reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rewardlearn.text.context import TextContext
from rewardlearn.text.rules import ActionRules
from rewardlearn.text.tokens import tokenize

PADDING, UNKNOWN, END, STOP = range(4)
RESERVED = 4
"""The ids below this are not in the vocabulary. END follows a text, and STOP ends a trajectory."""

POINTERS = 3
"""Each of an action's first tokens is copied by a pointer of its own. Later ones share the last."""

MIN_CONTEXTS = 3
MAX_VOCABULARY = 10_000


@dataclass(frozen=True)
class Part:
    """A piece of an action, whose score is the sum of its pieces' scores.

    Attributes:
        name: Its entry in the vocabulary. It has a space, and so differs from every word.
        token: The word that it copies, if any.
        pointer: Which pointer copies it.
    """

    name: str
    token: str | None = None
    pointer: int = 0


@lru_cache(maxsize=100_000)
def parts_of(action: Any) -> tuple[Part, ...]:
    """Split an action into its tokens, each in its place, and a part for the action as a whole."""
    pointers = [(min(i, POINTERS - 1), token) for i, token in enumerate(tokenize(str(action)))]
    parts = [Part(f"{pointer} {token}", token, pointer) for pointer, token in pointers]
    return (Part(f"action {action!r}"), *parts)


def vocabulary_of(contexts: Iterable[TextContext], rules: ActionRules) -> list[str]:
    """List the words and the parts of actions that several of ``contexts`` have."""
    counts: Counter[str] = Counter()
    total = 0
    for total, context in enumerate(contexts, start=1):  # noqa: B007
        parts = (part.name for action in rules.menu(context).actions for part in parts_of(action))
        counts.update(list(dict.fromkeys([*tokenize(context.text), *parts])))
    enough = min(MIN_CONTEXTS, 1 + total // 30)
    return sorted(name for name, count in counts.most_common(MAX_VOCABULARY) if count >= enough)


@dataclass(frozen=True)
class Reading:
    """One context of ``J`` words, whose ``A`` choices are made of ``P`` distinct parts.

    Choice 0 is to stop, and the menu's actions follow. Part 0 is padding.

    Attributes:
        words: ``[J]`` the words' ids, and then END.
        is_number: ``[J]`` whether a word begins with a digit.
        parts: ``[P]`` the parts' ids.
        choices: ``[A, K]`` the parts of each choice.
        mentions: ``[3, M]`` the pointer, the word and the part, wherever a part copies a word.
    """

    words: NDArray[np.int64]
    is_number: NDArray[np.bool_]
    parts: NDArray[np.int64]
    choices: NDArray[np.int64]
    mentions: NDArray[np.int64]


class Reader:
    """Reads each context once, given a policy's vocabulary and a task's rules."""

    def __init__(self, vocabulary: Sequence[str], rules: ActionRules) -> None:
        self._ids = {name: i for i, name in enumerate(vocabulary, start=RESERVED)}
        self._rules = rules
        self._readings: dict[tuple[str, str], Reading] = {}

    def __call__(self, context: TextContext) -> Reading:
        key = context.id, context.text
        if key not in self._readings:
            self._readings[key] = self._read(context)
        return self._readings[key]

    def _read(self, context: TextContext) -> Reading:
        words = tokenize(context.text)
        places: dict[str | None, list[int]] = {}
        for j, word in enumerate(words):
            places.setdefault(word, []).append(j)
        positions: dict[Part, int] = {}
        choices = [[1]] + [
            [positions.setdefault(part, len(positions) + 2) for part in parts_of(action)]
            for action in self._rules.menu(context).actions
        ]
        mentions = [
            (part.pointer, j, position)
            for part, position in positions.items()
            for j in places.get(part.token, ())
        ]
        return Reading(
            words=np.array([*(self._ids.get(word, UNKNOWN) for word in words), END]),
            is_number=np.array([*(word[0].isdecimal() for word in words), False]),
            parts=np.array([PADDING, STOP, *(self._ids.get(p.name, PADDING) for p in positions)]),
            choices=stack_padded([np.array(each) for each in choices]),
            mentions=np.array(mentions, np.int64).reshape(-1, 3).T,
        )


@dataclass(frozen=True)
class Readings:
    """The readings of ``C`` contexts, padded with zeros and stacked.

    Attributes:
        words: ``[C, J]``, as in `Reading`.
        is_number: ``[C, J]``.
        parts: ``[C, P]``.
        choices: ``[C, A, K]``.
        mentions: ``[C, H, J, P]`` true where a pointer copies a word as a part. ``H`` counts only
            the pointers that are in use, which may be none.
    """

    words: Tensor
    is_number: Tensor
    parts: Tensor
    choices: Tensor
    mentions: Tensor

    @classmethod
    def of(cls, readings: Sequence[Reading], device: torch.device) -> Self:
        """Join ``readings`` on a ``device``."""
        words = stack_padded([each.words for each in readings])
        parts = stack_padded([each.parts for each in readings])
        pointers = 1 + max(each.mentions[0].max(initial=-1) for each in readings)
        mentions = np.zeros((len(readings), pointers, words.shape[1], parts.shape[1]), bool)
        for own, each in zip(mentions, readings, strict=True):
            own[tuple(each.mentions)] = True
        is_number = stack_padded([each.is_number for each in readings])
        choices = stack_padded([each.choices for each in readings])
        arrays = (words, is_number, parts, choices, mentions)
        return cls(*(torch.from_numpy(each).to(device) for each in arrays))


def stack_padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Stack arrays of different shapes, padding each with zeros at the end of every dimension."""
    shape = map(max, zip(*(each.shape for each in arrays), strict=True))
    stacked = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for own, each in zip(stacked, arrays, strict=True):
        own[tuple(map(slice, each.shape))] = each
    return stacked
