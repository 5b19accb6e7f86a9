"""Divide prompts into train, val and test."""

import math
from collections.abc import Sequence

from rewardlearn import InputError
from rewardlearn_lm.reading import Group


def split_groups(groups: Sequence[Group], share: float, most: int) -> dict[str, list[Group]]:
    """Follow the file's splits. With none, hold out ``val`` and ``test``; with no ``val``, that.

    Each takes ``share`` of the prompts, but at most ``most``, in the order of their digests.
    Prompts with and without a success are drawn apart, so that a small file has some in ``val``.
    """
    chosen = {group.id: group.split or "train" for group in groups}
    wanted = [] if "val" in chosen.values() else ["val"] if groups[0].split else ["val", "test"]
    pool = [group for group in groups if chosen[group.id] == "train"]
    solved, unsolved = (sorted(g.id for g in pool if bool(g.successes) == s) for s in (True, False))
    if wanted and len(solved) <= len(wanted):
        raise InputError(
            f"{len(solved)} training prompts have a success, which is too few to hold some out"
        )
    share = min(share, most / max(len(pool), 1))
    for ids, count in [
        (solved, max(1, math.floor(share * len(solved)))),
        (unsolved, math.floor(share * len(unsolved))),
    ]:
        for i, split in enumerate(wanted):
            chosen |= dict.fromkeys(ids[i * count : (i + 1) * count], split)
    return {
        s: [group for group in groups if chosen[group.id] == s] for s in ("train", "val", "test")
    }
