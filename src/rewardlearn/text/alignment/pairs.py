"""Turn contexts and their trajectories into the arrays that the alignment model reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Indices = NDArray[np.int64]

RARE = 0
"""The id that all words outside a vocabulary share."""

MIN_CONTEXTS = 3
MAX_VOCABULARY = 800


def frequent(documents: Iterable[Iterable[str]]) -> list[str]:
    """List the commonest words among those that occur in several ``documents``."""
    counts = Counter(word for document in documents for word in dict.fromkeys(document))
    return [word for word, count in counts.most_common(MAX_VOCABULARY) if count >= MIN_CONTEXTS]


@dataclass(frozen=True)
class Example:
    """One context of ``J`` words, and trajectories that use ``U`` distinct tokens in all.

    Attributes:
        words: ``[J]`` the ids of the context's words.
        tokens: ``[U]`` the ids of the distinct tokens.
        copies: ``[U, J]`` for a token that is spelt like a word, one over the word's frequency,
            and zero elsewhere.
        trajectories: ``[N, I]`` positions in ``tokens``, with -1 past the end of a trajectory.
    """

    words: Indices
    tokens: Indices
    copies: NDArray[np.float32]
    trajectories: Indices

    def subset(self, rows: Indices) -> "Example":
        """Keep some of the trajectories."""
        return Example(self.words, self.tokens, self.copies, self.trajectories[rows])


class Lexicon:
    """The words of contexts and the tokens of trajectories that have parameters of their own.

    Args:
        words: The contexts' vocabulary.
        tokens: The trajectories' vocabulary.
        counts: How often all rare words together occur in the contexts, and then each of ``words``.
        rare_words: How many distinct rare words there are.
    """

    def __init__(
        self, words: Sequence[str], tokens: Sequence[str], counts: Sequence[int], rare_words: int
    ) -> None:
        self.words, self.tokens = list(words), list(tokens)
        self.counts, self.rare_words = list(counts), rare_words
        self._word_ids = {word: i for i, word in enumerate(words, start=1)}
        self._token_ids = {token: i for i, token in enumerate(tokens, start=1)}
        smoothed = np.array(counts, np.float32) + 1
        self.frequencies = smoothed / smoothed.sum()
        self._inverse_frequencies = 1 / self.frequencies
        self._inverse_frequencies[RARE] *= max(rare_words, 1)

    @classmethod
    def of(cls, contexts: Sequence[Sequence[str]], tokens: Iterable[Iterable[str]]) -> Self:
        """Count the words of ``contexts``, and the ``tokens`` of each one's trajectories."""
        words, counts = frequent(contexts), Counter(chain.from_iterable(contexts))
        known = [counts.pop(word) for word in words]
        return cls(words, frequent(tokens), [counts.total(), *known], len(counts))

    def encode(self, words: Sequence[str], trajectories: Sequence[Sequence[str]]) -> Example:
        """Look up a context's words and its trajectories' tokens. No trajectory may be empty."""
        flat = list(chain.from_iterable(trajectories))
        positions = {token: i for i, token in enumerate(dict.fromkeys(flat))}
        lengths = np.array([len(each) for each in trajectories])
        padded = np.full((len(lengths), lengths.max()), -1)
        padded[np.arange(lengths.max()) < lengths[:, None]] = [positions[each] for each in flat]
        word_ids = np.array([self._word_ids.get(word, RARE) for word in words], np.int64)
        copies = np.zeros((len(positions), len(words)), np.float32)
        for j, word in enumerate(words):
            if word in positions:
                copies[positions[word], j] = self._inverse_frequencies[word_ids[j]]
        token_ids = np.array([self._token_ids.get(token, RARE) for token in positions], np.int64)
        return Example(word_ids, token_ids, copies, padded)


@dataclass(frozen=True)
class Pairs:
    """``N`` trajectories, each paired with its context, padded to ``I`` tokens and ``J`` words.

    Each of the ``R`` rows stands for one distinct token of one context. The last row is padding.

    Attributes:
        tokens: ``[R]`` the id of each row's token.
        words: ``[J, R]`` the ids of the words of each row's context.
        present: ``[J, R]`` one where that context has a word, and zero in the padding.
        copies: ``[J, R]`` as in `Example`.
        rows: ``[N, I]`` the row of each token of each trajectory.
        lengths: ``[N]`` the number of tokens.
    """

    tokens: Tensor
    words: Tensor
    present: Tensor
    copies: Tensor
    rows: Tensor
    lengths: Tensor

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        """Join examples, keeping the order of their trajectories."""
        tokens = np.concatenate([*(each.tokens for each in examples), [RARE]])
        shape = (max(len(each.words) for each in examples), len(tokens))
        words = np.zeros(shape, np.int64)
        present, copies = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        sizes = [len(each.trajectories) for each in examples]
        padding = len(tokens) - 1
        rows = np.full((sum(sizes), max(each.trajectories.shape[1] for each in examples)), padding)
        first_row = first_trajectory = 0
        for each in examples:
            block = np.s_[: len(each.words), first_row : first_row + len(each.tokens)]
            words[block], present[block], copies[block] = each.words[:, None], 1, each.copies.T
            count, width = each.trajectories.shape
            rows[first_trajectory : first_trajectory + count, :width] = np.where(
                each.trajectories < 0, padding, each.trajectories + first_row
            )
            first_row, first_trajectory = first_row + len(each.tokens), first_trajectory + count
        lengths = (rows != padding).sum(1)
        rows = np.ascontiguousarray(rows[:, : lengths.max()])
        arrays = (tokens, words, present, copies, rows, lengths)
        return cls(*map(torch.from_numpy, arrays))
