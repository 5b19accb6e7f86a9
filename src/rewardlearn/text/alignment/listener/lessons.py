"""The contexts that a listener learns from, and what their successes are set against."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rewardlearn.core.task import Trajectory
from rewardlearn.text.alignment.listener.lattice import Lattice
from rewardlearn.text.alignment.listener.reading import LONGEST, as_paths
from rewardlearn.text.rules import Path

FEWEST_FAILURES = 16
"""With fewer failures in a context that has no list, too many of its actions would be unknown."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lesson:
    """A context to learn from.

    Attributes:
        words: The context's words.
        successes: Its known successes.
        failures: Some of its failures.
        log_prior: How far each success is believed beforehand, up to a constant.
        allowed: Lists all of its trajectories, or gives None if there are too many.
        near_misses: Finds new failures, of which some are much like the successes that it is given.
        alignment: Gives the alignment's log-odds for some of its trajectories.
    """

    words: Sequence[str]
    successes: Sequence[Trajectory]
    failures: Sequence[Trajectory]
    log_prior: NDArray[np.float32]
    allowed: Callable[[], Sequence[Trajectory] | None]
    near_misses: Callable[[Sequence[Trajectory]], Sequence[Trajectory]]
    alignment: Callable[[Sequence[Trajectory]], NDArray[np.float32]]


@dataclass(frozen=True)
class Space:
    """The paths that a context's successes are set against.

    Attributes:
        action_count: The number of actions.
        longest: The most actions in a path.
        paths: The paths, or None if any sequence of the actions is one.
    """

    action_count: int
    longest: int
    paths: tuple[Path, ...] | None

    def lattice(self, *, is_ordered: bool) -> Lattice:
        """Make the lattice that sums over the paths."""
        every = sum(self.action_count**length for length in range(1, self.longest + 1))
        if self.paths is None or len(self.paths) == every:
            return Lattice.of_any(self.action_count, self.longest)
        return Lattice.of_all(self.paths, is_ordered=is_ordered)


@dataclass(frozen=True)
class Numbered:
    """A ``lesson``, with its ``actions``, and its ``successes`` and ``space`` in their numbers."""

    lesson: Lesson
    actions: Sequence[str]
    successes: Sequence[Path]
    space: Space

    @cached_property
    def guide(self) -> Tensor:
        """The alignment's weight for each success, which both kinds of model use."""
        lesson = self.lesson
        return torch.from_numpy(lesson.log_prior + lesson.alignment(lesson.successes)).softmax(0)


def in_numbers(lessons: Sequence[Lesson]) -> list[Numbered]:
    """Give each context its space, or give nothing if the task does not suit a listener.

    A context that cannot list its trajectories is taken to allow any sequence of the actions that
    it is known to have. The listener must then learn by itself which of those are not legal.
    """
    found = []
    spaces: dict[Space, Space] = {}  # most contexts can share one
    for lesson in lessons:
        allowed = lesson.allowed() or ()
        failures = [each for each in lesson.failures if len(each) <= LONGEST]
        known = [*(allowed or failures), *lesson.successes]
        if (longest := max(map(len, known))) > LONGEST:
            log.info("No listener is tried, since trajectories have over %s actions", LONGEST)
            return []
        actions, paths = as_paths(known)
        space = Space(len(actions), longest, tuple(paths[: len(allowed)]) or None)
        successes = paths[-len(lesson.successes) :]
        found.append(Numbered(lesson, actions, successes, spaces.setdefault(space, space)))
    known_failures = [len(each.lesson.failures) for each in found if each.space.paths is None]
    if known_failures and fmean(known_failures) < FEWEST_FAILURES:
        log.info("No listener is tried, since too few failures are known")
        return []
    return found
