"""The trials of a search. Each is saved in a file of its own as soon as it ends."""

from pathlib import Path

from pydantic import Field

from rewardlearn.storage.records import StoredRecord


class TrialRecord(StoredRecord):
    """One reward, and how well a policy did under it.

    Attributes:
        stage: The label of the search that it belongs to.
        number: Its position in that search, from zero.
        origin: The way in which its reward was proposed, or ``rerun`` if it repeats a trial.
        rerun_of: The number of the trial that it repeats with another seed.
        seed: The seed of its training.
        parameters: The reward's parameters, as one flat list.
        weights: The reward's weights, by name.
        metric: What was measured.
        value: The outcome, or None if the trial failed.
        error: Why it failed.
        note: Why the usual proposer was not used, such as a failed fit.
        seconds: The time that it took.
    """

    stage: str
    number: int
    origin: str
    rerun_of: int | None = None
    seed: int
    parameters: list[float]
    weights: dict[str, float] = Field(default_factory=dict)
    metric: str
    value: float | None = None
    error: str | None = None
    note: str | None = None
    seconds: float = 0.0

    def save(self, folder: Path) -> None:
        """Write the trial into a run's ``trials`` folder."""
        self.write(folder / f"{self.stage}-{self.number:04}.json")


def read_trials(folder: Path) -> list[TrialRecord]:
    """Read a run's ``trials`` folder, which need not exist."""
    trials = map(TrialRecord.read, folder.glob("*-[0-9]*.json"))
    return sorted(trials, key=lambda trial: (trial.stage, trial.number))
