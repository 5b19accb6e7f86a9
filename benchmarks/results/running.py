"""Carry out the plan: any number of workers go down one list, and take the runs that are free."""

import io
import multiprocessing
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock, Timeout

import rewardlearn
from benchmarks.results.plan import Job, Vote
from rewardlearn.cli.main import main
from rewardlearn.files.atomic import write_atomically


@dataclass(frozen=True)
class Study:
    """The folder of all runs, and each task's ``data_path`` unless it is to be downloaded."""

    root: Path
    data: Mapping[str, Path]

    def path(self, job: Job | Vote) -> Path:
        """Give a run's folder."""
        return self.root / job.folder

    def results(self, job: Job | Vote) -> Path:
        """Give the file that a run writes last."""
        return self.path(job) / "results.json"

    def is_done(self, job: Job | Vote) -> bool:
        """Say whether a run has finished."""
        return self.results(job).exists()

    def run_all(self, jobs: Sequence[Job | Vote], workers: int) -> None:
        """Finish ``jobs``, in ``workers`` processes of one thread each."""
        spawn = multiprocessing.get_context("spawn")
        processes = [spawn.Process(target=self._work, args=(jobs,)) for _ in range(workers)]
        for process in processes:
            process.start()
        for process in processes:
            while process.is_alive():
                with suppress(KeyboardInterrupt):  # the workers have it too, and are saving
                    process.join()

    def _work(self, jobs: Sequence[Job | Vote]) -> None:
        rewardlearn.exit_with_parent()
        torch.set_num_threads(1)
        with rewardlearn.sharing_tasks(), suppress(KeyboardInterrupt):
            for job in jobs:
                with suppress(Timeout):
                    self._finish(job, timeout=0)

    def _finish(self, job: Job | Vote, timeout: float) -> None:
        log = Path(f"{self.path(job)}.log")
        log.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.path(job)}.lock", timeout):
            if self.is_done(job):
                return
            for needed in job.voters if isinstance(job, Vote) else dict(job.sources).values():
                self._finish(needed, timeout=-1)
            print(f"Running {job.folder}", file=sys.stderr)
            if isinstance(job, Vote):
                folders = [str(self.path(voter)) for voter in job.voters]
                write_atomically(self.results(job), _command(["evaluate", *folders, "--json"], log))
            else:
                _command(["train", *self._overrides(job)], log)

    def _overrides(self, job: Job) -> list[str]:
        paths = {key: self.path(source) for key, source in job.sources}
        paths |= {"data_path": self.data[job.task]} if job.task in self.data else {}
        paths |= {"run_dir": self.path(job)}
        given = [f"task={job.task}", f"seed={job.seed}", *job.overrides.split()]
        return given + [f"{key}={path}" for key, path in paths.items()]


def _command(arguments: Sequence[str], log: Path) -> str:
    """Run the command line in this process, and give its output. A failure ends the worker."""
    with log.open("a", buffering=1, encoding="utf-8") as file, io.StringIO() as output:
        try:
            with redirect_stderr(file), redirect_stdout(output):
                main(arguments)
        except SystemExit:
            print(*log.read_text("utf-8").splitlines()[-1:], f"(see {log})", file=sys.stderr)
            raise
        return output.getvalue()
