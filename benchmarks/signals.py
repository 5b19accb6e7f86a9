"""Stop BoRL searches by signals, and check that each then ends like one that was left alone.

    python benchmarks/signals.py [--signals 40] [--seed 0]

Each search gets one signal, and is then continued to its end. Every other signal comes at a random
moment, and the rest during a random one of the search's forks. A signal goes either to the main
process, as from `kill`, or to its whole group, as from a terminal or a scheduler.

Every attempt is forked from this process, which has imported everything already. It needs Linux.
"""

import argparse
import itertools
import json
import logging
import multiprocessing
import os
import random
import signal
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import torch

import rewardlearn

SEARCH = {"trials": 5, "initial": 4, "workers": 2, "finalists": 2, "seeds": 1, "metric": "prob"}
SETTINGS: dict[str, Any] = {
    "task": {"name": "maze", "train": 12, "val": 6, "test": 6},
    "method": "borl",
    "steps": 2,
    "contrastive": False,
    "stages": {"search": SEARCH | {"steps": 5}},
}
FORKS = 7  # five trials and two reruns
SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2)
PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Plan:
    """Which signal to send, to whom, and either after how many ``seconds`` or at which ``fork``."""

    number: signal.Signals
    to_group: bool
    seconds: float | None = None
    fork: int | None = None

    def send(self, pid: int) -> None:
        (os.killpg if self.to_group else os.kill)(pid, self.number)

    def __str__(self) -> str:
        moment = f"at fork {self.fork}" if self.fork else f"after {self.seconds:.2f} s"
        return f"{self.number.name} to the {'group' if self.to_group else 'process'} {moment}"


def search(folder: Path, plan: Plan | None) -> None:
    """Run or continue the search, in a session of its own so that its processes can be found."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    if plan and plan.fork:
        forks = itertools.count(1)
        os.register_at_fork(
            after_in_parent=lambda: next(forks) == plan.fork and plan.send(os.getpid())
        )
    try:
        rewardlearn.train(**SETTINGS, run_dir=folder)
    except KeyboardInterrupt:
        raise SystemExit(130) from None  # as the command line does


def attempt(folder: Path, plan: Plan | None = None) -> tuple[int | None, int]:
    """Run `search` in a new process. Return its exit code, and how many processes outlived it."""
    process = multiprocessing.get_context("fork").Process(target=search, args=(folder, plan))
    process.start()
    assert process.pid
    if plan and plan.seconds is not None:
        while not (folder / "config.yaml").exists() and process.is_alive():
            time.sleep(0.005)
        time.sleep(plan.seconds)
        with suppress(ProcessLookupError):
            plan.send(process.pid)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.is_alive() and time.monotonic() < deadline:  # `join` would wait for orphans too
        time.sleep(0.01)
    code, left = process.exitcode, still_running(session=process.pid)
    for each in left:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    return code, len(left)


def still_running(session: int) -> list[psutil.Process]:
    """List the live processes of a session."""
    found = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def outcome(folder: Path) -> Any:
    """Read the trials, the results and the best weights, leaving out times."""
    paths = [*sorted(folder.glob("trials/*.json")), folder / "results.json"]
    records = [json.loads(path.read_text()) | {"seconds": 0, "overrides": []} for path in paths]
    model = torch.load(folder / "checkpoints/best.ckpt", weights_only=True)["model"]
    return records, [
        each.tolist() for part in ("policy", "reward") for each in model[part].values()
    ]


def main(count: int, seed: int, scratch: Path) -> bool:
    """Send ``count`` signals, print what came of each, and say whether all went well."""
    rewardlearn.train(**SETTINGS, run_dir=scratch / "unbroken")
    expected, rng = outcome(scratch / "unbroken"), random.Random(seed)
    started = time.monotonic()
    assert attempt(scratch / "timed") == (0, 0)
    duration, stopped, same, left_behind = time.monotonic() - started, 0, 0, 0
    for index in range(count):
        for retry in itertools.count():
            when: Any = {"fork": rng.randint(1, FORKS)}
            when = when if index % 2 else {"seconds": rng.uniform(0, duration)}
            plan = Plan(rng.choice(SIGNALS), rng.random() < 0.5, **when)
            folder = scratch / f"{index}-{retry}"
            code, left = attempt(folder, plan)
            if plan.fork or not (folder / "results.json").exists():
                break  # otherwise the search ended before its signal, so draw another moment
        trials = len(list(folder.glob("trials/*.json")))
        last_code, left_later = attempt(folder)
        is_same = last_code == 0 and outcome(folder) == expected
        stopped += code == 128 + plan.number
        same, left_behind = same + is_same, left_behind + left + left_later
        verdict = "the same" if is_same else "DIFFERENT"
        print(f"{plan}: exit {code} after {trials} trials, {left} left, ends {verdict}", flush=True)
    print(
        f"Of {count} searches, {stopped} stopped with the signal's exit code, and {same} then "
        f"ended as the unbroken one. {left_behind} processes were left behind."
    )
    return stopped == same == count and not left_behind


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        raise SystemExit(not main(options.signals, options.seed, Path(folder)))
