"""Divide prompts into train, val and test."""

import math
from collections.abc import Sequence

from rewardlearn.errors import InputError
from rewardlearn.samples.grouping import Group


def split_groups(groups: Sequence[Group], share: float, most: int) -> dict[str, list[Group]]:
    """Follow the file's splits, and hold out ``val`` from ``train`` if the file has none.

    If the file names no splits at all, ``test`` is held out too. Each held-out split takes
    ``share`` of the prompts, but at most ``most``, in the order of their digests. Prompts with
    several successes, with one and with none are drawn separately, so that even a small file's
    ``val`` has prompts to learn from.
    """
    chosen = {group.id: group.split or "train" for group in groups}
    wanted = [] if "val" in chosen.values() else ["val"] if groups[0].split else ["val", "test"]
    pool = [group for group in groups if chosen[group.id] == "train"]
    unsolved, single, several = (
        sorted(group.id for group in pool if min(len(group.successes), 2) == n) for n in range(3)
    )
    if len(several) <= len(wanted):
        several, single = several + single, []
    if wanted and len(several) <= len(wanted):
        raise InputError(
            f"{len(several)} training prompts have a success, which is too few to hold some out"
        )
    share = min(share, most / max(len(pool), 1))
    for ids, least in [(several, 1), (single, 0), (unsolved, 0)]:
        count = max(least, math.floor(share * len(ids)))
        for i, split in enumerate(wanted):
            chosen |= dict.fromkeys(ids[i * count : (i + 1) * count], split)
    return {
        s: [group for group in groups if chosen[group.id] == s] for s in ("train", "val", "test")
    }
