"""Where a run reports to, beside its own folder."""

from collections.abc import Mapping, Sequence
from typing import Any

from rewardlearn.storage.details import RankedBuffer
from rewardlearn.storage.trials import TrialRecord

Row = Mapping[str, float | str]


class Tracker:
    """Reports nothing, because ``metrics.csv`` is always written. A logger overrides these."""

    def log_row(self, history: Sequence[Row]) -> None:
        """Report the last row of ``metrics.csv``."""

    def log_trial(self, trial: TrialRecord) -> None:
        """Report a trial that has ended."""

    def log_results(self, results: Mapping[str, Any], buffers: Sequence[RankedBuffer]) -> None:
        """Report the end of a run, whose best checkpoint is on disk."""


def total_updates(history: Sequence[Row]) -> list[int]:
    """Count the policy's updates at each row, over all stages so far."""
    steps: dict[float | str, int] = {}
    totals = []
    for row in history:
        steps[row["stage"]] = int(row["step"])
        totals.append(sum(steps.values()))
    return totals
