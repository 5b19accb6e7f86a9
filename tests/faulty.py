"""Parts that misbehave on cue. They lie in a module of their own, for other processes to import."""

import os
import signal
import time
from pathlib import Path

import torch

from tests.toy import Shape, SumTask, TablePolicy

TOY = ("task=tests.toy:SumTask", "evaluation.every=3", "steps=8", "stages.contrastive.steps=3")


def rank():
    return torch.distributed.get_rank() if torch.distributed.is_initialized() else 0


class Signalling(TablePolicy):
    """In its fifth training pass on ``on_rank``, raises the signal that the file ``cue`` names."""

    def __init__(self, on_rank: int = 0):
        super().__init__()
        self.on_rank, self.passes = on_rank, 0

    def logits(self, contexts):
        self.passes += self.training and torch.is_grad_enabled()
        if self.passes == 5 and rank() == self.on_rank and Path("cue").exists():
            name = Path("cue").read_text()
            Path("cue").unlink()
            signal.raise_signal(signal.Signals[name])
        return super().logits(contexts)


class BrokenOnSecondRank(Shape):
    def __call__(self, context, trajectories):
        if rank() == 1:
            raise KeyError("a plugin's own mistake")
        return super().__call__(context, trajectories)


class CountedSearch(SumTask):
    """Notes each search in the file ``searches``."""

    def search(self, contexts):
        with Path("searches").open("a") as file:
            file.write(f"{contexts[0].id}\n")
        return [[(1, context.total - 1)] for context in contexts]


def wait_for_signal(place, then=signal.SIGTERM):
    """Once the first rank is waiting, have the second signal the supervisor, or kill itself."""
    try:
        Path(f"ready-{place.device}").touch()
        if place.device == 1:
            while not Path("ready-0").exists():
                time.sleep(0.01)
            os.kill(os.getpid() if then == signal.SIGKILL else os.getppid(), then)
        time.sleep(100)
    finally:
        Path(f"told-{place.device}").touch()


def die_on_second_rank(place):
    wait_for_signal(place, signal.SIGKILL)
