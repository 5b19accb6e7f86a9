"""Explain the words that open and close a text, such as a greeting, without any action.

One table of filler explains them poorly, because they stand only at the ends and come in set
phrases. An action that the verifier lets pass would explain them better, so a fit would learn to
pad trajectories with it. With tables of their own, such an action has less to gain.
But where a text begins with its first step, those tables would take that step's words. So each end
gets them only on evidence.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from statistics import fmean
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import embedding

from rewardlearn.text.alignment.pairs import Lexicon, Pairs, frequent

Side = Literal["opening", "closing"]
SIDES: tuple[Side, Side] = ("opening", "closing")

FEWEST_CONTEXTS = 100
"""In fewer contexts, even the words that ask for actions could seem to say nothing."""

NEAR_END = 1 / 3
"""A word belongs to an end if, on average, it stands within this share of the text from it."""

TELLING = 3.5
"""A word says something if it goes with some trait of the successes by so many standard errors."""

LEAST_SHARE = 0.25
"""An end needs tables if this share of the texts have a word there that says nothing."""

KINDS = 8
"""The kinds of opening, and of closing, that have a table each."""

FIRST_SPREAD = 0.3
"""The tables start out this unlike each other, or they would all learn the same."""


def sides_with_filler(
    contexts: Sequence[Sequence[str]], successes: Sequence[Sequence[Sequence[str]]]
) -> tuple[Side, ...]:
    """Find the ends of the texts that have words of their own which say nothing of the successes.

    Args:
        contexts: The words of each context.
        successes: For each context, the tokens of each of its successes.
    """
    if len(contexts) < FEWEST_CONTEXTS:
        return ()
    words, places = frequent(contexts), defaultdict(list)
    for own in contexts:
        for j, word in enumerate(own):
            places[word].append((j + 0.5) / len(own))
    place = np.array([fmean(places[word]) for word in words])
    has_word = np.array([[word in own for word in words] for own in map(set, contexts)], bool)
    counts = [Counter(chain.from_iterable(map(_traits_of, own))) for own in successes]
    traits = frequent(counts)
    uses = np.array([[own[trait] for trait in traits] for own in counts])
    uses = uses / [[len(own)] for own in successes]
    links = _standardised(has_word).T @ _standardised(uses) / math.sqrt(len(contexts))
    says_nothing = (abs(links) < TELLING).all(1)
    return tuple(
        side
        for side, distance in zip(SIDES, (place, 1 - place), strict=True)
        if has_word[:, says_nothing & (distance < NEAR_END)].any(1).mean() >= LEAST_SHARE
    )


def _traits_of(tokens: Sequence[str]) -> list[str]:
    """List a success's tokens, and its ends too, since a word may only say what comes there."""
    return [*tokens, f"first {tokens[0]}", f"last {tokens[-1]}"]


def _standardised(columns: NDArray[Any]) -> NDArray[Any]:
    scaled: NDArray[Any] = (columns - columns.mean(0)) / (columns.std(0) + 1e-9)
    return scaled


class Margins(nn.Module):
    """Takes a text's opening and its closing to be written by one of several tables each.

    Args:
        lexicon: The words that have parameters of their own.
        sides: The ends that have tables. The words at any other are ordinary filler.
    """

    is_used: Tensor

    def __init__(self, lexicon: Lexicon, sides: Sequence[Side]) -> None:
        super().__init__()
        self.sides = list(sides)
        is_used = torch.tensor([side in sides for side in SIDES])[:, None, None]
        self.register_buffer("is_used", is_used, persistent=False)
        shape = (len(SIDES), KINDS, len(lexicon.frequencies))
        noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
        self.tables = nn.Parameter(FIRST_SPREAD * noise)

    def forward(self, pairs: Pairs, filler_table: Tensor, frequencies: Tensor) -> Tensor:
        """Give the ``[2, J, R]`` lifts of the words, as part of an opening and of a closing.

        The kind is unknown, so each word is weighed given the words between it and its end of the
        text. Multiplying those lifts gives the whole margin's lift, averaged over the kinds.

        Args:
            pairs: The contexts.
            filler_table: ``[1, V]`` the table of other filler, to which these tables are added.
            frequencies: ``[V]`` the words' usual frequencies.
        """
        usual = frequencies.log()
        log_lifts = (self.is_used * self.tables + filler_table + usual).log_softmax(2) - usual
        by_kind = embedding(pairs.words, log_lifts.flatten(0, 1).T) * pairs.present[:, :, None]
        opening, closing = by_kind.chunk(2, dim=2)
        return torch.stack([_given_earlier(opening), _given_earlier(closing.flip(0)).flip(0)])


def _given_earlier(log_lifts: Tensor) -> Tensor:
    """``[J, R, K] -> [J, R]``: each word's lift, given what the earlier ones say of the kind."""
    so_far = log_lifts.cumsum(0).logsumexp(2) - math.log(KINDS)
    return so_far.diff(dim=0, prepend=torch.zeros_like(so_far[:1])).exp()
