"""Fit the alignment model to tell each context's successes from its failures.

For each context, the fit maximises

    logsumexp(s over successes) - contrast * logsumexp(s over successes and failures)

Without failures, the model can use lucky trajectories as a meaningless code for the context's
phrases, and where most successes are lucky, failures alone do not prevent that. So the first steps
have ``contrast=1`` and a pointer that visits every token in turn. They are taken forwards and
backwards, and backwards goes on only if it clearly beats its own mirror image.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from rewardlearn.core.groups import Groups
from rewardlearn.progress import track
from rewardlearn.text.alignment.model import AlignmentModel, Design, Scores
from rewardlearn.text.alignment.pairs import Example, Indices, Lexicon, Pairs
from rewardlearn.text.alignment.spelling import namesakes

SMALLEST_BATCH, BATCH_CONTEXTS = 4, 32
BATCH_CELLS = 1_000_000
"""A batch has fewer contexts if its trajectories times words times tokens would exceed this."""

SHORTLIST = 32
"""The most successes, and the most failures, of one context that are scored in one step."""

RIGID_STEPS = 80
JUDGED_CONTEXTS = 200
MIN_GAIN = 0.02
"""Reading backwards must raise the successes' log-probability by this much to be preferred."""

LOOSENING = 0.45
"""After the rigid steps, the logits of the pointer's moves are multiplied by this."""

ANCHOR = 0.001
"""A weak pull of those logits to where they began, so that noise does not undo the order."""


@dataclass(frozen=True)
class Schedule:
    """The settings of one descent.

    Attributes:
        steps: The number of steps.
        lr: Their learning rate.
        contrast: As in `alignment_losses`.
        guards_cues: Whether the likelihood is kept from moving the model's cues. They see a word's
            neighbours, so it could use them to guess the word, in place of learning its meaning.
    """

    steps: int
    lr: float
    contrast: float
    guards_cues: bool = False

    def share(self, share: float) -> "Schedule":
        """Take a share of the steps."""
        return replace(self, steps=round(share * self.steps))

    def lr_at(self, step: int) -> float:
        """Give the learning rate, which falls to zero over the last third of the steps."""
        return self.lr * min(1, 3 * (1 - step / self.steps))


