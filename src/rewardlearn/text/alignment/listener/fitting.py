"""Fit a listener to give each context's successes a large share among all that it allows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rewardlearn.core.groups import Groups
from rewardlearn.core.task import Trajectory
from rewardlearn.progress import track
from rewardlearn.text.alignment.fitting import Schedule, batch_size
from rewardlearn.text.alignment.listener.lattice import Lattice, log_sums
from rewardlearn.text.alignment.listener.lessons import Lesson, Numbered, Space, in_numbers
from rewardlearn.text.alignment.listener.model import Candidates, Listener, ListenerModel, scores_by
from rewardlearn.text.alignment.listener.reading import LONGEST, Reading, Vocabulary
from rewardlearn.text.alignment.listener.weighing import ALIGNMENT_WEIGHT, ScoredContext, weigh

FEWEST_CONTEXTS, MOST_CONTEXTS = 150, 1000
"""With fewer contexts no listener is tried, and no more are learned from."""

HELD_OUT = 50
"""So many of them take no part in the fit until it has been judged."""

LEAST_CHANCE = 0.5
"""A model with a smaller chance of success on held-out contexts likely knows only a shortcut."""

LEAD = 0.01
"""The listener must win so much weight from the alignment, or rounding could decide a tie."""

GUIDED_SHARE = 1 / 3
"""The share of its steps in which a guided model imitates what the alignment prefers."""

NAMED_ACTIONS = 3
"""Before the fit, a text is taken to name about so many actions."""

SQUARE_PENALTY, SIZE_PENALTY = 2e-5, 3e-4
"""On the meanings and the successors. Stronger penalties would favour short lucky successes."""

BATCH_CELLS = 500_000
"""A batch shrinks, down to the smallest, until its edges times its words are about so many."""

MOST_EDGES = 15_000
"""A kind of model is not tried if one context has more edges, or more cells than a batch."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Encoded:
    """A lesson for one kind of model. The ``guide`` is the alignment's weight for each success."""

    reading: Reading
    successes: Candidates
    allowed: Lattice
    log_prior: Tensor
    guide: Tensor

    @property
    def edges(self) -> int:
        return self.allowed.size + self.successes.lattice.size

    @property
    def cells(self) -> int:
        return self.edges * len(self.reading.phrases)


def fit_listener(
    lessons: Sequence[Lesson], schedule: Schedule, rng: np.random.Generator
) -> Listener | None:
    """Fit a listener to ``lessons``, which come in random order, or give None if it is no use.

    Two models take the words to name the actions in order, and two do not. One of each pair is
    guided by the alignment at first, and the other is free of that one's mistakes. Held-out
    contexts weigh them and the alignment, and the models that get a weight then learn from all.
    """
    numbered = in_numbers(lessons[:MOST_CONTEXTS]) if len(lessons) >= FEWEST_CONTEXTS else []
    if not numbered:
        return None
    words = [each.lesson.words for each in numbered]
    vocabulary = Vocabulary.of(words, (each.actions for each in numbered))
    first_odds = NAMED_ACTIONS / fmean(
        len(each.lesson.words) * len(each.actions) for each in numbered
    )
    encoded = {order: _encoded(numbered, vocabulary, is_ordered=order) for order in (True, False)}
    models = []
    for is_ordered, own in encoded.items():
        for guided_share in (0.0, GUIDED_SHARE) if own else ():
            model = ListenerModel(vocabulary, is_ordered=is_ordered, first_odds=first_odds)
            _descend(model, own[HELD_OUT:], schedule, guided_share, rng)
            if _chance_of_success(model, own[:HELD_OUT]) >= LEAST_CHANCE:
                models.append(model)
    if not models:
        log.info("The listener is left out, since no model of it succeeds on held-out contexts")
        return None
    weights = weigh([_scored(each, vocabulary, models) for each in lessons[:HELD_OUT]])
    if weights[0] > ALIGNMENT_WEIGHT - LEAD:
        log.info("The listener is left out, since the alignment does as well on held-out contexts")
        return None
    # The side that has more weight keeps its full strength.
    alignment_weight, *own_weights = (weights / max(weights[0], weights[1:].sum())).tolist()
    kept = {model: weight for model, weight in zip(models, own_weights, strict=True) if weight}
    log.info(
        "Held-out contexts give the listener a weight of %.2f, and the alignment %.2f",
        sum(own_weights),
        alignment_weight,
    )
    for model in kept:
        _descend(model, encoded[model.is_ordered], schedule.share(1 / 3), 0.0, rng)
    return Listener(vocabulary, list(kept), list(kept.values()), alignment_weight)


