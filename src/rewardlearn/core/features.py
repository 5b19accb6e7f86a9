"""Named numbers that describe a trajectory in its context: the auxiliary reward's input."""

import inspect
import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rewardlearn.core.seeding import derive_seed
from rewardlearn.core.task import Context, ContextT, Task, Trajectory, succeeds
from rewardlearn.core.task.hooks import ListsTrajectories
from rewardlearn.errors import InputError

Rows = NDArray[np.float32]
Examples = Sequence[tuple[ContextT, Sequence[Trajectory]]]
"""Contexts, each with its successes."""

Failures = Callable[[ContextT, Sequence[Trajectory], int], Sequence[Trajectory]]
"""Given a context, its successes and a count, returns up to that many rejected trajectories.

If it is asked again about a context, it makes new random choices.
"""

Draw = Callable[[Sequence[Any], int, int], Sequence[Sequence[Trajectory]]]
"""Given contexts, a count and a seed, samples that many trajectories for each context."""


@dataclass(frozen=True)
class Descriptions:
    """A task's two ways of writing text. A feature set gets these, and never the task's answers.

    Attributes:
        context: The task's ``describe_context``.
        trajectory: The task's ``describe``.
        allowed: The task's ``trajectories_for_listener``, if it has that method.
    """

    context: Callable[[Any], str]
    trajectory: Callable[[Any, Trajectory], str]
    allowed: Callable[[Any], Sequence[Trajectory] | None] | None = None

    @classmethod
    def of(cls, task: Task[Any]) -> "Descriptions":
        """Take a task's own methods."""
        allowed = task.trajectories_for_listener if isinstance(task, ListsTrajectories) else None
        return cls(task.describe_context, task.describe, allowed)


