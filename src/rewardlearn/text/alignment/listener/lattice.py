"""Sum over every way in which the words of a text can name the actions of many trajectories.

Each word names one action or none, and an action may also go unsaid. Trajectories that begin alike
share the work, as nodes of a graph whose n-th level holds what n actions can reach.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from rewardlearn.text.rules import Path


@dataclass(frozen=True)
class Lattice:
    """A graph in levels, whose level 0 is one node.

    Attributes:
        edges: For each later level, ``[3, E]`` the node that each edge leaves in the level before,
            its action, and the node that it reaches.
        ends: ``[N, 2]`` the level and the node of each sum that is wanted.
    """

    edges: Sequence[NDArray[np.int64]]
    ends: NDArray[np.int64]

    @classmethod
    def of_each(cls, paths: Sequence[Path], *, is_ordered: bool) -> Self:
        """Give each path an end. Without order, paths of the same actions share their node."""
        if is_ordered:
            return cls._built(paths, _without_last, tuple)
        return cls._built([tuple(sorted(path)) for path in paths], _without_any, tuple)

    @classmethod
    def of_all(cls, paths: Sequence[Path], *, is_ordered: bool) -> Self:
        """Make a small lattice whose ends add up to the sum over all ``paths``.

        Without order, paths of the same actions count once.
        """
        if is_ordered:
            lattice = cls._built(paths, _without_last, _futures(paths).__getitem__)
        else:
            lattice = cls.of_each(paths, is_ordered=False)
        return cls(lattice.edges, np.unique(lattice.ends, axis=0))

    @classmethod
    def of_any(cls, actions: int, longest: int) -> Self:
        """Do what `of_all` would, in order or not, for all paths of 1 to ``longest`` actions."""
        level = np.zeros((3, actions), np.int64)
        level[1] = np.arange(actions)
        return cls([level] * longest, np.array([(1 + i, 0) for i in range(longest)]))

    @property
    def size(self) -> int:
        """The number of edges."""
        return sum(each.shape[1] for each in self.edges)

    @classmethod
    def _built(
        cls,
        paths: Sequence[Path],
        shorter: Callable[[Path], Iterable[tuple[Path, int]]],
        state_of: Callable[[Path], Hashable],
    ) -> Self:
        """Link the ``paths`` back to the empty one. Those of the same state share a node."""
        nodes: dict[int, dict[Hashable, int]] = defaultdict(dict)
        edges: dict[int, set[tuple[int, int, int]]] = defaultdict(set)

        def node_of(path: Path) -> int:
            level, state = nodes[len(path)], state_of(path)
            return level.setdefault(state, len(level))

        waiting = list(dict.fromkeys(paths))
        seen = set(waiting)
        for path in waiting:
            for before, action in shorter(path):
                edges[len(path)].add((node_of(before), action, node_of(path)))
                if before not in seen:
                    seen.add(before)
                    waiting.append(before)
        levels = [np.array(sorted(edges[level])).T for level in sorted(edges)]
        return cls(levels, np.array([(len(path), node_of(path)) for path in paths]))


def log_sums(
    lattices: Sequence[Lattice], named: Tensor, unsaid: Tensor, *, is_ordered: bool
) -> Tensor:
    """Add up, for each end, the product of the odds of every way of naming its actions.

    Args:
        lattices: One for each of ``B`` contexts, with ``N`` ends in all.
        named: ``[B, K, J]`` the odds that each of ``J`` words names each of ``K`` actions.
        unsaid: ``[B, K]`` the odds of an action that no word names.
        is_ordered: Whether the words name the actions in their order, as the lattices assume.

    Returns:
        ``[N]`` logarithms of the sums.
    """
    contexts, actions, words = named.shape
    named, unsaid = pad(named.double(), (1, 0)).flatten(0, 1), unsaid.double().reshape(-1, 1)
    # Column j of a node holds the ways to reach it that end at word j. Column 0 is before the text.
    start = torch.eye(1, 1 + words, dtype=torch.double)
    ending = start.expand(contexts, -1)
    sums, firsts = [ending.sum(1)], [np.arange(contexts)]
    so_far = ending.cumsum(1)
    for level in range(max(len(each.edges) for each in lattices)):
        own = [(i, each.edges[level]) for i, each in enumerate(lattices) if level < len(each.edges)]
        sizes = np.zeros(contexts, np.int64)
        sizes[[i for i, _ in own]] = [edges[2].max() + 1 for _, edges in own]
        firsts.append(sizes.cumsum() - sizes)
        offsets = np.array([firsts[-2], actions * np.arange(contexts), firsts[-1]])
        moved = [edges + offsets[:, i, None] for i, edges in own]
        source, action, target = torch.from_numpy(np.concatenate(moved, axis=1))
        # Without order, the unsaid actions all come first, and their orders count as one.
        silent = ending if is_ordered else ending * start / (level + 1)
        ways = pad(so_far[:, :-1], (1, 0)).index_select(0, source) * named.index_select(0, action)
        ways = ways + silent.index_select(0, source) * unsaid.index_select(0, action)
        ending = ways.new_zeros(int(sizes.sum()), 1 + words).index_add(0, target, ways)
        so_far = ending.cumsum(1)
        sums.append(so_far[:, -1])
    places = np.array(firsts) + np.cumsum([0, *map(len, sums[:-1])])[:, None]
    ends = [places[each.ends[:, 0], i] + each.ends[:, 1] for i, each in enumerate(lattices)]
    return torch.cat(sums).index_select(0, torch.from_numpy(np.concatenate(ends))).log().float()


def _without_last(path: Path) -> list[tuple[Path, int]]:
    return [(path[:-1], path[-1])] if path else []


def _without_any(path: Path) -> list[tuple[Path, int]]:
    return [(path[:i] + path[i + 1 :], action) for i, action in enumerate(path)]


def _futures(paths: Sequence[Path]) -> dict[Path, int]:
    """Number the beginnings of ``paths``, alike if they can be completed in just the same ways."""
    whole = set(paths)
    beginnings = {path[:length] for path in paths for length in range(len(path) + 1)}
    following: dict[Path, set[tuple[int, int]]] = defaultdict(set)
    numbers: dict[Hashable, int] = {}
    futures = {}
    for each in sorted(beginnings, key=len, reverse=True):
        future = each in whole, frozenset(following[each])
        futures[each] = numbers.setdefault(future, len(numbers))
        for before, action in _without_last(each):
            following[before].add((action, futures[each]))
    return futures
