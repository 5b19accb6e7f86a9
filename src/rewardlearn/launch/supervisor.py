"""Start a node's ranks, pass signals on to them, and end them all when one fails.

Lightning's launcher runs ``sys.argv`` again, which repeats a whole sweep, and starts only once the
data has been prepared. These ranks are given one run, and share all of its work.
"""

import logging
import math
import multiprocessing
import pickle
import signal
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

import torch

from rewardlearn.errors import InputError, RewardLearnError, TrainingError
from rewardlearn.launch import interruptions
from rewardlearn.launch.cluster import Place
from rewardlearn.processes import exit_with_parent

T = TypeVar("T")

GRACE_SECONDS = 5
"""How long the other ranks have to clean up once one has failed."""


@dataclass(frozen=True)
class _Ending:
    """What a rank returned, or the ``error`` that it met and when."""

    result: Any = None
    error: BaseException | None = None
    moment: float = -math.inf


def supervise(work: Callable[[Place], T], place: Place) -> T:
    """Call ``work`` in a new process for each of the node's devices, and return one's result."""
    try:
        pickled = pickle.dumps(work)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"with several devices, each part must be defined at the top level of a module: {error}"
        ) from error
    context, level = multiprocessing.get_context("spawn"), logging.getLogger("rewardlearn").level
    threads = max(1, torch.get_num_threads() // place.trainer.devices)
    ranks: dict[Connection, BaseProcess] = {}
    with tempfile.TemporaryDirectory() as scratch, interruptions.deferred():
        meeting_point = place.meeting_point or Path(scratch, "ranks").as_uri()
        try:
            for device in range(place.trainer.devices):
                ours, theirs = context.Pipe(duplex=False)
                own = replace(place, device=device, meeting_point=meeting_point)
                process = context.Process(
                    target=_rank,
                    args=(pickled, own, theirs, threads, level),
                    name=f"rank {place.node * place.trainer.devices + device}",
                )
                with _deaf_to_ctrl_c():
                    process.start()
                ranks[ours] = process
                theirs.close()
            result: T = _watch(ranks)
        finally:
            _end(list(ranks.values()))
    return result


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Have a child inherit that: it hears of Ctrl-C from us, and so only once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _watch(ranks: dict[Connection, BaseProcess]) -> Any:
    running, told, endings = list(ranks), False, list[_Ending]()
    while running:
        if interruptions.is_requested() and not told:
            told = True
            for process in ranks.values():
                process.terminate()
        ready = wait(running, timeout=0.1)
        endings += [_ending(pipe, ranks[pipe]) for pipe in running if pipe in ready]
        running = [pipe for pipe in running if pipe not in ready]
        # The earliest failure is the cause; later ones have only lost contact.
        for ending in sorted(endings, key=lambda each: each.moment):
            if ending.error:
                raise ending.error
    for process in ranks.values():
        process.join(GRACE_SECONDS)
    return endings[0].result


def _ending(pipe: Connection, process: BaseProcess) -> _Ending:
    try:
        ending: _Ending = pipe.recv()
    except EOFError:
        process.join()
        hint = "; memory may have run out" if process.exitcode == -9 else ""
        ending = _Ending(
            error=TrainingError(f"{process.name} died with exit code {process.exitcode}{hint}")
        )
    return ending


def _end(processes: list[BaseProcess]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()


def _rank(pickled: bytes, place: Place, pipe: Connection, threads: int, level: int) -> None:
    exit_with_parent()
    torch.set_num_threads(threads)
    logger = logging.getLogger("rewardlearn")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    logger.setLevel(level)
    failure: BaseException
    try:
        with interruptions.stopping_on_signals():
            result = pickle.loads(pickled)(place)
    except SystemExit:
        failure = interruptions.Interrupted()
    except RewardLearnError as error:
        failure = error
    except Exception:
        name = multiprocessing.current_process().name
        failure = TrainingError(f"{name} failed:\n{traceback.format_exc().rstrip()}")
    else:
        pipe.send(_Ending(result))
        return
    pipe.send(_Ending(error=failure, moment=time.monotonic()))
