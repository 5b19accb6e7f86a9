"""``rewardlearn report RUN_OR_FOLDER...``."""

import argparse
import sys
from collections.abc import Sequence

import rewardlearn


def main(arguments: Sequence[str]) -> None:
    """Print a table of runs, and write one self-contained HTML page about them."""
    parser = argparse.ArgumentParser("rewardlearn report", description=main.__doc__)
    parser.add_argument("paths", metavar="RUN_OR_FOLDER", nargs="+", help="a run, or a sweep")
    parser.add_argument("--out", metavar="FILE", help="the page (default: report.html)")
    options = parser.parse_args(arguments)

    report = rewardlearn.report(*options.paths, out=options.out)
    print(report.text)
    print(f"\nWrote {report.path}", file=sys.stderr)
