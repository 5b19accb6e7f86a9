"""What a run reports to, in addition to its own folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rewardlearn.storage.details import RankedBuffer
from rewardlearn.storage.trials import TrialRecord

Row = Mapping[str, float | str]


@dataclass(frozen=True)
class Addons:
    """Lightning objects that the Trainer of each training stage is given."""

    callbacks: Sequence[Any] = ()
    loggers: Sequence[Any] = ()
    profiler: Any = None


class Tracker:
    """The default tracker, which reports nothing, since ``metrics.csv`` is always written."""

    def loggers(self, earlier_updates: int) -> list[Any]:
        """Return the Lightning loggers for a stage that starts after so many updates."""
        return []

    def log_row(self, history: Sequence[Row]) -> None:
        """Report the last row of ``metrics.csv``."""

    def log_trial(self, trial: TrialRecord) -> None:
        """Report a trial that has ended."""

    def log_results(self, results: Mapping[str, Any], buffers: Sequence[RankedBuffer]) -> None:
        """Report the end of a run, whose best checkpoint is on disk."""


def updates_before(history: Sequence[Row], stage: str) -> int:
    """Count the policy's updates in the stages before the current ``stage``."""
    return max(total_updates([row for row in history if row["stage"] != stage]), default=0)


def total_updates(history: Sequence[Row]) -> list[int]:
    """Count the policy's updates at each row, over all stages so far."""
    steps: dict[float | str, int] = {}
    totals = []
    for row in history:
        steps[row["stage"]] = int(row["step"])
        totals.append(sum(steps.values()))
    return totals
