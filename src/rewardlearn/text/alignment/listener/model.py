"""Score a trajectory by how well the words of a text ask for its actions.

The alignment explains the text by the trajectory. The listener goes the other way, so it need not
explain words that say nothing, and a word may name another action after another word.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import embedding, pad
from torch.nn.utils.rnn import pad_sequence

from rewardlearn.core.task import Trajectory
from rewardlearn.text.alignment.half_precision import load_parameters, stored_parameters
from rewardlearn.text.alignment.listener.lattice import Lattice, log_sums
from rewardlearn.text.alignment.listener.reading import Reading, Vocabulary, as_paths
from rewardlearn.text.alignment.pairs import RARE
from rewardlearn.text.rules import Path

UNSAID_IN_ORDER, UNSAID_IN_ANY_ORDER = -6.0, -3.0
"""The first log-odds of an action that no word names."""

MOST_LOG_ODDS = 40.0
"""Keeps the product of the odds of a trajectory's actions within a double's range."""


@dataclass(frozen=True)
class Candidates:
    """``N`` trajectories of one context.

    Attributes:
        lattice: Has an end for each.
        actions: ``[N, L]`` the ids of their actions, padded with -1.
    """

    lattice: Lattice
    actions: Tensor

    @classmethod
    def of(cls, reading: Reading, paths: Sequence[Path], *, is_ordered: bool) -> Self:
        """Prepare paths whose numbers are those of the actions of ``reading``."""
        ids, longest = reading.actions.tolist(), max(1, *map(len, paths))
        rows = [[ids[i] for i in path] + [-1] * (longest - len(path)) for path in paths]
        return cls(Lattice.of_each(paths, is_ordered=is_ordered), torch.tensor(rows))


class ListenerModel(nn.Module):
    """Each word names at most one action, as in CTC (Graves et al., 2006).

    Args:
        vocabulary: What has weights of its own.
        is_ordered: Whether the words name the actions in order. If not, the model also learns
            which action tends to follow which.
        first_odds: The odds that a word names a given action, before any fit.
    """

    def __init__(
        self, vocabulary: Vocabulary, *, is_ordered: bool, first_odds: float = 1.0
    ) -> None:
        super().__init__()
        phrases, actions = len(vocabulary.phrases) + 1, len(vocabulary.actions) + 1
        unsaid = UNSAID_IN_ORDER if is_ordered else UNSAID_IN_ANY_ORDER
        self.is_ordered = is_ordered
        self.meanings = nn.Parameter(torch.zeros(phrases, actions))
        self.word_biases = nn.Parameter(torch.zeros(phrases, 1))
        self.action_biases = nn.Parameter(torch.full((actions,), math.log(first_odds)))
        self.spelling = nn.Parameter(torch.ones(1))
        self.unsaid = nn.Parameter(torch.full((actions, 1), unsaid))
        self.successors = nn.Parameter(torch.zeros(0 if is_ordered else actions + 1, actions))

    def odds(self, readings: Sequence[Reading]) -> tuple[Tensor, Tensor]:
        """Give the odds of named and of unsaid actions, as `log_sums` takes them."""
        phrases = pad_sequence([each.phrases for each in readings], True, padding_value=-1)
        actions = pad_sequence([each.actions for each in readings], True)
        is_word, phrases = phrases[:, None, :, 0] >= 0, phrases.clamp(min=0)
        words, width = phrases.shape[1], actions.shape[1]
        spelt = [pad(each.spelt, (0, words - len(each.phrases))) for each in readings]
        known = embedding(phrases, self.meanings, padding_idx=RARE).sum(2) + self.action_biases
        known = known + embedding(phrases[..., 0], self.word_biases)
        logits = known.gather(2, actions[:, None].expand(-1, words, width)).transpose(1, 2)
        logits = logits + self.spelling * pad_sequence(spelt, True)
        named = logits.clamp(-MOST_LOG_ODDS, MOST_LOG_ODDS).exp() * is_word
        return named, embedding(actions, self.unsaid)[..., 0].exp()

    def forward(self, odds: tuple[Tensor, Tensor], candidates: Sequence[Candidates]) -> Tensor:
        """Give the ``[N]`` log-probabilities of all candidates, up to each context's constant."""
        scores = log_sums([each.lattice for each in candidates], *odds, is_ordered=self.is_ordered)
        if self.is_ordered:
            return scores
        longest = max(each.actions.shape[1] for each in candidates)
        rows = [pad(c.actions, (0, longest - c.actions.shape[1]), value=-1) for c in candidates]
        return scores + self._log_order(torch.cat(rows))

    def _log_order(self, actions: Tensor) -> Tensor:
        """``[N, L] -> [N]``: the log-probability of drawing each action next from those left."""
        places, previous = torch.arange(actions.shape[1]), pad(actions[:, :-1] + 1, (1, 0))
        pairs = previous[:, :, None] * self.successors.shape[1] + actions.clamp(min=0)[:, None]
        is_later = (places[:, None] < places) & (actions >= 0)[:, None]
        odds = embedding(pairs, self.successors.view(-1, 1))[..., 0].exp()
        left = odds * (is_later | (places[:, None] == places))
        drawn = left * (actions[:, :, None] == actions[:, None])
        return (drawn.sum(2) / left.sum(2)).log().sum(1)


@torch.inference_mode()
def scores_by(
    models: Sequence[ListenerModel],
    vocabulary: Vocabulary,
    words: Sequence[str],
    trajectories: Sequence[Trajectory],
) -> NDArray[np.float32]:
    """Give the ``[M, N]`` scores of some trajectories of the context that has these ``words``."""
    actions, paths = as_paths(trajectories)
    reading = vocabulary.read(words, actions)
    orders = {model.is_ordered for model in models}
    candidates = {order: Candidates.of(reading, paths, is_ordered=order) for order in orders}
    scores = [model(model.odds([reading]), [candidates[model.is_ordered]]) for model in models]
    return torch.stack(scores).numpy()


@dataclass(frozen=True)
class Listener:
    """Some fitted models, and how their scores are added to the alignment's.

    Attributes:
        vocabulary: What the models have weights for.
        models: The models.
        weights: What each one's scores are multiplied by.
        alignment_weight: What the alignment's log-odds are multiplied by.
    """

    vocabulary: Vocabulary
    models: Sequence[ListenerModel]
    weights: Sequence[float]
    alignment_weight: float

    def __call__(
        self,
        words: Sequence[str],
        trajectories: Sequence[Trajectory],
        log_odds: NDArray[np.float32],
    ) -> NDArray[np.float32]:
        """Score some trajectories, given their context's ``words`` and the alignment's odds."""
        scores = scores_by(self.models, self.vocabulary, words, trajectories)
        return np.array(self.weights, np.float32) @ scores + self.alignment_weight * log_odds

    def state(self) -> dict[str, Any]:
        """Return what was learned, as lists, numbers and strings."""
        return {
            "phrases": self.vocabulary.phrases,
            "actions": self.vocabulary.actions,
            "models": [
                {"is_ordered": model.is_ordered, "parameters": stored_parameters(model)}
                for model in self.models
            ],
            "weights": list(self.weights),
            "alignment_weight": self.alignment_weight,
        }

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Rebuild a listener from its `state`."""
        vocabulary, models = Vocabulary(state["phrases"], state["actions"]), []
        for stored in state["models"]:
            models.append(ListenerModel(vocabulary, is_ordered=stored["is_ordered"]))
            load_parameters(models[-1], stored["parameters"])
        return cls(vocabulary, models, state["weights"], state["alignment_weight"])