def _scored(
    lesson: Lesson, vocabulary: Vocabulary, models: Sequence[ListenerModel]
) -> ScoredContext:
    """Score a context's successes and failures: by the alignment, and by each of the ``models``.

    If the failures cannot all be listed, new ones are sought around each model's favourite success.
    The known ones would flatter the alignment, which was fitted to them.
    """

    def scores(some: Sequence[Trajectory]) -> NDArray[np.float64]:
        own = scores_by(models, vocabulary, lesson.words, some)
        return np.array([lesson.alignment(some), *own], np.float64)

    others = lesson.allowed()
    if not others:
        favourites = (scores(lesson.successes) + lesson.log_prior).argmax(1)
        found = lesson.near_misses([lesson.successes[i] for i in favourites])
        known = set(lesson.failures)
        others = [each for each in found if each not in known and len(each) <= LONGEST]
    every = list(dict.fromkeys([*lesson.successes, *others]))
    return ScoredContext(scores(every), len(set(lesson.successes)))


def _encoded(
    numbered: Sequence[Numbered], vocabulary: Vocabulary, *, is_ordered: bool
) -> list[_Encoded]:
    """Encode all contexts, or none if any of them would be too slow to learn from."""
    lattice_of, encoded = cache(Space.lattice), []
    for each in numbered:
        lesson = each.lesson
        reading = vocabulary.read(lesson.words, each.actions)
        successes = Candidates.of(reading, each.successes, is_ordered=is_ordered)
        log_prior = torch.from_numpy(lesson.log_prior)
        allowed = lattice_of(each.space, is_ordered=is_ordered)
        encoded.append(_Encoded(reading, successes, allowed, log_prior, each.guide))
        if encoded[-1].edges > MOST_EDGES or encoded[-1].cells > BATCH_CELLS:
            return []
    return encoded


@torch.no_grad()
def _chance_of_success(model: ListenerModel, lessons: Sequence[_Encoded]) -> float:
    """Say how often a trajectory that is drawn by the model's odds is a known success."""
    return fmean(_log_probabilities(model, [each])[0].exp().sum().item() for each in lessons)


def _log_probabilities(model: ListenerModel, batch: Sequence[_Encoded]) -> tuple[Tensor, Groups]:
    """Give the log-probability of each success among all that its context allows."""
    odds = model.odds([each.reading for each in batch])
    allowed = log_sums([each.allowed for each in batch], *odds, is_ordered=model.is_ordered)
    contexts = Groups.from_sizes([len(each.allowed.ends) for each in batch])
    totals = contexts.logsumexp(allowed, torch.ones_like(allowed, dtype=torch.bool))
    groups = Groups.from_sizes([len(each.guide) for each in batch])
    return model(odds, [each.successes for each in batch]) - groups.spread(totals), groups


def _loss(model: ListenerModel, batch: Sequence[_Encoded], *, is_guided: bool) -> Tensor:
    log_prob, groups = _log_probabilities(model, batch)
    if is_guided:
        return -groups.sum(log_prob * torch.cat([each.guide for each in batch])).mean()
    weighted = log_prob + torch.cat([each.log_prior for each in batch])
    return -groups.logsumexp(weighted, torch.ones_like(weighted, dtype=torch.bool)).mean()


@torch.enable_grad()
def _descend(
    model: ListenerModel,
    lessons: Sequence[_Encoded],
    schedule: Schedule,
    guided_share: float,
    rng: np.random.Generator,
) -> None:
    size = batch_size(BATCH_CELLS / fmean(each.cells for each in lessons), len(lessons))
    optimizer = torch.optim.Adam(model.parameters(), schedule.lr, fused=True)
    for step in track(range(schedule.steps), "listener", schedule.steps):
        batch = [lessons[i] for i in rng.choice(len(lessons), size, replace=False)]
        loss = _loss(model, batch, is_guided=step < guided_share * schedule.steps)
        for table in (model.meanings, model.successors):
            loss = loss + SQUARE_PENALTY * table.square().sum() + SIZE_PENALTY * table.abs().sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.param_groups[0]["lr"] = schedule.lr_at(step)
        optimizer.step()
