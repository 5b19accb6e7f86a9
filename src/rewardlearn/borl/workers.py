"""Run trials here, in forked processes or on other ranks. A failure is an outcome too."""

import multiprocessing
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Self

import torch

from rewardlearn.core.ranks import Ranks
from rewardlearn.launch.interruptions import Interrupted
from rewardlearn.processes import exit_with_parent


@dataclass(frozen=True)
class Outcome:
    """How trial ``number`` ended: with a ``value`` or an ``error``, after ``seconds``."""

    number: int
    value: float | None
    error: str | None
    seconds: float


def _attempt(number: int, work: Callable[[], float]) -> Outcome:
    started = time.monotonic()
    try:
        return Outcome(number, work(), None, time.monotonic() - started)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"[:500]
        return Outcome(number, None, cause, time.monotonic() - started)


def _in_child(number: int, work: Callable[[], float], pipe: Connection) -> None:
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
    exit_with_parent()
    with suppress(Interrupted):  # the parent has had the signal too
        pipe.send(_attempt(number, work))


class Workers:
    """Starts trials, and hands each outcome to ``on_end``. A fork shares the prepared data."""

    def __init__(self, forked: bool, on_end: Callable[[Outcome], None]) -> None:
        self._forked, self._on_end = forked, on_end
        self._running: dict[Connection, tuple[int, BaseProcess]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for pipe, (_, process) in self._running.items():
            process.kill()
            process.join()
            pipe.close()

    def start(self, number: int, work: Callable[[], float]) -> None:
        """Begin a trial; without forks, finish it too."""
        if not self._forked:
            self._on_end(_attempt(number, work))
            return
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_in_child, args=(number, work, theirs))
        process.start()
        theirs.close()
        self._running[ours] = number, process

    def finish_up_to(self, last: int) -> None:
        """Wait for the trials numbered up to ``last``, taking any outcome as it comes."""
        while self._running:
            is_due = any(number <= last for number, _ in self._running.values())
            ready = wait(list(self._running), timeout=None if is_due else 0)
            if not ready:
                return
            for pipe in [pipe for pipe in self._running if pipe in ready]:
                self._collect(pipe)

    def _collect(self, pipe: Connection) -> None:
        number, process = self._running.pop(pipe)
        with pipe:
            try:
                outcome = pipe.recv()
            except EOFError:
                outcome = None
        process.join()
        died = f"the worker died with exit code {process.exitcode}; memory may have run out"
        self._on_end(outcome or Outcome(number, None, died, 0.0))


class RankWorkers(Workers):
    """Collects trials into a round, which the ranks share. Every rank learns every outcome."""

    def __init__(self, forked: bool, on_end: Callable[[Outcome], None], ranks: Ranks) -> None:
        super().__init__(forked, on_end)
        self._ranks, self._round = ranks, dict[int, Callable[[], float]]()

    def start(self, number: int, work: Callable[[], float]) -> None:
        self._round[number] = work

    def finish_up_to(self, last: int) -> None:
        if not self._round or min(self._round) > last:
            return
        outcomes: list[Outcome] = []
        with Workers(self._forked, outcomes.append) as workers:
            for number, work in self._ranks.shard(list(self._round.items())):
                workers.start(number, work)
            workers.finish_up_to(max(self._round))
        self._round.clear()
        for outcome in sorted(self._ranks.gather(outcomes), key=lambda each: each.number):
            self._on_end(outcome)
