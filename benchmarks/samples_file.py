"""Time the loading of a file of samples, up to a million, each size in a new process."""

import json
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rewardlearn.tasks.samples.task import SamplesTask

WORDS = [f"w{i}" for i in range(5000)]


def write(path: Path, count: int) -> None:
    """Write four samples for each prompt, of which about half pass."""
    rng = random.Random(0)
    with path.open("w") as file:
        for number in range(count):
            if not number % 4:
                prompt = " ".join(rng.choices(WORDS, k=30))
            row = {"prompt": prompt, "completion": " ".join(rng.choices(WORDS, k=50))}
            row |= {"success": rng.random() < 0.5, "features": {"judge": rng.random()}}
            file.write(json.dumps(row | {"id": number}) + "\n")


def load(path: Path) -> tuple[float, float]:
    """Give the seconds and the megabytes that reading, checking and splitting take."""
    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    SamplesTask(path).contexts("train")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - started, (peak - before) / 1000


if __name__ == "__main__":
    print("| Samples | MB on disk | CPU seconds | MB of memory |\n|---|---|---|---|")
    for count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as pool:
            write(path := Path(scratch, "samples.jsonl"), count)
            seconds, megabytes = pool.submit(load, path).result()
            size = path.stat().st_size / 1e6
        print(f"| {count:,} | {size:.0f} | {seconds:.1f} | {megabytes:.0f} |")
