"""Time one task from its raw files to its result, with a cold cache, and its search on the way.

OMP_NUM_THREADS=1 python benchmarks/tasks.py TASK [DATA_PATH] [--run-dir FOLDER]
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rewardlearn
from rewardlearn import registry

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("data_path", nargs="?")
    parser.add_argument("--run-dir", help="keep the run here")
    options = parser.parse_args()
    task, searches = registry.load("task", options.task), []
    search = task.search

    def timed(self: Any, contexts: Sequence[rewardlearn.Context]) -> Any:
        """Search, and note when, for how long and for how many contexts."""
        begun = time.perf_counter()
        found = search(self, contexts)
        searches.append((begun, time.perf_counter() - begun, len(contexts)))
        return found

    task.search = timed
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["REWARDLEARN_CACHE"] = scratch
        started, folder = time.perf_counter(), options.run_dir or Path(scratch, "run")
        run = rewardlearn.train(task=options.task, data_path=options.data_path, run_dir=folder)
        total, results = time.perf_counter() - started, run.results
    begun, seconds, counts = zip(*searches, strict=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"{options.task}: read in {begun[0] - started:.0f} s; searched {sum(counts):,} contexts in "
        f"{sum(seconds):.0f} s ({sum(counts) / sum(seconds):,.0f} a second); {total:.0f} s in all, "
        f"{peak:.1f} GB; val {results['val']}, test {results['test']}"
    )