class Contrast:
    """One context's successes and failures, of which each step scores a shortlist.

    Args:
        example: The context with its successes, followed by its failures.
        successes: The number of successes.
        log_prior: How far each success is believed beforehand, up to a constant.
    """

    def __init__(self, example: Example, successes: int, log_prior: ArrayLike = 0.0) -> None:
        self.example, self.successes = example, successes
        self.log_prior = np.zeros(len(example), np.float32)
        self.log_prior[:successes] = np.subtract(log_prior, np.max(log_prior))
        self.forget()

    def forget(self) -> None:
        """Drop the scores. Until it is scored, a short trajectory counts as a good one."""
        firsts = self.example.owners.searchsorted(np.arange(len(self.example)))
        lengths = (self.example.readings[firsts] >= 0).sum(1)
        self.scores = 1e4 - lengths.astype(np.float32) + self.log_prior

    def shortlist(self, rng: np.random.Generator) -> Indices:
        """Choose the rows that scored best when they were last seen, and others at random."""
        chosen = []
        for rows in np.split(np.arange(len(self.scores)), [self.successes]):
            if len(rows) > SHORTLIST:
                rows = rng.permutation(rows)
                best = np.argsort(-self.scores[rows], kind="stable")[: SHORTLIST // 4]
                rows = np.concatenate([rows[best], np.delete(rows, best)])[:SHORTLIST]
            chosen.append(rows)
        return np.concatenate(chosen)


def alignment_losses(
    scores: Scores, log_prior: Tensor, success: Tensor, groups: Groups, contrast: float
) -> tuple[Tensor, Tensor]:
    """Average ``contrast * logsumexp(s over all) - logsumexp(s over successes)`` over contexts.

    It comes in two parts: that which tells successes from failures, and the likelihood.

    With a ``contrast`` of zero, this is the likelihood of the contexts, which a model can raise by
    using lucky trajectories as a code for the words. Failures show that such a code means nothing.
    The ``log_prior`` counts only in the sum over successes.
    """
    # The tokens' costs are not normalised, so the likelihood alone could raise them without end.
    likelihood = groups.logsumexp(scores.log_lift - scores.cost.detach() + log_prior, success)
    every = groups.logsumexp(scores.total, torch.ones_like(success))
    missed = every - groups.logsumexp(scores.total + log_prior, success)
    return contrast * missed.mean(), -(1 - contrast) * likelihood.mean()


def unfitted(lexicon: Lexicon, design: Design, *, backwards: bool = False) -> AlignmentModel:
    """Make a model that knows only which words are spelt much like which tokens.

    Where the verifier cannot tell two actions apart, nothing else says which of them a word means.
    """
    model = AlignmentModel(lexicon, design, backwards=backwards)
    for token, words in namesakes(lexicon.tokens, lexicon.words).items():
        model.let_write([token], words)
    return model


def fit_alignment(
    lexicon: Lexicon,
    contrasts: Sequence[Contrast],
    schedule: Schedule,
    design: Design,
    rng: np.random.Generator,
) -> AlignmentModel:
    """Learn what the words mean under a rigid order of the tokens, and then fit everything.

    Where most successes are lucky, a model that is free from the start settles on a meaningless
    code. So the first steps only tell successes from failures, with a pointer that visits every
    token in turn. They are taken twice, forwards and backwards, and the better model goes on.
    """
    first = replace(schedule, steps=min(RIGID_STEPS, schedule.steps // 2))
    forwards = unfitted(lexicon, design)
    backwards = unfitted(lexicon, design, backwards=True)
    for model in (backwards, forwards):
        descend(model, model.word_parameters(), contrasts, replace(first, contrast=1.0), rng)
    judged = contrasts[:JUDGED_CONTEXTS]
    gains = log_success(backwards, judged) - log_success(forwards, judged)
    is_backwards = gains.mean() > MIN_GAIN
    model = backwards if is_backwards else forwards
    model.jumps.data *= LOOSENING
    model.ends.data *= LOOSENING
    descend(
        model,
        model.parameters(),
        contrasts,
        replace(schedule, steps=schedule.steps - first.steps),
        rng,
    )
    if not is_backwards:
        return model
    # Where the verifier ignores order, the two tie, and a text most likely tells things in order.
    mirrored = model.mirrored()
    if not _is_clearly_better(model, mirrored, judged):
        return mirrored
    # A model looks better on the contexts that it was fitted to, so its twin is fitted too.
    descend(mirrored, mirrored.parameters(), contrasts, first, rng)
    return model if _is_clearly_better(model, mirrored, judged) else mirrored


def _is_clearly_better(
    model: AlignmentModel, other: AlignmentModel, contrasts: Sequence[Contrast]
) -> bool:
    return is_clear(log_success(model, contrasts) - log_success(other, contrasts))


def is_clear(gains: NDArray[np.float64]) -> bool:
    """Say whether some contexts' gains in `log_success` are more than chance, and worth having."""
    return bool(gains.mean() > max(MIN_GAIN, 3 * gains.std() / len(gains) ** 0.5))


@torch.enable_grad()
def descend(
    model: AlignmentModel,
    parameters: Iterable[Tensor],
    contrasts: Sequence[Contrast],
    schedule: Schedule,
    rng: np.random.Generator,
) -> None:
    """Minimise `alignment_losses` by Adam."""
    steps, lr = schedule.steps, schedule.lr
    optimizer, size = torch.optim.Adam(parameters, lr, fused=True), _batch_size(contrasts)
    for each in contrasts:
        each.forget()
    anchors = [(each, each.detach().clone()) for each in (model.jumps, model.ends)]
    for step in track(range(steps), "alignment", steps):
        batch = [contrasts[i] for i in rng.choice(len(contrasts), size, replace=False)]
        chosen = [(each, each.shortlist(rng)) for each in batch]
        sizes = [len(rows) for _, rows in chosen]
        success = torch.from_numpy(np.concatenate([rows < c.successes for c, rows in chosen]))
        scores = model(Pairs.of([c.example.subset(rows) for c, rows in chosen]), model.lifts())
        log_prior = torch.from_numpy(np.concatenate([c.log_prior[rows] for c, rows in chosen]))
        missed, unlikely = alignment_losses(
            scores, log_prior, success, Groups.from_sizes(sizes), schedule.contrast
        )
        loss = (
            missed + unlikely + ANCHOR * sum((now - then).square().sum() for now, then in anchors)
        )
        model.zero_grad()
        if schedule.guards_cues:
            cues = [model.filler_cues, model.copy_cues]
            missed.backward(inputs=cues, retain_graph=True)
            loss.backward(inputs=list(set(model.parameters()) - set(cues)))
        else:
            loss.backward()
        optimizer.param_groups[0]["lr"] = schedule.lr_at(step)
        optimizer.step()
        for (each, rows), own in zip(chosen, scores.total.detach().split(sizes), strict=True):
            each.scores[rows] = own.numpy() + each.log_prior[rows]


@torch.no_grad()
def scores_of(
    model: AlignmentModel, contrasts: Sequence[Contrast], *, only_successes: bool = False
) -> list[NDArray[np.float32]]:
    """Score the trajectories of each context."""
    lifts, examples = model.lifts(), [each.example for each in contrasts]
    if only_successes:
        examples = [each.example.subset(np.arange(each.successes)) for each in contrasts]
    scores = torch.cat([model(Pairs.of(some), lifts).total for some in in_batches(examples)])
    return np.split(scores.numpy(), np.cumsum(list(map(len, examples)))[:-1])


def in_batches(examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
    """Cut ``examples`` into runs that are quick to score together."""
    cells = np.mean([len(each) * each.cells() for each in examples])
    size = min(math.ceil(BATCH_CELLS / 8 / cells), 2 * BATCH_CONTEXTS)
    return (examples[start : start + size] for start in range(0, len(examples), size))


def log_success(model: AlignmentModel, contrasts: Sequence[Contrast]) -> NDArray[np.float64]:
    """Return the logarithm of the share that ``model`` gives to each context's successes."""
    logsumexp = np.logaddexp.reduce
    shares = [
        logsumexp((score + each.log_prior)[: each.successes]) - logsumexp(score)
        for each, score in zip(contrasts, scores_of(model, contrasts), strict=True)
    ]
    return np.array(shares, np.float64)


def batch_size(room: float, contexts: int) -> int:
    """Say how many of the ``contexts`` a batch takes, if its cells have ``room`` for so many."""
    return min(max(int(room), SMALLEST_BATCH), BATCH_CONTEXTS, contexts)


def _batch_size(contrasts: Sequence[Contrast]) -> int:
    trajectories, cells = np.mean([(len(c.example), c.example.cells()) for c in contrasts], axis=0)
    room = BATCH_CELLS / max(min(trajectories, 2 * SHORTLIST) * cells, 1)
    return batch_size(room, len(contrasts))
