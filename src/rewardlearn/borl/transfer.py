"""Read the trials of other runs, to give a new search a warm start."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from rewardlearn.borl.proposers import Observations, Point
from rewardlearn.core.learning.parameters import FlatParameters
from rewardlearn.core.rewards import Reward
from rewardlearn.errors import InputError
from rewardlearn.storage.folder import RunFolder
from rewardlearn.storage.trials import TrialRecord, read_trials

MAX_TRIALS = 2000

Folder = Annotated[str, AfterValidator(lambda path: str(Path(path).expanduser().resolve()))]
"""A folder that a run must find again from anywhere."""


def earlier_searches(run_dirs: Sequence[str], reward: Reward) -> list[Observations]:
    """Read each search of these runs, matching its weights to those of ``reward`` by name."""
    searches = [search for run_dir in run_dirs for search in _searches(Path(run_dir), reward)]
    if (count := sum(len(each.values) for each in searches)) > MAX_TRIALS:
        raise InputError(f"warm_start holds {count:,} trials, past the limit of {MAX_TRIALS:,}")
    return searches


def _searches(run_dir: Path, reward: Reward) -> Iterator[Observations]:
    ended = (each for each in read_trials(RunFolder(run_dir).trials) if each.value is not None)
    trials = [each for each in ended if each.rerun_of is None]
    if len({each.value for each in trials}) < 2:
        problem = "has no trials whose outcomes differ" if run_dir.is_dir() else "is not a folder"
        raise InputError(f"warm_start: {run_dir} {problem}")
    if any(each.metric == "gold_match" for each in trials):
        raise InputError(
            f"warm_start: the trials of {run_dir} read gold, which would leak into this run"
        )
    for _, group in groupby(trials, lambda trial: trial.stage):
        own = list(group)
        points = [_point(trial, reward, run_dir) for trial in own]
        yield Observations(points, [trial.value or 0.0 for trial in own])


def _point(trial: TrialRecord, reward: Reward, run_dir: Path) -> Point:
    if differing := sorted(trial.weights.keys() ^ reward.named_weights().keys()):
        raise InputError(
            f"warm_start: {run_dir} searched over other features: only one of the two runs has "
            f"{differing[0]!r}"
        )
    flat = FlatParameters(reward)
    if not len(flat.vector()) == len(trial.parameters) == len(trial.weights):
        raise InputError(
            "warm_start matches weights by name, so the reward can have no hidden layer"
        )
    with flat.restored():
        reward.load_weights(trial.weights)
        return flat.vector().tolist()
