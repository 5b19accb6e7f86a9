"""Examine the prompts that have no finding yet: here, in several processes, or on Dask."""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from rewardlearn import registry
from rewardlearn.audit.examiner import Examiner
from rewardlearn.audit.settings import BUILT_IN_SIGNALS, Settings
from rewardlearn.audit.spool import Spool
from rewardlearn.audit.store import Row, Store
from rewardlearn.errors import InputError, RewardLearnError
from rewardlearn.processes import exit_with_parent, signals_held
from rewardlearn.progress import progress_bar

SIGNALS_VERSION = 1
"""Raise this when a built-in signal changes, so that no audit takes over outdated findings."""
SAMPLES_IN_A_BATCH = 1000
EXECUTED_SAMPLES_IN_A_BATCH = 100

log = logging.getLogger(__name__)
_this_thread = threading.local()


@dataclass(frozen=True)
class _Prompt:
    digest: str
    key: str
    pickled_samples: list[bytes]


@dataclass(frozen=True)
class Crew:
    """Who does the work.

    Attributes:
        workers: The number of processes on this machine; by default, one for each core.
        scheduler: The address of a Dask scheduler, whose workers are used instead.
        sandbox: Whether Python samples run under bubblewrap.
    """

    workers: int | None = None
    scheduler: str | None = None
    sandbox: bool = True


def finding_digests(spool: Spool, settings: Settings) -> list[str]:
    """Give the digest under which each prompt's finding is stored.

    It covers the source of the user's own signals, so that an edit to one takes effect.
    """
    own = (registry.load("signal", n) for n in settings.signals if n not in BUILT_IN_SIGNALS)
    files = (getattr(sys.modules[each.__module__], "__file__", None) for each in own)
    sources = [zlib.crc32(Path(file).read_bytes()) for file in files if file]
    return list(spool.digests(f"{SIGNALS_VERSION} {settings.execute} {settings.signals} {sources}"))


def examine_missing(
    spool: Spool, digests: Sequence[str], store: Store, settings: Settings, crew: Crew
) -> None:
    """Add a finding to ``store`` for each prompt that has none."""
    missing = [prompt for prompt, digest in enumerate(digests) if digest not in store]
    if len(missing) < len(digests):
        done = f"{len(digests) - len(missing):,} of {len(digests):,}"
        log.info("Taking the signals of %s prompts from the earlier audit", done)
    size = EXECUTED_SAMPLES_IN_A_BATCH if settings.execute else SAMPLES_IN_A_BATCH
    batches = _batches(spool, digests, missing, size)
    first = list(islice(batches, 2))
    with progress_bar("audit", len(digests), initial=len(digests) - len(missing)) as bar:
        if not crew.scheduler and (len(first) < 2 or crew.workers == 1):
            examiner = Examiner(settings, crew.sandbox)
            finished = (_examine(examiner, batch) for batch in chain(first, batches))
        else:
            finished = _on_workers(chain(first, batches), settings, crew)
        with closing(finished):
            for rows in finished:
                store.add(rows)
                bar.update(len(rows))


def _batches(
    spool: Spool, digests: Sequence[str], prompts: Iterable[int], size: int
) -> Iterator[list[_Prompt]]:
    batch, count = [], 0
    for prompt in prompts:
        samples = list(map(spool.pickled, spool.samples_of(prompt).tolist()))
        batch.append(_Prompt(digests[prompt], spool.prompt_keys[prompt], samples))
        if (count := count + len(samples)) >= size:
            yield batch
            batch, count = [], 0
    if batch:
        yield batch


def _examine(examiner: Examiner, batch: Sequence[_Prompt]) -> list[Row]:
    return [
        Row.of(each.digest, each.key, examiner(list(map(pickle.loads, each.pickled_samples))))
        for each in batch
    ]


def _examine_on_worker(settings: Settings, sandbox: bool, batch: Sequence[_Prompt]) -> list[Row]:
    """Keep one examiner for each thread, since starting a sandbox takes a while."""
    if getattr(_this_thread, "choices", None) != (settings, sandbox):
        _this_thread.examiner, _this_thread.choices = (
            Examiner(settings, sandbox),
            (settings, sandbox),
        )
    return _examine(_this_thread.examiner, batch)


def _on_workers(
    batches: Iterator[list[_Prompt]], settings: Settings, crew: Crew
) -> Generator[list[Row], None, None]:
    """Keep every worker busy, while only a few batches are in memory."""
    running: set[Future[list[Row]]] = set()
    with _dask(crew.scheduler) if crew.scheduler else _processes(crew.workers) as (pool, size):
        while True:
            for batch in islice(batches, 2 * size + 1 - len(running)):
                running.add(pool.submit(_examine_on_worker, settings, crew.sandbox, batch))
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)


@contextmanager
def _processes(workers: int | None) -> Iterator[tuple[Executor, int]]:
    is_linux = sys.platform == "linux"
    size = workers or (len(os.sched_getaffinity(0)) if is_linux else os.cpu_count() or 1)
    context = multiprocessing.get_context("fork" if is_linux else "spawn")
    pool = ProcessPoolExecutor(size, context, _prepare_worker)
    try:
        with signals_held():
            pool.submit(int)  # the first job forks all the workers
        yield pool, size
    except BrokenExecutor as error:
        raise RewardLearnError(
            "a worker died, perhaps because memory ran out. The finished prompts are saved, so "
            "the same command continues; fewer --workers need less memory."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    exit_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the parent stops the workers


@contextmanager
def _dask(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask. In the clone of rewardlearn, run: pip install ".[dask]"'
        ) from error
    try:
        client = Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 16)
