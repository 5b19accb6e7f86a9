"""Lay out commands, and the prefixes of their sequences, as one flat list of tokens.

The sequences of a buffer share most of their prefixes, so each prefix is a token only once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rewardlearn_scan.world import ACTIONS, MAX_ACTIONS, Actions

END = len(ACTIONS)
PERIODS = (1, 2, 3)

Indices = NDArray[np.int32]

_FIELDS = [END + 1, *[MAX_ACTIONS + 1] * (len(ACTIONS) + len(PERIODS))]
*_OFFSETS, CODES = accumulate(_FIELDS, initial=0)


class Prefix(NamedTuple):
    """The counts that a token is given of the actions before it, since counting is hard to learn.

    Attributes:
        actions: The actions so far.
        streaks: For each of `PERIODS`, the latest actions that repeat the one so many before.
    """

    actions: Actions = ()
    streaks: tuple[int, ...] = (0,) * len(PERIODS)

    def then(self, action: int) -> "Prefix":
        """Add an action."""
        repeats = (
            self.actions[-period:][:1] == (action,) and period <= len(self.actions)
            for period in PERIODS
        )
        streaks = tuple(
            (streak + 1) * same for streak, same in zip(self.streaks, repeats, strict=True)
        )
        return Prefix((*self.actions, action), streaks)

    def codes(self) -> list[int]:
        """Give the rows to embed: the last action, the count of each action, and the streaks."""
        last = self.actions[-1] if self.actions else END
        fields = (last, *map(self.actions.count, range(len(ACTIONS))), *self.streaks)
        return list(map(int.__add__, fields, _OFFSETS))


@dataclass(frozen=True)
class Tree:
    """The ``M`` distinct prefixes of some sequences, each before all that extend it.

    Attributes:
        codes: ``[M, fields]`` what each is embedded from.
        ends: ``[M]`` one past the last prefix that extends each.
        choices: ``[K, 3]`` every choice that a sequence makes: its number, the prefix, the action.
    """

    codes: Indices
    ends: Indices
    choices: Indices


@lru_cache(2**15)
def prefix_tree(sequences: tuple[Actions, ...]) -> Tree:
    """Merge the prefixes of ``sequences``."""
    path, codes, ends = [(0, Prefix())], [Prefix().codes()], [0]
    choices, before = [], Actions()
    for number in sorted(range(len(sequences)), key=sequences.__getitem__):
        actions = sequences[number]
        differing = (
            i for i, pair in enumerate(zip(before, actions, strict=False)) if pair[0] != pair[1]
        )
        shared = next(differing, len(before))
        del path[shared + 1 :]
        for action in actions[shared:]:
            path.append((len(codes), path[-1][1].then(action)))
            codes.append(path[-1][1].codes())
            ends.append(0)
        for node, _ in path:
            ends[node] = len(codes)
        chosen = (*actions, END)[:MAX_ACTIONS]  # the longest sequences end by themselves
        choices += [(number, node, a) for (node, _), a in zip(path, chosen, strict=False)]
        before = actions
    return Tree(*(np.array(each, np.int32) for each in (codes, ends, choices)))


def blocks_of(sizes: Sequence[int], least: int) -> list[int]:
    """Add up neighbouring ``sizes`` until each total but the last is at least ``least``."""
    totals = [0]
    for size in sizes:
        if totals[-1] >= least:
            totals.append(0)
        totals[-1] += size
    return totals