class FeatureSet(ABC, Generic[ContextT]):
    """Some features that are computed together.

    If the constructor has an argument called ``given``, it receives the task's `feature_names`. In
    a run that is reopened, it receives the names that the run was trained with.

    Attributes:
        names: One name for each feature.
        bounded: Whether the values stay within about [-1, 1]. If not, they are standardised on
            the training buffers.
        is_log_odds: Whether the values are logarithms of odds, which can be added to a policy's
            log-probabilities as they are. Such values are never standardised.
        is_prior: Whether the values say how plausible a success is, and not whether a trajectory
            succeeds. Failures would give them the wrong sign, so the contrastive start leaves
            their weights alone. They are never standardised.
        has_gaps: Whether NaN stands for a missing value. A standardised feature then takes the
            training mean in its place.
        descriptions: How the task writes contexts and trajectories as text. The run sets this
            before it fits or calls the set.

    Example:
        >>> class Length(FeatureSet):
        ...     names = ("length",)
        ...     bounded = False
        ...
        ...     def __call__(self, context, trajectories):
        ...         return [[len(each)] for each in trajectories]
        >>> Length()(Context("0"), [("up",), ("up", "left")])
        [[1], [2]]
    """

    names: Sequence[str]
    bounded: bool = True
    is_log_odds: bool = False
    is_prior: bool = False
    has_gaps: bool = False
    descriptions: Descriptions | None = None

    @abstractmethod
    def __call__(self, context: ContextT, trajectories: Sequence[Trajectory]) -> ArrayLike:
        """Return ``[len(trajectories), len(names)]`` numbers; a row depends on no other row."""

    def fit(self, examples: Examples[ContextT]) -> None:
        """Learn from the training buffers, once, before any feature is asked for."""

    def fit_with_failures(
        self, examples: Examples[ContextT], failures: Failures[ContextT], seed: int
    ) -> None:
        """Override this in place of `fit` to learn from rejected trajectories too.

        If the method has a further argument ``log_prior``, that receives a function which sums the
        priors' `log_prior`.

        Args:
            examples: The training contexts, each with its successes, of which there may be none.
            failures: Finds rejected trajectories for a context that has a success. It may call
                the verifier, so ask it only about the contexts that you use.
            seed: For any random choice. Every rank fits the set, and must get the same result.
        """
        self.fit(examples)

    def fit_prior(self, examples: Examples[ContextT], task: Task[ContextT] | None) -> None:
        """Take the place of `fit` in a prior, which is fitted first and may call the verifier."""
        self.fit(examples)

    def log_prior(self, context: ContextT, successes: Sequence[Trajectory]) -> Rows:
        """In a prior, give the logarithm of each success's weight in the other sets' fits."""
        return np.zeros(len(successes), np.float32)

    def state(self) -> dict[str, Any]:
        """Return what `fit` learned, as dicts, lists, strings and numbers, for the checkpoint."""
        return {}

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Restore what `state` returned. The set is then not fitted again."""


class Featurizer:
    """Concatenates feature sets, checks what they return, and standardises the unbounded ones.

    Args:
        sets: The feature sets.
        task: The source of the descriptions and the failures that some sets need.

    Attributes:
        collate: Turns the features into the reward's own inputs, if it has any.
        descriptions: How the task writes contexts and trajectories as text, if there is a task.
        inputs_extend_features: Whether those inputs are the features, followed by columns that
            must not be fitted to failures.
        width: The length of the rows that a call gives.
    """

    def __init__(self, sets: Sequence[FeatureSet[Any]], task: Task[Any] | None = None) -> None:
        self.sets, self._task = tuple(sets), task
        self.descriptions = None if task is None else Descriptions.of(task)
        for features in self.sets:
            # A set may have an attribute of this name for a purpose of its own.
            if task is not None and isinstance(features.descriptions, Descriptions | None):
                features.descriptions = self.descriptions
        self.names = tuple(name for features in sets for name in features.names)
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"features: the name {repeated[0]!r} is given to two features")
        self.mean: Rows = np.zeros(len(self.names), np.float32)
        self.scale: Rows = np.ones(len(self.names), np.float32)
        self.is_loaded, self.width = False, len(self.names)
        self.inputs_extend_features = False
        self.collate: Callable[[Any, Sequence[Trajectory], Rows], ArrayLike] | None = None

    def __call__(self, context: Context, trajectories: Sequence[Trajectory]) -> Rows:
        """Return a row for each trajectory: its standardised features, or the reward's inputs."""
        rows = (self._raw(context, trajectories) - self.mean) / self.scale
        rows[np.isnan(rows)] = 0
        if self.collate is None:
            return rows
        if not trajectories:
            return np.zeros((0, self.width), np.float32)
        inputs = np.array(self.collate(context, trajectories, rows), np.float32)
        if inputs.shape != (len(trajectories), self.width):
            raise InputError(
                f"the reward's collate gave shape {inputs.shape} for context {context.id}, and "
                f"not a row of {self.width} for each of {len(trajectories)} trajectories"
            )
        return inputs

    def fit(self, examples: Examples[Any], seed: int = 0, draw: Draw | None = None) -> None:
        """Fit each set to the training buffers, then standardise the unbounded ones on them.

        Args:
            examples: The training contexts, each with its successes.
            seed: For the choice of failures, and the sets' own random choices.
            draw: Samples the policy, for the failures of a task that gives none itself.
        """

        def failures(
            context: Context, successes: Sequence[Trajectory], count: int
        ) -> Sequence[Trajectory]:
            if self._task is None:
                return ()
            own_seed = derive_seed(seed, asked[context.id]) if asked[context.id] else seed
            asked[context.id] += 1
            return find_failures(self._task, context, successes, count, own_seed, draw)

        def log_prior(context: Context, successes: Sequence[Trajectory]) -> Rows:
            rows: Rows = np.sum([each.log_prior(context, successes) for each in priors], axis=0)
            return rows

        asked: Counter[str] = Counter()
        priors = [each for each in self.sets if each.is_prior]
        for features in priors:
            features.fit_prior(examples, self._task)
        for fit in (each.fit_with_failures for each in self.sets if not each.is_prior):
            asked.clear()  # what one set is given does not depend on the others
            is_weighted = priors and "log_prior" in inspect.signature(fit).parameters
            fit(examples, failures, seed, **({"log_prior": log_prior} if is_weighted else {}))
        unbounded = ~self._columns(lambda each: each.bounded or each.is_log_odds or each.is_prior)
        if unbounded.any():
            rows = np.concatenate([self._raw(*example) for example in examples]).astype(np.float64)
            rows[:, np.isnan(rows).all(0)] = 0
            deviation = np.nanstd(rows, 0)
            self.mean = np.where(unbounded, np.nanmean(rows, 0), 0).astype(np.float32)
            self.scale = np.where(unbounded & (deviation > 0), deviation, 1).astype(np.float32)

    def without_priors(self, rows: Rows) -> Rows:
        """Put zeros in the columns of the priors, unless the rows are a reward's own inputs."""
        is_prior = self._columns(lambda each: each.is_prior)
        if self.inputs_extend_features:
            return np.where(
                np.pad(is_prior, (0, self.width - len(is_prior)), constant_values=True), 0, rows
            )
        return np.where(is_prior, 0, rows) if is_prior.any() and not self.collate else rows

    def _columns(self, holds: Callable[[FeatureSet[Any]], bool]) -> NDArray[np.bool_]:
        return np.array([holds(each) for each in self.sets for _ in each.names], bool)

    def load(self, states: Sequence[Mapping[str, Any]], mean: ArrayLike, scale: ArrayLike) -> None:
        """Restore the results of an earlier `fit`."""
        for features, state in zip(self.sets, states, strict=True):
            features.load_state(state)
        self.mean, self.scale = np.array(mean, np.float32), np.array(scale, np.float32)
        self.is_loaded = True

    def _raw(self, context: Context, trajectories: Sequence[Trajectory]) -> Rows:
        if not trajectories or not self.sets:
            return np.zeros((len(trajectories), len(self.names)), np.float32)
        return np.concatenate([_checked(each, context, trajectories) for each in self.sets], axis=1)


def find_failures(
    task: Task[Any],
    context: Context,
    successes: Sequence[Trajectory],
    count: int,
    seed: int,
    draw: Draw | None,
) -> Sequence[Trajectory]:
    """Return up to ``count`` rejected trajectories: the task's own, or else the policy's."""
    given = task.failures(context, successes, count, random.Random(derive_seed(seed, context.id)))
    if given is not None or draw is None:
        return given or ()
    drawn = (task.truncate(context, each) for each in draw([context], count, seed)[0])
    return [each for each in dict.fromkeys(drawn) if not succeeds(task, context, each)]


def _checked(
    features: FeatureSet[Any], context: Context, trajectories: Sequence[Trajectory]
) -> Rows:
    rows = np.asarray(features(context, trajectories), np.float32)
    expected = (len(trajectories), len(features.names))
    if rows.shape != expected:
        raise InputError(
            f"{type(features).__name__} gave shape {rows.shape} for context {context.id}; "
            f"expected {expected}: a row for each trajectory and a column for each name"
        )
    if (faults := np.isinf(rows) if features.has_gaps else ~np.isfinite(rows)).any():
        name = features.names[np.nonzero(faults)[1][0]]
        raise InputError(f"the feature {name!r} is not finite for context {context.id}")
    return rows
