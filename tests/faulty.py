"""Parts that misbehave on cue. They lie in a module of their own, for other processes to import."""

import os
import signal
from pathlib import Path

import torch

from tests.toy import Shape, SumTask, TablePolicy

TOY = ("task=tests.toy:SumTask", "evaluation.every=3", "steps=8", "stages.contrastive.steps=3")


def rank():
    return torch.distributed.get_rank() if torch.distributed.is_initialized() else 0


class Signalling(TablePolicy):
    """In its fifth training pass on ``on_rank``, obeys the file ``cue`` and removes it.

    The file holds a signal's name, and ``self`` or ``parent``.
    """

    def __init__(self, on_rank: int = 0):
        super().__init__()
        self.on_rank, self.passes = on_rank, 0

    def logits(self, contexts):
        self.passes += self.training and torch.is_grad_enabled()
        if self.passes == 5 and rank() == self.on_rank and Path("cue").exists():
            name, target = Path("cue").read_text().split()
            Path("cue").unlink()
            os.kill(os.getpid() if target == "self" else os.getppid(), signal.Signals[name])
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
