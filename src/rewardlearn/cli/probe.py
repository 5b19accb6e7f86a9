"""``rewardlearn probe RUN``."""

import argparse
import json
from collections.abc import Sequence

import rewardlearn
from rewardlearn.cli.options import add_no_imports


def main(arguments: Sequence[str]) -> None:
    """See how far a run's policy generalises, or which of its reward's features matter.

    The findings are stored in the run, and its report shows them.
    """
    parser = argparse.ArgumentParser("rewardlearn probe", description=main.__doc__)
    parser.add_argument("run_dir", metavar="RUN", help="a run folder")
    parser.add_argument(
        "--contexts", metavar="N", type=int, help="the most contexts to take from a split"
    )
    parser.add_argument("--data-path", metavar="PATH", help="the task's data, if it has moved")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_no_imports(parser)
    group = parser.add_argument_group("feature ablation")
    group.add_argument(
        "--ablate",
        action="store_true",
        help="find which features matter, by retraining without some",
    )
    group.add_argument(
        "--trials",
        metavar="N",
        type=int,
        help="how many random masks to try (default: 3 for each feature)",
    )
    group.add_argument(
        "--steps",
        metavar="N",
        type=int,
        help="the policy updates of each trial (default: up to 100)",
    )
    group.add_argument(
        "--metric", help="what to measure: prob (the default), log_prob, accuracy or gold_match"
    )
    options = parser.parse_args(arguments)
    names = ("contexts", "trials", "steps", "metric")
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    if not options.ablate and given.keys() - {"contexts"}:
        parser.error("--trials, --steps and --metric need --ablate")

    from rewardlearn.reports.tables import ablation_table, probe_table

    given |= {"data_path": options.data_path, "imports": options.imports}
    if options.ablate:
        ablation = rewardlearn.ablate(options.run_dir, **given)
        print(json.dumps(ablation.model_dump()) if options.json else ablation_table(ablation))
    else:
        found = rewardlearn.probe(options.run_dir, **given)
        print(json.dumps(found.shares()) if options.json else probe_table(found))
