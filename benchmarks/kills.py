"""Kill a run again and again, and check that it ends like one that was left alone.

    python benchmarks/kills.py [--kills 20] [OVERRIDES]

Every other SIGKILL comes while a checkpoint is half written; the rest come at a random moment.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

DEFAULT = ("method=mapox", "weighting=posterior", "contrastive=true", "meta.enabled=true")
DEFAULT += ("stages.cover.steps=200", "steps=400", "batch_size=32", "evaluation.every=10")


def start(overrides: list[str], folder: Path) -> subprocess.Popen[bytes]:
    """Start or continue the run in ``folder``."""
    command = [sys.executable, "-m", "rewardlearn", "train", *overrides, f"run_dir={folder}"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def kill_once(overrides: list[str], folder: Path, rng: random.Random, in_write: bool) -> str:
    """Let the run write a few checkpoints, kill it, and say where it was."""
    checkpoints = folder / "checkpoints"
    stale, seen, writes = set(checkpoints.glob(".*.partial")), set(), rng.randint(1, 4)
    with start(overrides, folder) as process:
        while len(seen) < writes:
            seen |= set(checkpoints.glob(".*.partial")) - stale
            if process.poll() is not None:
                raise SystemExit(f"the run ended with code {process.returncode} before this kill")
            time.sleep(0.0005)
        if not in_write:
            time.sleep(rng.uniform(0, 0.5))
        process.kill()
    cut = [path.name.split(".")[1] for path in checkpoints.glob(".*.partial")]
    where = "before the first checkpoint"
    if (checkpoints / "last.ckpt").exists():
        progress = torch.load(checkpoints / "last.ckpt", weights_only=True)["progress"]
        where = f"after step {progress['step']} of stage {progress['stage']}"
    return where + "".join(f", while writing {name}.ckpt" for name in cut)


def outcome(folder: Path) -> tuple[Any, Any]:
    """Read the weights of both checkpoints, and all figures but the time."""
    models = [torch.load(p, weights_only=True)["model"] for p in sorted(folder.glob("*/*.ckpt"))]
    results = json.loads((folder / "results.json").read_text()) | {"seconds": 0}
    weights = [[model["policy"], model["reward"]] for model in models]
    return weights, (results, (folder / "metrics.csv").read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", default=list(DEFAULT))
    parser.add_argument("--kills", type=int, default=20)
    options, rng = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        broken, unbroken = Path(scratch, "broken"), Path(scratch, "unbroken")
        for number in range(1, options.kills + 1):
            print(number, kill_once(options.overrides, broken, rng, number % 2 == 0), flush=True)
        for folder in (broken, unbroken):
            assert start(options.overrides, folder).wait() == 0
        (weights, figures), (expected_weights, expected_figures) = map(outcome, (broken, unbroken))
        torch.testing.assert_close(weights, expected_weights, rtol=0, atol=0)
        assert figures == expected_figures
        print("The weights, results.json and metrics.csv equal the unbroken run's.")
