"""Turn Ctrl-C and a scheduler's signals into an orderly stop, at a moment when saving is safe."""

import _thread
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

from rewardlearn.processes import STOP_SIGNALS, act_as_child


class Interrupted(BaseException):
    """A signal has asked this process, or another rank, to stop."""


class _FromHandler(Interrupted):
    """What the signal handler raises. If it is lost on its way up, the signal is sent again.

    A handler runs in the middle of any code. Python discards its exception in a fork's hooks, in
    ``__del__``, and in the callbacks of weak references and of the garbage collector, and a
    library may swallow it by a bare ``except``. In each case the exception is then freed.
    """

    def __del__(self) -> None:
        if _state.owner == os.getpid():
            # Sent from here, the signal would be handled in this method, and be lost again.
            # `threading` is avoided because the interrupted code may hold one of its locks.
            _thread.start_new_thread(_send_again, (_state.received,))


@dataclass
class _State:
    """What the signal handler knows.

    Attributes:
        owner: The id of the process that is inside `stopping_on_signals`, if any is.
        received: The signals that have come.
        is_deferred: Whether a signal must wait for a safe moment.
        is_repeat: Whether the next signal is one that was sent again, and not a new one.
    """

    owner: int | None = None
    received: list[int] = field(default_factory=list)
    is_deferred: bool = False
    is_repeat: bool = False


_state = _State()


def _send_again(received: list[int]) -> None:
    """Send the first of the ``received`` signals until it is handled, or its run has stopped."""
    if received is _state.received:
        _state.is_repeat = True
    while received is _state.received and _state.is_repeat:
        if sys.platform == "win32":
            _thread.interrupt_main(signal.Signals(received[0]))
        else:  # a real signal also wakes a thread that is waiting
            signal.pthread_kill(threading.main_thread().ident or 0, received[0])
        time.sleep(0.05)  # one that comes just before the thread begins to wait does not wake it


def _handle(number: int, frame: object) -> None:
    if _state.owner not in (None, os.getpid()):
        act_as_child(number)
        return
    is_repeat, _state.is_repeat = _state.is_repeat, False
    is_first = is_repeat or not _state.received
    is_second_ctrl_c = not is_first and number == signal.SIGINT and number in _state.received
    _state.received.append(number)
    if is_second_ctrl_c or (is_first and not _state.is_deferred):
        raise _FromHandler


def listen() -> None:
    """Take over the signals that are not ignored. Lightning's own handler would exit 0, or hang."""
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                signal.signal(number, _handle)


def is_requested() -> bool:
    """Say whether a signal has asked this process to stop."""
    return _state.owner in (None, os.getpid()) and bool(_state.received)


def stop_if_requested() -> None:
    """Raise `Interrupted` if a signal has come."""
    if is_requested():
        raise Interrupted


@contextmanager
def deferred() -> Iterator[None]:
    """Hold back a signal until the block ends. A second Ctrl-C still stops at once.

    The block can ask `is_requested`, and stop earlier at a safe moment.
    """
    was_deferred, _state.is_deferred = _state.is_deferred, True
    try:
        yield
    finally:
        _state.is_deferred = was_deferred
    if not was_deferred:
        stop_if_requested()


def set_deferred(is_deferred: bool) -> None:
    """Inside a `deferred` block, let signals stop the work at once, or hold them back again."""
    _state.is_deferred = is_deferred
    if not is_deferred:
        stop_if_requested()


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Raise `Interrupted` in the block on a signal, and then exit as that signal asks."""
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    report_lost, outer_owner = sys.unraisablehook, _state.owner
    _state.received = received = list[int]()
    _state.is_deferred = False  # a forked child inherits its parent's value

    def report_lost_errors_only(lost: Any) -> None:
        if not isinstance(lost.exc_value, _FromHandler):
            report_lost(lost)

    try:
        _state.owner, sys.unraisablehook = os.getpid(), report_lost_errors_only
        listen()
        yield
        if not received:
            return
    except Interrupted:
        pass
    except Exception:
        if not received:  # after a signal, an error means only that another rank has stopped
            raise
    finally:
        _state.is_deferred = True  # a late signal must not cut this short
        _state.owner, sys.unraisablehook = outer_owner, report_lost
        for number, handler in handlers.items():
            if signal.getsignal(number) is _handle:
                signal.signal(number, handler)
        _state.received, _state.is_deferred, _state.is_repeat = [], False, False
    _exit(received or [signal.SIGTERM])


def _exit(numbers: list[int]) -> NoReturn:
    # Python's own handler raises KeyboardInterrupt, and submitit's requeues the job.
    for number in dict.fromkeys(numbers):
        if callable(handler := signal.getsignal(number)):
            handler(number, None)
    raise SystemExit(128 + numbers[0])
