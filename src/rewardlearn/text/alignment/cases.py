"""The contexts that an alignment is fitted to, and what a fit makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rewardlearn.text.alignment import fitting
from rewardlearn.text.alignment.fitting import Contrast
from rewardlearn.text.alignment.grammar import Grammar
from rewardlearn.text.alignment.model import AlignmentModel
from rewardlearn.text.alignment.pairs import Indices, Lexicon
from rewardlearn.text.alignment.repeats import Folding, foldings

BEST_SUCCESSES = 6


@dataclass(frozen=True)
class Case:
    """A context to learn from.

    Attributes:
        words: The context's words.
        texts: Its described successes, followed by its failures.
        successes: The number of successes.
        log_prior: How far each success is believed beforehand.
    """

    words: Sequence[str]
    texts: Sequence[str]
    successes: int
    log_prior: ArrayLike = 0.0

    def only(self, is_kept: NDArray[np.bool_]) -> "Case":
        """Keep some of the trajectories."""
        kept = is_kept[: self.successes]
        log_prior = np.broadcast_to(self.log_prior, self.successes)[kept]
        return Case(self.words, list(compress(self.texts, is_kept)), int(kept.sum()), log_prior)

    def contrast(self, grammar: Grammar, lexicon: Lexicon) -> Contrast:
        """Encode the case for a fit."""
        example = grammar.encode(lexicon, self.words, self.texts)
        return Contrast(example, self.successes, self.log_prior)


@dataclass(frozen=True)
class Fit:
    """A ``model``, its ``grammar``, and the ``cases`` that it was fitted to, as ``contrasts``."""

    grammar: Grammar
    model: AlignmentModel
    cases: Sequence[Case]
    contrasts: Sequence[Contrast]

    def first(self, count: int) -> Self:
        """Keep only the first ``count`` contexts."""
        return replace(self, cases=self.cases[:count], contrasts=self.contrasts[:count])

    @cached_property
    def best_successes(self) -> list[list[str]]:
        """Each context's `BEST_SUCCESSES` best successes, the best first."""
        return [
            [case.texts[i] for i in ranking[:BEST_SUCCESSES]]
            for case, ranking in zip(self.cases, self.rankings, strict=True)
        ]

    @cached_property
    def rankings(self) -> list[Indices]:
        """The positions of each context's successes, from the best to the worst."""
        scores = fitting.scores_of(self.model, self.contrasts, only_successes=True)
        return [
            np.argsort(-own - each.log_prior[: len(own)], kind="stable")
            for each, own in zip(self.contrasts, scores, strict=True)
        ]

    def best_foldings(self) -> list[Folding]:
        """Write each context's best success as repeats, in the shortest way."""
        return [
            foldings(self.grammar.steps(best[0]), frozenset())[0] for best in self.best_successes
        ]

    def beats(self, other: "Fit") -> bool:
        """Say whether this fit gives the successes a clearly larger share than ``other`` does."""
        return fitting.is_clear(self._log_shares - other._log_shares)

    @property
    def log_success(self) -> float:
        """The mean logarithm of the share that the model gives to a context's successes."""
        return float(self._log_shares.mean())

    @cached_property
    def _log_shares(self) -> NDArray[np.float64]:
        return fitting.log_success(self.model, self.contrasts[: fitting.JUDGED_CONTEXTS])
