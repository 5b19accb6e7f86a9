"""Turn Ctrl-C and a scheduler's signals into an orderly stop, at a moment when saving is safe."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NoReturn

SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2")  # SLURM warns by the last two
    if hasattr(signal, name)
]


class Interrupted(BaseException):
    """A signal has asked this process, or another rank, to stop."""


@dataclass
class _State:
    received: list[int] = field(default_factory=list)
    is_deferred: bool = False


_state = _State()
if hasattr(os, "register_at_fork"):  # a child must not act on the signals that its parent has had
    os.register_at_fork(after_in_child=_state.received.clear)


def _handle(number: int, frame: object) -> None:
    is_first = not _state.received
    is_second_ctrl_c = number == signal.SIGINT and number in _state.received
    _state.received.append(number)
    if is_second_ctrl_c or (is_first and not _state.is_deferred):
        raise Interrupted


def listen() -> None:
    """Take over the signals that are not ignored. Lightning's own handler would exit 0, or hang."""
    if threading.current_thread() is threading.main_thread():
        for number in SIGNALS:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                signal.signal(number, _handle)


def is_requested() -> bool:
    """Say whether a signal has come."""
    return bool(_state.received)


@contextmanager
def deferred() -> Iterator[None]:
    """Hold back a signal until the block ends. A second Ctrl-C still stops at once.

    The block can ask `is_requested`, and stop earlier at a safe moment. Wrap any fork in this,
    because Python discards an exception that is raised in a fork's hooks.
    """
    was_deferred, _state.is_deferred = _state.is_deferred, True
    try:
        yield
    finally:
        _state.is_deferred = was_deferred
    if is_requested() and not was_deferred:
        raise Interrupted


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Raise `Interrupted` in the block on a signal, and then exit as that signal asks."""
    before = {number: signal.getsignal(number) for number in SIGNALS}
    _state.received.clear()
    listen()
    try:
        yield
        return
    except Interrupted:
        pass
    except Exception:
        if not is_requested():  # after a signal, an error means only that another rank has stopped
            raise
    finally:
        for number, handler in before.items():
            if signal.getsignal(number) is _handle:
                signal.signal(number, handler)
    _exit(_state.received or [signal.SIGTERM])


def _exit(numbers: list[int]) -> NoReturn:
    # Python's own handler raises KeyboardInterrupt, and submitit's requeues the job.
    for number in dict.fromkeys(numbers):
        if callable(handler := signal.getsignal(number)):
            handler(number, None)
    raise SystemExit(128 + numbers[0])
