"""Print a score, the same way for ``evaluate`` and ``score``."""

import json
from collections.abc import Mapping

from rewardlearn.core.evaluation import Score


def print_score(score: Score, metrics: Mapping[str, float], *, as_json: bool) -> None:
    """Write ``score`` and any further ``metrics`` to standard output, as text or as JSON."""
    extra = {name: value for name, value in metrics.items() if name != "accuracy"}
    more = "".join(f"   {name} {value:.4f}" for name, value in extra.items())
    if as_json:
        counts = {"accuracy": score.accuracy, "correct": score.correct, "total": score.total}
        print(json.dumps(counts | extra))
    elif score.accuracy is None:
        print(f"no accuracy: there are no answers to compare with{more}")
    else:
        print(f"accuracy {score.accuracy:.4f} ({score.correct:,} of {score.total:,}){more}")
