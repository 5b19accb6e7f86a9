"""BoRL's filter: only the successes that a fixed reward ranks first count (Algorithm 2)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from rewardlearn.core.batch import Sample, Selection
from rewardlearn.core.buffers import Buffer, Discovery
from rewardlearn.core.features import Featurizer, Rows
from rewardlearn.core.groups import Groups
from rewardlearn.core.task import Context, Trajectory

_ROUNDING = 1e-6


def tie_margin(score: float) -> float:
    """Return how far another score may be from this one and still count as a tie."""
    return _ROUNDING * max(1, abs(score))


def top_mask(score: Tensor, groups: Groups) -> Tensor:
    """``[N] -> [N]``: whether each score is its context's best, or within `tie_margin` of it."""
    best = groups.spread(groups.max(score, torch.ones_like(score, dtype=torch.bool)))
    return score >= best - _ROUNDING * best.abs().clamp(min=1)


@dataclass(frozen=True)
class _Shortlist:
    revision: int
    buffer: Buffer
    best: float | None


class TopFilter:
    """Picks each buffer's best-scoring successes, with ties. It leaves the buffers unchanged."""

    def __init__(self, score: Callable[[Rows], Tensor], featurizer: Featurizer) -> None:
        self._score, self._featurizer = score, featurizer
        self._shortlists: dict[str, _Shortlist] = {}

    def shortlist(self, buffer: Buffer) -> Buffer:
        """Return a buffer of the top trajectories alone."""
        known = self._shortlists.get(buffer.context.id)
        if known is None or known.revision != buffer.revision:
            scores: list[float] = self._score(buffer.features()).tolist()
            best = max(scores, default=0.0)
            kept = [i for i, score in enumerate(scores) if score >= best - tie_margin(best)]
            known = _Shortlist(buffer.revision, buffer.subset(kept), best if scores else None)
            self._shortlists[buffer.context.id] = known
        return known.buffer

    def demote(self, selection: Selection) -> Selection:
        """Count a sampled success as a failure if it scores below the shortlist."""
        context = selection.buffer.context
        samples = [
            Sample(each.trajectory, each.success and self._rank(context, each.trajectory) >= 0)
            for each in selection.samples
        ]
        return replace(selection, samples=samples)

    def admit(self, found: Sequence[Discovery]) -> list[Discovery]:
        """Keep only the new successes that score above their shortlists."""
        return [
            each
            for each in found
            if self._rank(self._shortlists[each.context_id].buffer.context, each.trajectory) > 0
        ]

    def _rank(self, context: Context, trajectory: Trajectory) -> int:
        """Return 1 if the trajectory scores above the shortlist, 0 if it ties, and else -1."""
        if (best := self._shortlists[context.id].best) is None:
            return 1
        gap = self._score(self._featurizer(context, [trajectory])).item() - best
        return 0 if abs(gap) <= tie_margin(best) else 1 if gap > 0 else -1
