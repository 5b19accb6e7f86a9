"""``rewardlearn evaluate RUN``."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import rewardlearn
from rewardlearn.errors import InputError


def main(arguments: Sequence[str]) -> None:
    """Measure a run's best checkpoint."""
    parser = argparse.ArgumentParser("rewardlearn evaluate", description=main.__doc__)
    parser.add_argument("run", metavar="RUN", help="a run folder, or one of its checkpoints")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--split", default="test", help="train, val or test (default: test)")
    source.add_argument(
        "--questions", metavar="FILE", help="a file like the task's splits; answers may be missing"
    )
    parser.add_argument("--data-path", metavar="PATH", help="the task's data, if it has moved")
    parser.add_argument("--out", metavar="FILE", help="write predictions in the official format")
    parser.add_argument("--json", action="store_true", help="print the score as JSON")
    options = parser.parse_args(arguments)
    if (
        options.out
        and options.questions
        and Path(options.out).resolve() == Path(options.questions).resolve()
    ):
        raise InputError(f"--out would overwrite the questions in {options.questions}")

    from rewardlearn.cli.scores import print_score

    run = rewardlearn.load_run(options.run, data_path=options.data_path)
    if options.questions:
        evaluation = run.evaluate_questions(options.questions)
    else:
        evaluation = run.evaluate(options.split)
    if options.out:
        evaluation.write(options.out)
    print_score(evaluation.score, evaluation.gold_score.accuracy, as_json=options.json)
