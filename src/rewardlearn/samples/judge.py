"""Call a user's verifier in a process of its own, which can be ended when it takes too long."""

import inspect
import logging
import multiprocessing
import os
import signal
import sys
import traceback
import weakref
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from rewardlearn import InputError, TrainingError, exit_with_parent, import_object
from rewardlearn.samples.verifiers import BUILT_IN

log = logging.getLogger("rewardlearn.lm")


class Judge:
    """The verifier ``module:function``. To die, or to outlast ``timeout``, is to say no."""

    def __init__(self, name: str, timeout: float) -> None:
        if ":" not in name:
            raise InputError(
                f"the verifier is {', '.join(BUILT_IN)} or module:function, not {name!r}"
            )
        function = import_object(name, "verifier")
        try:
            inspect.signature(function).bind(prompt=None, completion=None, answer=None)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"the verifier {name} must be a function of prompt, completion and answer: {error}"
            ) from error
        self._name, self._timeout, self._lost = name, timeout, 0
        self._worker: _Worker | None = None

    def __call__(self, prompt: Any, completion: str, answer: Any, *, again: bool = True) -> bool:
        # A trial's fork needs a worker of its own.
        if self._worker is None or self._worker.owner != os.getpid():
            self._worker = _Worker(self._name)
        pipe = self._worker.pipe
        try:
            pipe.send({"prompt": prompt, "completion": completion, "answer": answer})
            if not pipe.poll(self._timeout):
                return self._give_up(f"took more than task.timeout={self._timeout:g} seconds")
            verdict = pipe.recv()
        except (EOFError, OSError):
            self._worker.end()
            if again and self._worker.process.exitcode == -signal.SIGTERM:
                self._worker = None  # a scheduler signals every process, and the step is to finish
                return self(prompt, completion, answer, again=False)
            return self._give_up("ended its process")
        if isinstance(verdict, str):
            raise TrainingError(
                f"the verifier {self._name} failed on {completion!r:.200}:\n{verdict}"
            )
        return bool(verdict)

    def _give_up(self, reason: str) -> bool:
        assert self._worker
        self._worker.end()
        self._worker, self._lost = None, self._lost + 1
        if str(self._lost).rstrip("0") == "1":
            log.warning(
                "The verifier %s, which counts as a failure (%d so far)", reason, self._lost
            )
        return False


class _Worker:
    def __init__(self, name: str) -> None:
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.pipe, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(name, theirs), daemon=True)
        process.start()
        theirs.close()
        self.process, self.owner = process, os.getpid()
        self.end = weakref.finalize(self, _end, process, self.owner)
        self.pipe.recv()  # so that starting up is not timed


def _end(process: BaseProcess, owner: int) -> None:
    if owner == os.getpid() and process.pid:
        with suppress(AttributeError, OSError):  # with whatever the verifier has started
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()


def _serve(name: str, pipe: Connection) -> None:
    exit_with_parent()
    multiprocessing.current_process().daemon = False  # or the verifier could start no process
    if sys.platform != "win32":
        os.setsid()
        for number in (signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run saves first, and then ends us
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    verify = import_object(name, "verifier")
    pipe.send(None)
    while True:
        arguments = pipe.recv()
        try:
            verdict = verify(**arguments)
            is_verdict = verdict in (False, True)
            pipe.send(
                bool(verdict) if is_verdict else f"it gave {verdict!r:.100}, not True or False"
            )
        except Exception:
            pipe.send(traceback.format_exc().rstrip())
