"""Search many questions in parallel, and cache what was found."""

import hashlib
import multiprocessing
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from rewardlearn.errors import TrainingError
from rewardlearn.files.cache import cached
from rewardlearn.processes import exit_with_parent, signals_held
from rewardlearn.progress import track
from rewardlearn.tasks.tables.example import digest
from rewardlearn.tasks.tables.language.expression import Answer, Program
from rewardlearn.tasks.tables.question import Question
from rewardlearn.tasks.tables.search import Enumeration, RandomSearch

CHUNK = 500
MAX_WORKERS = 16

Paths = Sequence[Sequence[int]]


@dataclass(frozen=True)
class _Job:
    questions: Sequence[Question]
    answers: Sequence[Answer]
    method: Enumeration | RandomSearch

    def search(self, start: int) -> list[Paths]:
        chunk = range(start, min(start + CHUNK, len(self.questions)))
        return [self.method(self.questions[i], self.answers[i]) for i in chunk]

    def key(self) -> str:
        """Hash all that the result depends on: the search, the data and the engine's code."""
        settings = [getattr(value, "__qualname__", value) for value in vars(self.method).values()]
        hashed = hashlib.sha256(f"{settings} {digest(self.questions, self.answers)}".encode())
        grammars = dict.fromkeys(question.grammar for question in self.questions)
        sources = [Path(str(sys.modules[grammar.__module__].__file__)) for grammar in grammars]
        for path in [*sorted(Path(__file__).parent.rglob("*.py")), *sources]:
            if path.parent.name not in ("policy", "features"):
                hashed.update(path.read_bytes())
        return hashed.hexdigest()[:32]


def search_all(
    questions: Sequence[Question], answers: Sequence[Answer], method: Enumeration | RandomSearch
) -> list[list[Program]]:
    """Search for each question's answer, or read the outcome from the user's cache."""
    job = _Job(questions, answers, method)

    def compute() -> list[Paths]:
        with _searching(job) as chunks:
            return list(track(chain.from_iterable(chunks), "search", len(questions)))

    return [
        [tuple([question.space.candidates[i].expression for i in path]) for path in paths]
        for question, paths in zip(questions, cached(f"search/{job.key()}", compute), strict=True)
    ]


@contextmanager
def _searching(job: _Job) -> Iterator[Iterator[list[Paths]]]:
    """Yield the results of the chunks in order. Leaving the block ends the workers at once."""
    starts = range(0, len(job.questions), CHUNK)
    workers = min(_cores(), len(starts), MAX_WORKERS)
    if workers < 2:
        yield map(job.search, starts)
        return
    import pebble  # here, because ask should not wait for it

    # Forked workers share the tables instead of being sent them, and need no __main__ guard.
    fork: Any = multiprocessing.get_context("fork")
    pool = pebble.ProcessPool(workers, initializer=_adopt, initargs=[job], context=fork)
    try:
        with signals_held():
            futures = [pool.schedule(_search_adopted, [start]) for start in starts]
        yield (future.result() for future in futures)
    except (pebble.ProcessExpired, BrokenProcessPool) as error:
        raise TrainingError("a search worker was killed; memory may have run out") from error
    finally:
        pool.stop()
        pool.join()


def _cores() -> int:
    """Count the usable cores, or give 1 where forking is unsafe or impossible."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


_adopted: list[_Job] = []


def _adopt(job: _Job) -> None:
    exit_with_parent()
    _adopted.append(job)


def _search_adopted(start: int) -> list[Paths]:
    return _adopted[0].search(start)
