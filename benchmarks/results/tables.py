"""Write the tables of ``docs/results.md`` from the finished runs' ``results.json``."""

import json
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from benchmarks.results import plan
from benchmarks.results.plan import Job
from benchmarks.results.running import Study
from rewardlearn.files.atomic import write_atomically
from rewardlearn.reports.comparison import Estimate
from rewardlearn.reports.loading import Results

Figures = Mapping[int, Mapping[str, float]]
"""An arm's figures, by seed and name."""

ACCURACY, GOLD = "test accuracy", "test gold_match"

_BLOCK = re.compile(r"(?P<start><!-- table: (?P<name>\w+) -->\n).*?(?P<end><!-- end -->)", re.S)


def write_tables(study: Study, page: Path) -> None:
    """Replace what stands between each ``<!-- table: NAME -->`` and the next ``<!-- end -->``."""
    tables = {task: _comparison(study, task) for task in plan.SEEDS}
    tables |= {
        "headline": _headline(study),
        "meta_alone": _meta_alone(study),
        "ablations": _ablations(study),
        "ensemble": _ensemble(study),
    }
    text = page.read_text(encoding="utf-8")
    write_atomically(page, _BLOCK.sub(lambda m: f"{m['start']}{tables[m['name']]}{m['end']}", text))


def _figures(study: Study, jobs: Iterable[Job]) -> Figures:
    """Read the runs that have finished. A run's time includes that of the policy it starts from."""
    figures = {}
    for job in filter(study.is_done, jobs):
        results = Results.read(study.results(job))
        earlier = [
            Results.read(study.results(run)) for key, run in job.sources if key == "init_from"
        ]
        seconds = sum(each.seconds for each in [results, *earlier])
        figures[job.seed] = results.figures() | {"seconds": seconds}
    return figures


def _mean(arm: Figures, name: str, *, interval: bool = True) -> str:
    return _cell([each[name] for each in arm.values() if name in each], "", interval)


def _difference(arm: Figures, baseline: Figures, name: str) -> str:
    seeds = [] if arm is baseline else sorted(arm.keys() & baseline.keys())
    return _cell([arm[s][name] - baseline[s][name] for s in seeds if name in arm[s]], "+", True)


def _cell(values: Sequence[float], sign: str, interval: bool) -> str:
    if not values:
        return ""
    estimate = Estimate.of(values)
    margin = f" ± {estimate.margin:.3f}" if interval and estimate.margin is not None else ""
    return f"{estimate.mean:{sign}.3f}{margin}"


def _seconds(arm: Figures) -> str:
    return f"{statistics.median(each['seconds'] for each in arm.values()):.0f}" if arm else ""


def _markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Leave out a column that is empty, and say so of a row that is."""
    kept = [i for i in range(len(header)) if i < 2 or any(row[i] for row in rows)]
    rows = [row if any(row[1:]) else [row[0], "not run", *row[2:]] for row in rows]
    lines = [f"| {' | '.join(row[i] for i in kept)} |\n" for row in [header, *rows]]
    return "".join([lines[0], "|---" * len(kept) + "|\n", *lines[1:]])


def _comparison(study: Study, task: str) -> str:
    arms = {method: _figures(study, jobs) for method, jobs in plan.comparison(task).items()}
    baseline, versus = arms[plan.BASELINE], f"Less `{plan.BASELINE}`"
    header = ["`method`", "Seeds", "Test accuracy", versus, "Test `gold_match`", versus, "Seconds"]
    rows = [
        [
            f"`{method}`",
            str(len(arm) or ""),
            *(_mean(arm, ACCURACY), _difference(arm, baseline, ACCURACY)),
            *(_mean(arm, GOLD), _difference(arm, baseline, GOLD)),
            _seconds(arm),
        ]
        for method, arm in arms.items()
    ]
    gains = {
        label: _difference(arms["merl"], arms["frozen"], name)
        for label, name in [("accuracy", ACCURACY), ("`gold_match`", GOLD)]
    }
    own = " and ".join(f"{gain} in {label}" for label, gain in gains.items() if gain)
    return _markdown(header, rows) + f"\n`merl` less `frozen` is {own}.\n" * bool(own)


def _headline(study: Study) -> str:
    methods = (plan.BASELINE, "frozen", "merl", "oracle")
    rows = []
    for label, task, name in [
        ("Maze", "maze", ACCURACY),
        ("WikiSQL, right answer", "wikisql", ACCURACY),
        ("WikiSQL, right query", "wikisql", GOLD),
        ("WikiTableQuestions", "wtq", ACCURACY),
    ]:
        arms = (_figures(study, plan.comparison(task).get(method, [])) for method in methods)
        rows.append([label, *(_mean(arm, name, interval=False) for arm in arms)])
    return _markdown(["Test accuracy", *(f"`{method}`" for method in methods)], rows)


def _meta_alone(study: Study) -> str:
    arms = {f"`{jobs[0].overrides}`": _figures(study, jobs) for jobs in plan.meta_alone()}
    rows = [
        [label, str(len(arm) or ""), _mean(arm, ACCURACY), _mean(arm, "gold_at_1")]
        for label, arm in arms.items()
    ]
    return _markdown(["Overrides", "Seeds", "Test accuracy", "`gold_at_1`"], rows)


def _ablations(study: Study) -> str:
    rows = []
    for label, (wikisql, wtq) in plan.ablations().items():
        first, second = _figures(study, [wikisql]), _figures(study, [wtq])
        name = f"{label}: `{max(wikisql.overrides, wtq.overrides, key=len)}`"
        rows.append([name, _mean(first, ACCURACY), _mean(first, GOLD), _mean(second, ACCURACY)])
    return _markdown(["Run", "WikiSQL", "Its `gold_match`", "WikiTableQuestions"], rows)


def _ensemble(study: Study) -> str:
    vote = plan.ensemble()
    arms = {f"`{job.overrides} seed={job.seed}`": _figures(study, [job]) for job in vote.voters}
    rows = [
        [label, _mean(arm, "val accuracy"), _mean(arm, ACCURACY)] for label, arm in arms.items()
    ]
    score = json.loads(study.results(vote).read_bytes()) if study.is_done(vote) else None
    rows.append(["Their vote", "", f"{score['accuracy']:.3f}" if score else ""])
    return _markdown(["Run", "Val accuracy", "Test accuracy"], rows)
