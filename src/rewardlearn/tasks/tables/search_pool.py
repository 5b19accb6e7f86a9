"""Search many questions in parallel, and cache what was found."""

import hashlib
import multiprocessing
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from rewardlearn.errors import TrainingError
from rewardlearn.files.cache import cached
from rewardlearn.processes import exit_with_parent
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
        return list(track(chain.from_iterable(_chunks(job)), "search", len(questions)))

    return [
        [tuple([question.space.candidates[i].expression for i in path]) for path in paths]
        for question, paths in zip(questions, cached(f"search/{job.key()}", compute), strict=True)
    ]


def _chunks(job: _Job) -> Iterator[list[Paths]]:
    starts = range(0, len(job.questions), CHUNK)
    workers = min(_cores(), len(starts), MAX_WORKERS)
    if workers < 2:
        yield from map(job.search, starts)
        return
    # Forked workers share the tables instead of being sent them, and need no __main__ guard.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _adopt, (job,))
    try:
        yield from pool.map(_search_adopted, starts)
    except BrokenProcessPool as error:
        raise TrainingError("a search worker was killed; memory may have run out") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _cores() -> int:
    """Count the usable cores, or give 1 where forking is unsafe or impossible."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


_adopted: list[_Job] = []


def _adopt(job: _Job) -> None:
    exit_with_parent()
    _adopted.append(job)


def _search_adopted(start: int) -> list[Paths]:
    return _adopted[0].search(start)
