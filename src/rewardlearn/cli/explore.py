"""``rewardlearn explore [OVERRIDES]``."""

from collections.abc import Sequence

import rewardlearn
from rewardlearn.cli.overrides import run_jobs


def main(arguments: Sequence[str]) -> None:
    """Fill and save each job's buffers, and print the file's path."""
    run_jobs("explore", arguments, lambda settings: print(rewardlearn.explore(**settings)))
