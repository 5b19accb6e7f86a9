"""The feature set ``alignment``, for any task that describes its contexts and trajectories."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from rewardlearn.core.features import Descriptions, Examples, Failures, FeatureSet
from rewardlearn.core.task import Context, Trajectory
from rewardlearn.errors import InputError, TrainingError, check_range
from rewardlearn.progress import track
from rewardlearn.text.alignment.any_order import in_any_order
from rewardlearn.text.alignment.cases import Case, Fit
from rewardlearn.text.alignment.discovery import fit_plain, grow
from rewardlearn.text.alignment.fitting import Schedule
from rewardlearn.text.alignment.grammar import Grammar, context_words
from rewardlearn.text.alignment.half_precision import load_parameters, stored_parameters
from rewardlearn.text.alignment.listener.fitting import fit_listener
from rewardlearn.text.alignment.listener.lessons import Lesson
from rewardlearn.text.alignment.listener.model import Listener
from rewardlearn.text.alignment.listener.reading import LONGEST
from rewardlearn.text.alignment.model import AlignmentModel, Design
from rewardlearn.text.alignment.padding.margins import Margins
from rewardlearn.text.alignment.padding.unnoticed import (
    PADDING_COST,
    count_padding,
    padding_actions,
)
from rewardlearn.text.alignment.pairs import Example, Lexicon, Pairs, numbered

SCORED_AT_ONCE, CELLS_AT_ONCE = 512, 4_000_000
MOST_FAILURES = 512

NEAR_MISSES = 256
"""The failures to ask for in each context that judges a listener, if it cannot list them all."""

LogPrior = Callable[[Any, Sequence[Trajectory]], ArrayLike]
"""Given a context and its successes, returns the logarithm of a weight for each of them."""


@dataclass(frozen=True)
class Explanation:
    """Which token of a trajectory explains which word of its context.

    Attributes:
        words: The context's ``J`` words.
        tokens: The trajectory's ``I`` tokens, in the order in which the text tells them. A repeat
            may be there once, with a mark such as ``x 3``, and a swap has a mark too.
        links: ``[J, I]`` the chance that a token wrote a word. What a row lacks to a sum of one
            is the chance that the word is filler.
    """

    words: list[str]
    tokens: list[str]
    links: NDArray[np.float32]


class AlignmentFeatures(FeatureSet[Any]):
    """One feature: how much likelier the context's text becomes, given the trajectory.

    A purposeful success explains its context, and a lucky one does not. The model is fitted once,
    to the training successes and to failures. It needs no gold and no knowledge of the task.
    On a `TextTask` a listener may join it, which `explain` and `slopes` do not cover.

    Args:
        steps: The steps of the fit.
        lr: Their learning rate.
        failures: The failures to ask for, for each context.
        contexts: The most training contexts to fit to.
        contrast: From 0, to model the contexts alone, to 1, only to tell successes from failures.
        scale: What the log-odds are multiplied by. A reward's learning rates suit features of
            about unit size, and would soon give the plain log-odds too much weight.
        token_cost: What each token of a trajectory costs, in nats. If None, it is learned for each
            token. From few contexts it may then fall so low that padded successes score best.
        grammar: Whether to look for repeats, arguments and steps out of order. The fit then takes
            two to four times as long.
        listener: Whether to try a model of the trajectory given the text too, on a `TextTask`.
            Held-out contexts then decide how the feature mixes the two. Trying it takes about as
            long as the rest of the fit.
        guard_padding: Whether to keep the fit from explaining filler, such as a greeting, by
            actions that do no harm, on a `TextTask`.

    Example:
        >>> from rewardlearn.core.features import Featurizer
        >>> from rewardlearn.tasks.maze.task import MazeTask
        >>> task, alignment = MazeTask(train=8), AlignmentFeatures(steps=5)
        >>> mazes = task.contexts("train")
        >>> walks = task.search(mazes)
        >>> Featurizer([alignment], task).fit(list(zip(mazes, walks)))
        >>> alignment(mazes[0], walks[0]).shape
        (10, 1)
    """

    names = ("alignment",)
    bounded = False
    is_log_odds = True

    def __init__(
        self,
        steps: int = 300,
        lr: float = 0.1,
        failures: int = 48,
        contexts: int = 4000,
        contrast: float = 0.9,
        scale: float = 0.25,
        token_cost: float | None = None,
        grammar: bool = True,
        listener: bool = True,
        guard_padding: bool = True,
    ) -> None:
        check_range("steps", steps, 0)
        check_range("lr", lr, 0)
        check_range("failures", failures, 0)
        check_range("contexts", contexts, 1)
        check_range("contrast", contrast, 0, 1)
        check_range("scale", scale, 0)
        check_range("token_cost", token_cost or 0, 0)
        self.steps, self.lr, self.contrast, self.scale = steps, lr, contrast, scale
        self.failures, self.contexts, self.token_cost = failures, contexts, token_cost
        self.grammar, self.tries_listener, self.guard_padding = grammar, listener, guard_padding
        self._listener: Listener | None = None
        self._padding: list[str] = []
        self._adopt(Grammar(), AlignmentModel(Lexicon([], [], [0], 0), Design(token_cost)))

    def __call__(self, context: Context, trajectories: Sequence[Trajectory]) -> NDArray[np.float32]:
        if not trajectories:
            return np.zeros((0, 1), np.float32)
        scores = self._log_odds(context, trajectories)
        if self._listener:
            # The listener reads only so far, and the alignment alone judges the rest.
            heads = [each[:LONGEST] for each in trajectories]
            is_cut = any(len(each) > LONGEST for each in trajectories)
            of_heads = self._log_odds(context, heads) if is_cut else scores
            scores = self._listener(self._words(context), heads, of_heads) + (scores - of_heads)
        return self.scale * scores[:, None]

    def slopes(
        self, context: Context, trajectories: Sequence[Trajectory]
    ) -> tuple[list[tuple[str, ...]], NDArray[np.float32]]:
        """Differentiate the log-odds of each trajectory, of which there must be at least one.

        Returns:
            The names of ``K`` parameters, and the ``[N, K]`` slopes. A name is ``(token,)`` for a
            token's cost, and ``(token, word)`` for the logarithm of a word's lift under it.
        """
        example = self._encode(context, trajectories)
        words, [places] = numbered([self._words(context)])
        slopes, same = [], torch.from_numpy(places[:, None] == np.arange(len(words))).float()
        for pairs in _in_parts(example):
            tokens, links = (each[:, :-1] for each in self._model.uses(pairs, self._lifts))
            slopes.append(torch.cat([-tokens, (links @ same).flatten(1)], 1))
        names = [*product(example.spellings), *product(example.spellings, words)]
        return names, torch.cat(slopes).numpy()

    def explain(self, context: Context, trajectory: Trajectory) -> Explanation:
        """Say, in hindsight, which token of ``trajectory`` accounts for which word."""
        example = self._encode(context, [trajectory]).reordered()
        scores = self._model.score_readings(Pairs.of([example]), self._lifts).total
        best = example.unrolled(int(scores.argmax()))
        links = self._model.links(Pairs.of([best]), self._lifts)[:, :-1]
        return Explanation(self._words(context), best.spellings, links.numpy())

    def fit(self, examples: Examples[Any]) -> None:
        self.fit_with_failures(examples, lambda context, successes, count: (), seed=0)

    def fit_with_failures(
        self,
        examples: Examples[Any],
        failures: Failures[Any],
        seed: int,
        log_prior: LogPrior | None = None,
    ) -> None:
        """Fit the model afresh. ``log_prior`` says how far to believe each success beforehand."""
        solved = [(context, successes) for context, successes in examples if successes]
        if not solved:
            return
        solved = random.Random(seed).sample(solved, min(self.contexts, len(solved)))
        cases, rejections = [], []
        for context, successes in track(solved, "failures", len(solved)):
            rejected = (
                failures(context, successes, self._wanted(successes)) if self.failures else ()
            )
            rejections.append(rejected)
            texts = self._texts(context, [*successes, *rejected])
            prior = log_prior(context, successes) if log_prior else 0.0
            cases.append(Case(self._words(context), texts, len(successes), prior))
        schedule, rng = Schedule(self.steps, self.lr, self.contrast), np.random.default_rng(seed)
        allowed = self._describer().allowed  # only a TextTask has this
        is_guarded = self.guard_padding and allowed is not None
        fit = self._fitted(cases, schedule, rng, tries_margins=is_guarded)
        self._listener, self._padding = None, []
        if is_guarded:
            found = [successes for _, successes in solved]
            best = [own[ranking[0]] for own, ranking in zip(found, fit.rankings, strict=True)]
            self._padding = padding_actions(best, found, rejections)
        if self._padding:  # this fit cannot explain the filler in any other way, so start afresh
            unpadded = [
                case.only(count_padding([*successes, *rejected], self._padding) == 0)
                for case, successes, rejected in zip(cases, found, rejections, strict=True)
            ]
            unpadded = [each for each in unpadded if each.successes] or cases
            fit = self._fitted(unpadded, schedule, rng, tries_margins=True)
        self._adopt(fit.grammar, fit.model)
        if self.tries_listener and allowed:
            lessons = [
                Lesson(
                    case.words,
                    successes,
                    rejected,
                    np.full(len(successes), case.log_prior, np.float32),
                    partial(allowed, context),
                    partial(_near_misses, failures, context),
                    partial(self._log_odds, context),
                )
                for (context, successes), rejected, case in zip(
                    solved, rejections, cases, strict=True
                )
            ]
            if listener := fit_listener(lessons, schedule, rng):
                # It is kept at the precision that it is stored in, so that a resumed run agrees.
                self._listener = Listener.restore(listener.state())

    def state(self) -> dict[str, Any]:
        lexicon = self._model.lexicon
        return {
            "words": lexicon.words,
            "tokens": lexicon.tokens,
            "counts": lexicon.counts,
            "rare_words": lexicon.rare_words,
            "grammar": self._grammar.state(),
            "margins": self._model.margins.sides if self._model.margins else [],
            "padding": self._padding,
            "parameters": stored_parameters(self._model),
            "listener": self._listener.state() if self._listener else None,
        }

    def load_state(self, state: Mapping[str, Any]) -> None:
        lexicon = Lexicon(state["words"], state["tokens"], state["counts"], state["rare_words"])
        margins = Margins(lexicon, state["margins"]) if state.get("margins") else None
        model = AlignmentModel(lexicon, Design(self.token_cost, margins))
        load_parameters(model, state["parameters"])
        self._listener = Listener.restore(state["listener"]) if state.get("listener") else None
        self._padding = list(state.get("padding", ()))
        self._adopt(Grammar.restore(state.get("grammar", {})), model)

    def _fitted(
        self,
        cases: Sequence[Case],
        schedule: Schedule,
        rng: np.random.Generator,
        *,
        tries_margins: bool,
    ) -> Fit:
        fit = fit_plain(cases, schedule, self.token_cost, rng, tries_margins=tries_margins)
        return in_any_order(fit, grow(fit, schedule, rng), schedule, rng) if self.grammar else fit

    @torch.inference_mode()
    def _log_odds(
        self, context: Context, trajectories: Sequence[Trajectory]
    ) -> NDArray[np.float32]:
        parts = _in_parts(self._encode(context, trajectories))
        scores = torch.cat([self._model(each, self._lifts).total for each in parts])
        if self._padding:
            scores -= PADDING_COST * torch.from_numpy(count_padding(trajectories, self._padding))
        return np.asarray(scores, np.float32)

    def _wanted(self, successes: Sequence[Trajectory]) -> int:
        """Ask for more failures than successes, or any model could rank some success first."""
        return max(self.failures, min(2 * len(successes), MOST_FAILURES))

    def _adopt(self, grammar: Grammar, model: AlignmentModel) -> None:
        """Freeze ``model`` at the precision that it is stored in, so that a resumed run agrees."""
        self._grammar, self._model = grammar, model.requires_grad_(False)
        for parameter in model.parameters():
            if not parameter.copy_(parameter.half()).isfinite().all():
                raise TrainingError("the alignment model diverged; lower features.alignment.lr")
        self._lifts = model.lifts()

    def _encode(self, context: Context, trajectories: Sequence[Trajectory]) -> Example:
        texts = self._texts(context, trajectories)
        return self._grammar.encode(self._model.lexicon, self._words(context), texts)

    def _words(self, context: Context) -> list[str]:
        return context_words(self._describer().context(context))

    def _texts(self, context: Context, trajectories: Sequence[Trajectory]) -> list[str]:
        describe = self._describer().trajectory
        return [describe(context, each) for each in trajectories]

    def _describer(self) -> Descriptions:
        if self.descriptions is None:
            raise InputError(
                "the alignment features have no task to describe contexts and trajectories. Pass "
                "them to train or to BufferDataModule, or set their attribute `descriptions`."
            )
        return self.descriptions


def _near_misses(
    failures: Failures[Any], context: Context, successes: Sequence[Trajectory]
) -> Sequence[Trajectory]:
    return failures(context, successes, NEAR_MISSES)


def _in_parts(example: Example) -> Iterator[Pairs]:
    """Yield a context's trajectories in parts that fit in memory."""
    size = min(math.ceil(CELLS_AT_ONCE / example.cells()), SCORED_AT_ONCE)
    for start in range(0, len(example), size):
        yield Pairs.of([example.subset(np.arange(start, min(start + size, len(example))))])
