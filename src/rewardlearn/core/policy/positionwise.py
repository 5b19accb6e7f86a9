"""A ready-made policy for actions that depend on the context and the position alone."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rewardlearn.core.policy import Hypothesis, Policy, PolicyOutput
from rewardlearn.core.seeding import draw_actions, uniform_noise
from rewardlearn.core.task import Context, ContextT, Trajectory


@dataclass(frozen=True)
class _Actions:
    """All the actions of ``count`` trajectories, end to end, and where each one belongs."""

    contexts: Sequence[Context]
    count: int
    longest: int
    action: Tensor
    position: Tensor
    trajectory: Tensor
    context: Tensor


class PositionwisePolicy(Policy[ContextT]):
    """A policy whose actions depend only on the context and their position. Implement `logits`.

    It does not read its own earlier actions, so one pass scores a whole buffer. Actions are the
    integers ``0 .. A - 1``, and every sample has ``T`` of them. A shorter trajectory gets the total
    probability of all that begin with it (see `Task.truncate`).

    Example:
        >>> class TwoDigits(PositionwisePolicy):
        ...     def __init__(self):
        ...         super().__init__()
        ...         self.table = torch.nn.Parameter(torch.eye(2, 10))
        ...
        ...     def logits(self, contexts):
        ...         return self.table.expand(len(contexts), 2, 10)
        >>> TwoDigits().beam_search([Context("a")], width=1)[0][0].trajectory
        (0, 1)
    """

    @abstractmethod
    def logits(self, contexts: Sequence[ContextT]) -> Tensor:
        """Return ``[contexts, T, A]`` logits for each of ``T`` positions."""

    def collate(
        self, contexts: Sequence[ContextT], trajectories: Sequence[Sequence[Trajectory]]
    ) -> Any:
        flat = list(chain.from_iterable(trajectories))
        lengths = np.fromiter(map(len, flat), np.int64)
        owner = np.repeat(np.arange(len(flat)), lengths)
        context = np.repeat(np.arange(len(contexts)), [len(group) for group in trajectories])

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(self.device)

        return _Actions(
            contexts,
            count=len(flat),
            longest=int(lengths.max(initial=0)),
            action=tensor(np.fromiter(chain.from_iterable(flat), np.int64)),
            position=tensor(np.arange(len(owner)) - (lengths.cumsum() - lengths)[owner]),
            trajectory=tensor(owner),
            context=tensor(context[owner]),
        )

    def forward(self, inputs: Any) -> PolicyOutput:
        log_prob = self._log_prob(inputs.contexts)
        _, positions, actions = log_prob.shape
        if inputs.longest > positions:
            raise ValueError(f"a trajectory has {inputs.longest} actions, of at most {positions}")
        entropy = -(log_prob.exp() * log_prob.nan_to_num(neginf=0)).sum(-1)
        slot = inputs.context * positions + inputs.position

        def total(values: Tensor, index: Tensor) -> Tensor:
            picked = values.flatten().index_select(0, index)
            return picked.new_zeros(inputs.count).index_add(0, inputs.trajectory, picked)

        return PolicyOutput(total(log_prob, slot * actions + inputs.action), total(entropy, slot))

    def sample(
        self, contexts: Sequence[ContextT], count: int, seeds: Sequence[int]
    ) -> list[list[Trajectory]]:
        log_prob = self._log_prob(contexts)
        positions = log_prob.shape[1]
        noise = uniform_noise(seeds, positions * count).view(len(contexts), positions, count)
        drawn = draw_actions(log_prob, noise).transpose(1, 2).tolist()
        return [list(map(tuple, samples)) for samples in drawn]

    def beam_search(self, contexts: Sequence[ContextT], width: int) -> list[list[Hypothesis]]:
        log_prob = self._log_prob(contexts)
        actions = log_prob.shape[-1]
        scores = log_prob.new_zeros(len(contexts), 1)
        beams = scores.new_zeros(len(contexts), 1, 0, dtype=torch.long)
        for step in log_prob.unbind(1):
            extended = (scores[:, :, None] + step[:, None, :]).flatten(1)
            scores, best = extended.topk(min(width, extended.shape[1]))
            parents = beams.take_along_dim((best // actions)[:, :, None], dim=1)
            beams = torch.cat([parents, (best % actions)[:, :, None]], dim=2)
        return [
            [Hypothesis(tuple(beam), score) for beam, score in zip(*row, strict=True)]
            for row in zip(beams.tolist(), scores.tolist(), strict=True)
        ]

    def _log_prob(self, contexts: Sequence[ContextT]) -> Tensor:
        return self.logits(contexts).log_softmax(-1, dtype=self.dtype)
