"""``details.json``: what a report shows of a run, saved so that it needs no data or model."""

from itertools import accumulate

from rewardlearn.storage.records import Record, StoredRecord


class RankedTrajectory(Record):
    """A buffered success, as the trained model sees it.

    Attributes:
        text: The trajectory.
        score: The reward's score.
        probability: The policy's probability.
        influence: How much the validation loss would fall for each unit of weight on it.
        gold: Whether it is the gold trajectory.
        drawing: An SVG picture, if the task draws one.
    """

    text: str
    score: float
    probability: float
    influence: float
    gold: bool
    drawing: str | None = None


class RankedBuffer(Record):
    """A training context with its successes, best first."""

    context: str
    trajectories: list[RankedTrajectory]


class PredictionText(Record):
    """The prediction for one context of ``test``."""

    id: str
    context: str
    text: str | None
    correct: bool | None


class Details(StoredRecord):
    """The contents of ``details.json``.

    Attributes:
        buffer_sizes: How many training buffers have 0, 1, 2, ... successes.
        buffers: A few of those buffers.
        predictions: All predictions on ``test``.
    """

    buffer_sizes: list[int]
    buffers: list[RankedBuffer]
    predictions: list[PredictionText]

    def shares_with_at_least(self) -> list[float]:
        """Return the share of training buffers with at least k successes, for k = 1, 2, ..."""
        sizes = self.buffer_sizes
        return [(sum(sizes) - fewer) / max(sum(sizes), 1) for fewer in accumulate(sizes)]
