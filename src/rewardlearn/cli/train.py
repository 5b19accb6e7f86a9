"""``rewardlearn train [OVERRIDES] [-m]``."""

from collections.abc import Sequence
from typing import Any

import rewardlearn
from rewardlearn.cli.overrides import run_jobs


def main(arguments: Sequence[str]) -> None:
    """Train each job, and print its summary."""
    run_jobs("train", arguments, _train)


def _train(settings: dict[str, Any]) -> float | None:
    from rewardlearn.launch.cluster import is_first_rank

    run = rewardlearn.train(**settings)
    if not is_first_rank():
        return None
    results = run.results
    print(run.summary)
    return float(results["val"][results["criterion"]])  # Hydra's sweepers maximise this
