"""Write the tables of ``docs/results.md`` from the finished runs' ``results.json``."""

import json
import re
import statistics
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from benchmarks.results import plan
from benchmarks.results.plan import Job, Vote
from benchmarks.results.running import Study
from rewardlearn.core.learning.evidence import Separation
from rewardlearn.files.atomic import write_atomically
from rewardlearn.reports.comparison import Estimate
from rewardlearn.storage.results import Results

Figures = Mapping[int, Mapping[str, float]]
"""An arm's figures, by seed and name."""

VAL, ACCURACY, GOLD = "val accuracy", "test accuracy", "test gold_match"

_BLOCK = re.compile(r"(?P<start><!-- table: (?P<name>\w+) -->\n).*?(?P<end><!-- end -->)", re.S)


class _UnfinishedError(Exception):
    """A table lacks one of its runs."""


def write_tables(study: Study, page: Path) -> list[str]:
    """Replace what stands between each ``<!-- table: NAME -->`` and the next ``<!-- end -->``.

    Returns:
        The names of the tables that were left alone, because a run of theirs has not finished.
    """
    tables = {"headline": _headline, "meta_alone": _meta_alone, "ensemble": _ensemble}
    tables |= {task: partial(_comparison, task=task) for task in plan.SEEDS}
    tables |= {f"{task}_ablations": partial(_ablations, task=task) for task in plan.TABLE_TASKS}
    tables |= {"current": _current, "trusted": _trusted}
    left = []

    def rewritten(block: re.Match[str]) -> str:
        try:
            return f"{block['start']}{tables[block['name']](study)}{block['end']}"
        except _UnfinishedError:
            left.append(block["name"])
            return block[0]

    write_atomically(page, _BLOCK.sub(rewritten, page.read_text(encoding="utf-8")))
    return left


def _finished(study: Study, job: Job | Vote) -> Path:
    if not study.is_done(job):
        raise _UnfinishedError
    return study.results(job)


def _arms(study: Study, arms: Mapping[str, Sequence[Job]]) -> dict[str, Figures]:
    """Read runs that are to be compared, and so must be of the same data."""
    results = {job: Results.read(_finished(study, job)) for arm in arms.values() for job in arm}
    if len(by_data := {each.data: job.folder for job, each in results.items()}) > 1:
        sys.exit(f"{' and '.join(by_data.values())} ran on different data. Remove the older runs.")

    def figures(job: Job) -> dict[str, float]:
        start = [run for key, run in job.sources if key == "init_from"]
        return results[job].figures() | {"seconds": sum(results[r].seconds for r in [job, *start])}

    return {label: {job.seed: figures(job) for job in arm} for label, arm in arms.items()}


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
    return f"{estimate.mean:{sign}z.3f}{margin}"


