"""Keep a child process from outliving a parent that was killed."""

import multiprocessing
import os
import threading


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
