"""Reproduce ``docs/results.md``. The same command continues after an interruption."""

import argparse
import sys
from pathlib import Path

from benchmarks.results import plan
from benchmarks.results.figure import draw_figure
from benchmarks.results.running import Study
from benchmarks.results.tables import write_tables

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    """Finish the runs, then write the tables and the figure from all that have finished."""
    parser = argparse.ArgumentParser("python -m benchmarks.results", description=__doc__)
    for task in plan.TABLE_TASKS:
        parser.add_argument(f"--{task}", type=Path, metavar="PATH", help="default: download it")
    parser.add_argument("--only", default="", metavar="TEXT", help="runs whose folder has this")
    parser.add_argument("--workers", type=int, default=2, help="with 0, only write the tables")
    parser.add_argument("--out", type=Path, default=ROOT / "runs/results", help="the runs' folder")
    options = parser.parse_args()

    data = {task: path for task in plan.TABLE_TASKS if (path := getattr(options, task))}
    for path in data.values():
        if not path.exists():
            parser.error(f"{path} does not exist")
    jobs = [job for job in plan.jobs() if options.only in job.folder]
    if not jobs:
        parser.error(f"no run's folder has {options.only!r}; one is {plan.jobs()[0].folder}")
    study = Study(options.out.resolve(), data)
    study.run_all(jobs, options.workers)

    if unfinished := [job.folder for job in jobs if not study.is_done(job)]:
        print(f"{len(unfinished)} of {len(jobs)} runs are unfinished", file=sys.stderr)
        if options.workers:
            sys.exit(1)
    for page in ("docs/results.md", "README.md"):
        write_tables(study, ROOT / page)
    draw_figure(study, ROOT / "docs/exploration.png")


if __name__ == "__main__":
    main()