def _markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Leave out a column that is empty."""
    kept = [i for i in range(len(header)) if any(row[i] for row in rows)]
    lines = [f"| {' | '.join(row[i] for i in kept)} |\n" for row in [header, *rows]]
    return "".join([lines[0], "|---" * len(kept) + "|\n", *lines[1:]])


def _comparison(study: Study, task: str) -> str:
    arms = _arms(study, plan.comparison(task))
    baseline, versus = arms[plan.BASELINE], f"Less `{plan.BASELINE}`"
    header = ["`method`", "Test accuracy", versus, "Test `gold_match`", versus, "Seconds"]
    rows = [
        [
            f"`{method}`",
            *(_mean(arm, ACCURACY), _difference(arm, baseline, ACCURACY)),
            *(_mean(arm, GOLD), _difference(arm, baseline, GOLD)),
            f"{statistics.median(each['seconds'] for each in arm.values()):.0f}",
        ]
        for method, arm in arms.items()
    ]
    gains = [
        f"{gain} in {label}"
        for label, name in [("accuracy", ACCURACY), ("`gold_match`", GOLD)]
        if (gain := _difference(arms["merl"], arms["frozen"], name))
    ]
    searched = Results.read(study.results(plan.method_job(task, "borl", 0))).seconds
    return (
        f"{_markdown(header, rows)}\nOver {len(baseline)} seeds, `merl` less `frozen` is "
        f"{' and '.join(gains)}. BoRL's run with the search took {searched:.0f} s.\n"
    )


def _headline(study: Study) -> str:
    rows = []
    for label, task, name in [
        ("Maze", "maze", ACCURACY),
        ("WikiSQL, right answer", "wikisql", ACCURACY),
        ("WikiSQL, right query", "wikisql", GOLD),
        ("WikiTableQuestions", "wtq", ACCURACY),
    ]:
        compared = plan.comparison(task)
        arms = [
            plan.current(task, f"method={plan.BASELINE}") or compared[plan.BASELINE],
            plan.current(task, plan.FIRST),
            plan.current(task, plan.DEFAULT),
            plan.current(task, plan.ALIGNMENT),
            compared.get("oracle", []),
        ]
        figures = (_arms(study, {label: arm})[label] for arm in arms)
        rows.append([label, *(_mean(arm, name, interval=False) for arm in figures)])
    header = [
        "No reward",
        "First success",
        "Our features",
        "No hand-made features",
        "Trained on gold",
    ]
    return _markdown(["Test accuracy", *header], rows)


def _current(study: Study) -> str:
    rows = []
    for task, override in plan.CURRENT:
        jobs = plan.current(task, override)
        rewards = [json.loads(_finished(study, job).read_bytes())["reward"] for job in jobs]
        judged = [reward for reward in rewards if "verdict" in reward]
        skills = [Separation(**reward["evidence"]["separation"]).skill for reward in judged]
        choices = (
            ", ".join(dict.fromkeys(form.format(reward[key]) for reward in judged))
            for key, form in [("strength", "{:g}"), ("rerank", "{:g}"), ("verdict", "`{}`")]
        )
        [arm] = _arms(study, {override: jobs}).values()
        run = [f"`task={task} {override}`", str(len(jobs))]
        skill = f"{statistics.mean(skills):.2f}" if skills else ""
        rows.append([*run, _mean(arm, ACCURACY), _mean(arm, GOLD), skill, *choices])
    header = ["Run", "Seeds", "Test accuracy", "Test `gold_match`", "Skill"]
    return _markdown([*header, "Strength", "In the beam", "Verdict"], rows)


def _trusted(study: Study) -> str:
    rows = []
    for count in plan.TRUSTED_COUNTS:
        arms = _arms(study, {each: plan.trusted(each, count) for each in plan.TRUSTED_METHODS})
        calls = [Results.read(study.results(job)).trusted for job in plan.trusted("merl", count)]
        spent = statistics.mean(each.calls if each else 0 for each in calls)
        cells = [
            _mean(arm, name, interval=name != VAL)
            for name in (ACCURACY, VAL)
            for arm in arms.values()
        ]
        rows.append([str(count), f"{spent:,.0f}", *cells])
    methods = [
        f"`{method}`, {split}" for split in ("test", "val") for method in plan.TRUSTED_METHODS
    ]
    [default] = _arms(study, {"": plan.trusted_default()}).values()
    return (
        f"{_markdown(['Trusted contexts', 'Calls', *methods], rows)}\n"
        f"On the default maze, `train {plan.trusted_default()[0].overrides}` has a test accuracy of "
        f"{_mean(default, ACCURACY)} over {len(default)} seeds.\n"
    )


def _meta_alone(study: Study) -> str:
    arms = _arms(study, {f"`{jobs[0].overrides}`": jobs for jobs in plan.meta_alone()})
    rows = [[label, _mean(arm, ACCURACY), _mean(arm, "gold_at_1")] for label, arm in arms.items()]
    return _markdown(["Overrides", "Test accuracy", "`gold_at_1`"], rows)


def _ablations(study: Study, task: str) -> str:
    jobs = plan.ablations(task)
    arms = _arms(study, {label: [job] for label, job in jobs.items()})
    rows = [
        [label, f"`{jobs[label].overrides}`", *(_mean(arm, n) for n in (VAL, ACCURACY, GOLD))]
        for label, arm in arms.items()
    ]
    header = ["Run", f"`task={task}` with", "Val accuracy", "Test accuracy", "Test `gold_match`"]
    return _markdown(header, rows)


def _ensemble(study: Study) -> str:
    vote, rows = plan.ensemble(), []
    for job in vote.needs:
        figures = Results.read(_finished(study, job)).figures()
        label = f"`{job.overrides} seed={job.seed}`"
        rows.append([label, f"{figures[VAL]:.3f}", f"{figures[ACCURACY]:.3f}"])
    accuracy = json.loads(_finished(study, vote).read_bytes())["accuracy"]
    rows.append(["Their vote", "", f"{accuracy:.3f}"])
    return _markdown(["Run", "Val accuracy", "Test accuracy"], rows)
