"""``probes.json`` and ``ablation.json``: what was found out about a run, for reports to show."""

from rewardlearn.storage.records import Record, StoredRecord


class Share(Record):
    """The ``count`` of a probe's ``total`` cases that are what its ``meaning`` says."""

    meaning: str
    count: int
    total: int

    @property
    def share(self) -> float:
        """From 0 to 1."""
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
    """The ``effects`` on a ``metric``, largest first, and its ``mean`` over the ``trials``."""

    metric: str
    mean: float
    trials: int
    steps: int
    effects: list[Effect]
