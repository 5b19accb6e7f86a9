"""``rewardlearn export RUN --out FILE``."""

import argparse
import sys
from collections.abc import Sequence

import rewardlearn
from rewardlearn.cli.options import add_no_imports


def main(arguments: Sequence[str]) -> None:
    """Write a JSON line for each success, with its score, weight and influence."""
    parser = argparse.ArgumentParser("rewardlearn export", description=main.__doc__)
    parser.add_argument("run_dir", metavar="RUN", help="a run folder, or a checkpoint")
    parser.add_argument("--out", metavar="FILE", required=True, help="the file to write")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--split", default="train", help="train, val, test or all (default: train)")
    source.add_argument("--data", metavar="FILE", help="score this file's successes instead")
    parser.add_argument("--top", metavar="K", type=int, help="keep the K best of each prompt")
    parser.add_argument(
        "--keep", metavar="SHARE", type=float, help="keep the best share, over all prompts"
    )
    parser.add_argument(
        "--scores-only", action="store_true", help="skip the policy, and so weight and influence"
    )
    parser.add_argument("--data-path", metavar="PATH", help="the run's own data, if it has moved")
    add_no_imports(parser)
    options = parser.parse_args(arguments)

    counts = rewardlearn.export(**vars(options))
    where = options.data or (
        "all splits" if options.split == "all" else f"the {options.split} split"
    )
    print(
        f"Wrote {counts.written:,} of the {counts.total:,} successes of {where} to {options.out}",
        file=sys.stderr,
    )
