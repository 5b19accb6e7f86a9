"""Start child processes without losing a signal, and keep them from outliving their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2")  # SLURM warns by the last two
    if hasattr(signal, name)
]


def exit_with_parent() -> None:
    """Make this `multiprocessing` child exit as soon as its parent does, even if that is killed.

    An orphan would keep its memory and the run folder's lock. In the main process, this does
    nothing.

    Example:
        >>> from concurrent.futures import ProcessPoolExecutor
        >>> pool = ProcessPoolExecutor(max_workers=2, initializer=exit_with_parent)
        >>> pool.shutdown()
    """
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def signals_held() -> Iterator[None]:
    """Hold back the handlers of `STOP_SIGNALS` until the block ends. Wrap any fork in this.

    Python discards an exception that a handler raises during a fork's hooks. One that is raised
    just after the fork leaves a child that nobody knows of, and so nobody stops.
    """
    owner, held = os.getpid(), list[int]()

    def hold(number: int, frame: object) -> None:
        if os.getpid() == owner:
            held.append(number)
        else:
            act_as_child(number)

    is_main = threading.current_thread() is threading.main_thread()  # no other runs handlers
    handlers = {n: signal.getsignal(n) for n in STOP_SIGNALS if is_main}
    handlers = {number: handler for number, handler in handlers.items() if callable(handler)}
    try:
        for number in handlers:
            signal.signal(number, hold)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        _deliver(held)


def _deliver(numbers: list[int]) -> None:
    """Raise each signal, even if the handler of an earlier one raises an exception."""
    if numbers:
        try:
            signal.raise_signal(numbers[0])
        finally:
            _deliver(numbers[1:])


def act_as_child(number: int) -> None:
    """Handle a signal in a forked child, which has inherited its parent's handler.

    A terminal or a scheduler signals every process of a job, and the parent decides when its
    children stop. It does so by SIGTERM, so that signal alone ends the child.
    """
    if number == signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
