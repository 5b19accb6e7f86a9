"""``rewardlearn explore [OVERRIDES]``."""

from collections.abc import Sequence
from typing import Any

import rewardlearn
from rewardlearn.cli.overrides import run_jobs


def main(arguments: Sequence[str]) -> None:
    """Fill and save each job's buffers, and print the file's path."""
    run_jobs("explore", arguments, _explore)


def _explore(settings: dict[str, Any]) -> None:
    from rewardlearn.launch.cluster import is_first_rank

    path = rewardlearn.explore(**settings)
    if is_first_rank():
        print(path)
