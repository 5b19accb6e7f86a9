"""Print a score, the same way for ``evaluate`` and ``score``."""

import json

from rewardlearn.runs.evaluation import Score


def print_score(score: Score, gold_match: float | None, *, as_json: bool) -> None:
    """Write ``score`` to standard output, as a line of text or of JSON."""
    extra = {} if gold_match is None else {"gold_match": gold_match}
    if as_json:
        counts = {"accuracy": score.accuracy, "correct": score.correct, "total": score.total}
        print(json.dumps(counts | extra))
    elif score.accuracy is None:
        print("no accuracy: there are no answers to compare with")
    else:
        more = "".join(f"   {name} {share:.4f}" for name, share in extra.items())
        print(f"accuracy {score.accuracy:.4f} ({score.correct:,} of {score.total:,}){more}")
