"""Lay out each context's trajectories as a tree, so that a shared prefix is decoded once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rewardlearn.text.context import TextContext
from rewardlearn.text.policy.reading import stack_padded
from rewardlearn.text.rules import ActionRules, Path


def legal_choices(
    rules: ActionRules,
    contexts: Sequence[TextContext],
    prefixes: Sequence[Sequence[Path | None]],
    depth: int,
) -> NDArray[np.bool_]:
    """Return ``[C, W, A]`` which choices may follow prefixes of ``depth`` actions.

    Choice 0 is to stop, which is allowed after any action. None stands for a prefix that is not in
    use. If the rules are the same after every prefix, the result has ``W = 1``.
    """
    sizes = [len(rules.menu(context)) for context in contexts]
    width = max(map(len, prefixes)) if rules.is_restricted else 1
    legal = np.zeros((len(contexts), width, 1 + max(sizes)), bool)
    legal[:, :, 0] = depth > 0
    for own, context, paths, size in zip(legal, contexts, prefixes, sizes, strict=True):
        if not rules.is_restricted:
            own[:, 1 : 1 + size] = True
            continue
        rows = [bytes(size) if path is None else rules.allowed(context, path) for path in paths]
        own[: len(paths), 1 : 1 + size] = np.frombuffer(b"".join(rows), bool).reshape(-1, size)
    return legal


@dataclass(frozen=True)
class Level:
    """Up to ``W`` prefixes of one length for each of ``C`` contexts, and the ``S`` steps from them.

    Attributes:
        parents: ``[C, W]`` where each prefix, less its last action, stands in the level before.
        choices: ``[C, W]`` the last action of each prefix.
        legal: What `legal_choices` gives.
        step_prefixes: ``[S]`` the prefix of each step, counted through all contexts.
        step_choices: ``[S]`` the choice that it makes.
        step_trajectories: ``[S]`` the trajectory that it belongs to.
    """

    parents: Tensor
    choices: Tensor
    legal: Tensor
    step_prefixes: Tensor
    step_choices: Tensor
    step_trajectories: Tensor

    @classmethod
    def all_of(
        cls,
        rules: ActionRules,
        contexts: Sequence[TextContext],
        paths: Sequence[Sequence[Path]],
        device: torch.device,
    ) -> list[Self]:
        """Make a level for each length of prefix at which some path has a choice to make."""
        flat = [(owner, path) for owner, own in enumerate(paths) for path in own]
        deepest = min(max((len(path) for _, path in flat), default=0), rules.max_length - 1)
        before: list[dict[Path, int]] = [{} for _ in contexts]
        levels = []
        for depth in range(deepest + 1):
            slots: list[dict[Path, int]] = [{} for _ in contexts]
            steps = []
            for number, (owner, path) in enumerate(flat):
                if len(path) >= depth:
                    slot = slots[owner].setdefault(path[:depth], len(slots[owner]))
                    steps.append((owner, slot, number, path[depth] + 1 if path[depth:] else 0))
            owners, prefixes, trajectories, choices = np.array(steps, np.int64).reshape(-1, 4).T
            links = stack_padded(
                [
                    np.array([(above[p[:-1]], p[-1] + 1) for p in own if p] or [(0, 0)])
                    for own, above in zip(slots, before, strict=True)
                ]
            )
            legal = legal_choices(
                rules, contexts, [[*own] if own else [None] for own in slots], depth
            )
            prefixes = owners * links.shape[1] + prefixes
            arrays = (links[..., 0], links[..., 1], legal, prefixes, choices, trajectories)
            levels.append(cls(*(torch.from_numpy(each.copy()).to(device) for each in arrays)))
            before = slots
        return levels
