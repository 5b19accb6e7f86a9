"""The successes found so far, for each context of a split."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rewardlearn.core.features import Featurizer, Rows
from rewardlearn.core.task import Context, Task, Trajectory
from rewardlearn.errors import InputError


class Buffer:
    """The distinct successes that have been found for one context.

    Attributes:
        context: The context that they solve.
        trajectories: The successes, oldest first. Change them through `add`.
        origins: Where each came from, such as ``search``, ``sample`` or ``gold``.
        revision: A counter that rises with every change.

    Example:
        >>> buffer = Buffer(Context("a"), capacity=2, featurizer=Featurizer([]))
        >>> for success in [(1, 1, 1), (2, 1), (2, 1), (3,)]:
        ...     buffer.add(success, origin="search")
        >>> buffer.trajectories
        [(2, 1), (3,)]
    """

    def __init__(self, context: Context, capacity: int, featurizer: Featurizer) -> None:
        self.context = context
        self.trajectories: list[Trajectory] = []
        self.origins: list[str] = []
        self.revision = 0
        self._capacity = capacity
        self._featurizer = featurizer
        self._rows: Rows = np.zeros((0, len(featurizer.names)), np.float32)

    def __len__(self) -> int:
        return len(self.trajectories)

    def __contains__(self, trajectory: Trajectory) -> bool:
        return trajectory in self.trajectories

    def add(self, trajectory: Trajectory, origin: str) -> None:
        """Add a success. A full buffer keeps the shortest, and of equally long ones the oldest."""
        if trajectory in self:
            return
        if len(self) >= self._capacity:
            longest = max(range(len(self)), key=lambda i: (len(self.trajectories[i]), i))
            if len(trajectory) >= len(self.trajectories[longest]):
                return
            del self.trajectories[longest], self.origins[longest]
            if longest < len(self._rows):
                self._rows = np.delete(self._rows, longest, axis=0)
        self.trajectories.append(trajectory)
        self.origins.append(origin)
        self.revision += 1

    def subset(self, positions: Sequence[int]) -> "Buffer":
        """Make a separate buffer with some of these trajectories, and their features."""
        chosen = Buffer(self.context, self._capacity, self._featurizer)
        chosen.trajectories = [self.trajectories[i] for i in positions]
        chosen.origins = [self.origins[i] for i in positions]
        chosen._rows = self.features()[list(positions)]
        return chosen

    def features(self) -> Rows:
        """Return ``[len(self), F]`` features, computing each trajectory's on first use."""
        if missing := self.trajectories[len(self._rows) :]:
            self._rows = np.concatenate([self._rows, self._featurizer(self.context, missing)])
        return self._rows


def known_buffers(
    task: Task[Any], contexts: Sequence[Context], featurizer: Featurizer
) -> list[Buffer]:
    """Put all that the task's search finds for each of ``contexts`` into a buffer."""
    found = task.search(contexts)
    if found is None:
        raise InputError(f"{type(task).__name__} has no search, to find these contexts' successes")
    buffers = []
    for context, trajectories in zip(contexts, found, strict=True):
        buffers.append(Buffer(context, len(trajectories), featurizer))
        for trajectory in trajectories:
            buffers[-1].add(trajectory, "search")
    return buffers


@dataclass(frozen=True)
class Discovery:
    """A sampled success, on its way to the buffer of every rank."""

    context_id: str
    trajectory: Trajectory


class Buffers:
    """A buffer for each context of a split. One that is still empty is kept, to be explored."""

    def __init__(self, contexts: Sequence[Context], capacity: int, featurizer: Featurizer) -> None:
        self.capacity, self.featurizer = capacity, featurizer
        self._buffers = [Buffer(context, capacity, featurizer) for context in contexts]
        self._by_id = {buffer.context.id: buffer for buffer in self._buffers}

    def __len__(self) -> int:
        return len(self._buffers)

    def __iter__(self) -> Iterator[Buffer]:
        return iter(self._buffers)

    def __getitem__(self, position: int) -> Buffer:
        return self._buffers[position]

    def copy(self) -> "Buffers":
        """Make buffers that can grow without changing these."""
        twin = copy.copy(self)
        twin._buffers = [buffer.subset(range(len(buffer))) for buffer in self]
        twin._by_id = {buffer.context.id: buffer for buffer in twin._buffers}
        return twin

    def find(self, context_id: str) -> Buffer | None:
        """Return a context's buffer, if the context is in this split."""
        return self._by_id.get(context_id)

    def admit(self, discoveries: Iterable[Discovery]) -> None:
        """Add sampled successes to their buffers."""
        for discovery in discoveries:
            self._by_id[discovery.context_id].add(discovery.trajectory, "sample")

    def statistics(self) -> dict[str, int]:
        """Count the contexts, those with no success, and the successes."""
        sizes = [len(buffer) for buffer in self]
        return {"contexts": len(sizes), "no_success": sizes.count(0), "trajectories": sum(sizes)}


def describe_buffers(split: str, statistics: Mapping[str, int]) -> str:
    """Put `Buffers.statistics` into a sentence."""
    return (
        f"The {split} buffers hold {statistics['trajectories']:,} successes for "
        f"{statistics['contexts']:,} contexts, of which {statistics['no_success']:,} have none"
    )
