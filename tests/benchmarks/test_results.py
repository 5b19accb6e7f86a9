"""``make results``: its plan, its workers and its tables."""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks.results import plan
from benchmarks.results.plan import Job, Vote
from benchmarks.results.running import Study
from benchmarks.results.tables import write_tables
from rewardlearn import load_run
from tests.toy import TINY_MAZE_OVERRIDES

ROOT = Path(__file__).parents[2]
JOBS = [job for job in plan.jobs() if isinstance(job, Job)]


def test_each_folder_has_one_run_and_what_it_needs_comes_earlier():
    assert len({job.folder for job in JOBS}) == len(JOBS)
    for i, job in enumerate(JOBS):
        assert all(source in JOBS[:i] for _, source in job.sources)


def test_every_run_of_the_plan_has_valid_settings(cli):
    for task, overrides in {(job.task, job.overrides) for job in JOBS}:
        assert f"name: {task}" in cli("train", f"task={task}", *overrides.split(), "--cfg", "job")


def test_workers_finish_what_is_unfinished_with_its_sources(tmp_path):
    tiny = " ".join(TINY_MAZE_OVERRIDES)
    source, done = Job("maze", "source", tiny), Job("maze", "done", "no.such.key=1")
    heir = Job(
        "maze", "heir", f"{tiny} method=frozen contrastive=false", 0, (("reward_from", source),)
    )
    study, vote = Study(tmp_path, {}), Vote("maze/vote", [heir, source])
    store(study, done, 0.5)
    study.run_all([done, vote], workers=1)
    weights = [load_run(study.path(job)).model.reward_weights() for job in (source, heir)]
    assert weights[0] == weights[1]
    assert json.loads(study.results(vote).read_text())["total"] == 6


def store(study, job, accuracy, seconds=10):
    results = {"task": job.task, "method": job.name, "seed": job.seed, "steps": 1}
    results |= {"val": {}, "test": {"accuracy": accuracy}, "reward": {"weights": {}}}
    study.path(job).mkdir(parents=True)
    study.results(job).write_text(json.dumps(results | {"seconds": seconds}))


def test_tables_have_means_intervals_and_paired_differences(tmp_path):
    study, runs = Study(tmp_path, {}), plan.comparison("wtq")
    for method, accuracies in {"mapo": [0.4, 0.5, 0.6], "merl": [0.5, 0.6, 0.7]}.items():
        for job, accuracy in zip(runs[method], accuracies, strict=True):
            store(study, job, accuracy)
    store(study, runs["borl"][1], 0.45, seconds=5)
    page = tmp_path / "page.md"
    page.write_text("Before.\n<!-- table: wtq -->\nstale\n<!-- end -->\nAfter.\n")
    write_tables(study, page)
    before, _, header, _, *rows, _, after = page.read_text().splitlines()
    assert (before, after) == ("Before.", "After.")
    assert header == "| `method` | Seeds | Test accuracy | Less `mapo` | Seconds |"
    # t(0.975, 2) = 4.303, and the standard error is 0.1 / sqrt(3).
    assert "| `merl` | 3 | 0.600 ± 0.248 | +0.100 ± 0.000 | 10 |" in rows
    assert "| `borl` | 1 | 0.450 | -0.050 | 15 |" in rows
    assert "| `iml` | not run |  |  |  |" in rows


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_the_pages_name_only_tables_that_exist(page, tmp_path):
    copy = Path(shutil.copy(ROOT / page, tmp_path))
    write_tables(Study(tmp_path, {}), copy)
    assert "not run" in copy.read_text("utf-8")
