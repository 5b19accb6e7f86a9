"""Keep a child process from outliving a parent that was killed."""

import multiprocessing
import os
import threading


def exit_with_parent() -> None:
    """In a `multiprocessing` child, exit as soon as the parent has, however that came about.

    An orphan would hold on to its memory and to the run folder's lock. In the main process, this
    does nothing.
    """
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
