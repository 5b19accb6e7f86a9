"""``probes.json`` and ``ablation.json``: the findings of the ``probe`` command."""

from rewardlearn.storage.records import Record, StoredRecord


class Share(Record):
    """One probe's result: ``count`` of ``total`` cases passed, and what passing means."""

    meaning: str
    count: int
    total: int

    @property
    def share(self) -> float:
        """The share of cases that passed, from 0 to 1."""
        return self.count / max(self.total, 1)


class Probes(StoredRecord):
    """The outcome of each probe, by its name."""

    probes: dict[str, Share]

    def shares(self) -> dict[str, float]:
        """Give each probe's share."""
        return {name: each.share for name, each in self.probes.items()}


class Effect(Record):
    """The ``gain`` in a metric from keeping a ``feature``, with its standard ``error``."""

    feature: str
    gain: float
    error: float


class Ablation(StoredRecord):
    """Each feature's effect on a ``metric``, largest first, and the mean over all ``trials``."""

    metric: str
    mean: float
    trials: int
    steps: int
    effects: list[Effect]
