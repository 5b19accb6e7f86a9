"""Start a node's ranks, pass signals on to them, and end them all when one fails.

We cannot use Lightning's launcher. It runs ``sys.argv`` again, which would repeat a whole sweep,
and it starts the ranks only after the data has been prepared, which they could have shared.
"""

import logging
import math
import multiprocessing
import pickle
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

import torch

from rewardlearn.errors import InputError, RewardLearnError, TrainingError
from rewardlearn.launch import interruptions
from rewardlearn.launch.cluster import RankInfo
from rewardlearn.processes import exit_with_parent

T = TypeVar("T")

GRACE_SECONDS = 5
"""How long the other ranks have to clean up once one has failed."""


@dataclass(frozen=True)
class _Outcome:
    """How a rank ended: with a ``result``, or with an ``error`` at a certain ``moment``."""

    result: Any = None
    error: BaseException | None = None
    moment: float = -math.inf


def supervise(work: Callable[[RankInfo], T], rank_info: RankInfo) -> T:
    """Call ``work`` in a new process for each of the node's devices, and return one's result."""
    try:
        pickled = pickle.dumps(work)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"with several devices, each part must be defined at the top level of a module: {error}"
        ) from error
    context, level = multiprocessing.get_context("spawn"), logging.getLogger("rewardlearn").level
    threads = max(1, torch.get_num_threads() // rank_info.trainer.devices)
    ranks: dict[Connection, BaseProcess] = {}
    with tempfile.TemporaryDirectory() as scratch, interruptions.deferred():
        meeting_point = rank_info.meeting_point or Path(scratch, "ranks").as_uri()
        try:
            for device in range(rank_info.trainer.devices):
                ours, theirs = context.Pipe(duplex=False)
                own = replace(rank_info, device=device, meeting_point=meeting_point)
                process = context.Process(
                    target=_rank,
                    args=(pickled, own, theirs, threads, level),
                    name=f"rank {rank_info.node * rank_info.trainer.devices + device}",
                )
                with _sigint_blocked():
                    process.start()
                ranks[ours] = process
                theirs.close()
            result: T = _watch(ranks)
        finally:
            _end(list(ranks.values()))
    return result


@contextmanager
def _sigint_blocked() -> Iterator[None]:
    """Keep Ctrl-C from the children that start in this block, because the parent stops them.

    The signal is blocked and not ignored, so the parent still gets one that comes meanwhile.
    """
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it would unblock the signal
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _watch(ranks: dict[Connection, BaseProcess]) -> Any:
    running, told, outcomes = list(ranks), False, list[_Outcome]()
    while running:
        if interruptions.is_requested() and not told:
            told = True
            for process in ranks.values():
                process.terminate()
        ready = wait(running, timeout=0.1)
        outcomes += [_outcome(pipe, ranks[pipe]) for pipe in running if pipe in ready]
        running = [pipe for pipe in running if pipe not in ready]
        # The earliest failure is the cause; later ones have only lost contact.
        for outcome in sorted(outcomes, key=lambda each: each.moment):
            if outcome.error:
                raise outcome.error
    for process in ranks.values():
        process.join(GRACE_SECONDS)
    return outcomes[0].result


def _outcome(pipe: Connection, process: BaseProcess) -> _Outcome:
    try:
        outcome: _Outcome = pipe.recv()
    except EOFError:
        process.join()
        hint = "; memory may have run out" if process.exitcode == -9 else ""
        outcome = _Outcome(
            error=TrainingError(f"{process.name} died with exit code {process.exitcode}{hint}")
        )
    return outcome


def _end(processes: list[BaseProcess]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()


def _rank(pickled: bytes, rank_info: RankInfo, pipe: Connection, threads: int, level: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    torch.set_num_threads(threads)
    logger = logging.getLogger("rewardlearn")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    logger.setLevel(level)
    failure: BaseException
    try:
        with interruptions.stopping_on_signals():
            result = pickle.loads(pickled)(rank_info)
    except SystemExit:
        failure = interruptions.Interrupted()
    except RewardLearnError as error:
        failure = error
    except Exception:
        name = multiprocessing.current_process().name
        failure = TrainingError(f"{name} failed:\n{traceback.format_exc().rstrip()}")
    else:
        pipe.send(_Outcome(result))
        return
    pipe.send(_Outcome(error=failure, moment=time.monotonic()))
