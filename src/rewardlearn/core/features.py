"""Named numbers that describe a trajectory in its context: the auxiliary reward's input."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Generic

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rewardlearn.core.task import Context, ContextT, Trajectory
from rewardlearn.errors import InputError

Rows = NDArray[np.float32]
Examples = Sequence[tuple[ContextT, Sequence[Trajectory]]]
"""Contexts, each with its successes."""


class FeatureSet(ABC, Generic[ContextT]):
    """Some features that are computed together.

    A constructor that names ``given`` is given `Task.feature_names`, or the checkpoint's.

    Attributes:
        names: One name for each feature.
        bounded: Whether the values stay within about [-1, 1]. If not, they are standardised on
            the training buffers.
        has_gaps: Whether NaN stands for a missing value. Of an unbounded feature, that is then
            taken to be the training mean.
    """

    names: Sequence[str]
    bounded: bool = True
    has_gaps: bool = False

    @abstractmethod
    def __call__(self, context: ContextT, trajectories: Sequence[Trajectory]) -> ArrayLike:
        """Return ``[len(trajectories), len(names)]`` numbers; a row depends on no other row."""

    def fit(self, examples: Examples[ContextT]) -> None:
        """Learn from the training buffers, once, before any feature is asked for."""

    def state(self) -> dict[str, Any]:
        """Give what `fit` learned, as dicts, lists, strings and numbers, for the checkpoint."""
        return {}

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Take over a `state`, in place of `fit`."""


class Featurizer:
    """Concatenates feature sets, checks what they return, and standardises the unbounded ones."""

    def __init__(self, sets: Sequence[FeatureSet[Any]]) -> None:
        self.sets = tuple(sets)
        self.names = tuple(name for features in sets for name in features.names)
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"features: the name {repeated[0]!r} is given to two features")
        self.mean: Rows = np.zeros(len(self.names), np.float32)
        self.scale: Rows = np.ones(len(self.names), np.float32)
        self.is_loaded = False

    def __call__(self, context: Context, trajectories: Sequence[Trajectory]) -> Rows:
        """Return the ``[len(trajectories), len(names)]`` features, standardised."""
        rows = (self._raw(context, trajectories) - self.mean) / self.scale
        rows[np.isnan(rows)] = 0
        return rows

    def fit(self, examples: Examples[Any]) -> None:
        """Fit each set to the training buffers, then standardise the unbounded ones on them."""
        for features in self.sets:
            features.fit(examples)
        unbounded = np.array([not each.bounded for each in self.sets for _ in each.names], bool)
        if unbounded.any():
            rows = np.concatenate([self._raw(*example) for example in examples]).astype(np.float64)
            rows[:, np.isnan(rows).all(0)] = 0
            deviation = np.nanstd(rows, 0)
            self.mean = np.where(unbounded, np.nanmean(rows, 0), 0).astype(np.float32)
            self.scale = np.where(unbounded & (deviation > 0), deviation, 1).astype(np.float32)

    def load(self, states: Sequence[Mapping[str, Any]], mean: ArrayLike, scale: ArrayLike) -> None:
        """Take over an earlier fit, in place of `fit`."""
        for features, state in zip(self.sets, states, strict=True):
            features.load_state(state)
        self.mean, self.scale = np.array(mean, np.float32), np.array(scale, np.float32)
        self.is_loaded = True

    def _raw(self, context: Context, trajectories: Sequence[Trajectory]) -> Rows:
        if not trajectories or not self.sets:
            return np.zeros((len(trajectories), len(self.names)), np.float32)
        return np.concatenate([_checked(each, context, trajectories) for each in self.sets], axis=1)


def _checked(
    features: FeatureSet[Any], context: Context, trajectories: Sequence[Trajectory]
) -> Rows:
    rows = np.asarray(features(context, trajectories), np.float32)
    expected = (len(trajectories), len(features.names))
    if rows.shape != expected:
        raise InputError(
            f"{type(features).__name__} gave shape {rows.shape} for context {context.id}; "
            f"expected {expected}: a row for each trajectory, a column for each name"
        )
    if (faults := np.isinf(rows) if features.has_gaps else ~np.isfinite(rows)).any():
        name = features.names[np.nonzero(faults)[1][0]]
        raise InputError(f"the feature {name!r} is not finite for context {context.id}")
    return rows
