"""Turn Ctrl-C and a scheduler's signals into an orderly stop, at a moment when saving is safe."""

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


def _handle(number: int, frame: object) -> None:
    is_first, insists = not _state.received, number == signal.SIGINT and number in _state.received
    _state.received.append(number)
    if insists or (is_first and not _state.is_deferred):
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
    """Only note a signal, for the block to act on. A second Ctrl-C still stops at once."""
    _state.is_deferred = True
    try:
        yield
    finally:
        _state.is_deferred = False
    if is_requested():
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
        if not is_requested():  # else it is only that another rank has stopped first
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
