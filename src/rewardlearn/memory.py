"""Keep the garbage collector from walking a data set's millions of objects again and again."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

COLLECT_EVERY_SECONDS = 20.0
"""A full collection takes longer than a small run, so not every run can begin with one."""

_collected_at = time.monotonic()


@contextmanager
def making_long_lived_objects() -> Iterator[None]:
    """Pause the garbage collector while the block loads data.

    Afterwards the collector skips every object that exists, until ``gc.unfreeze`` is called.
    """
    _free_earlier_runs()
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def _free_earlier_runs() -> None:
    """Free finished runs, which a Trainer's reference cycles keep alive, before freezing."""
    global _collected_at
    if time.monotonic() - _collected_at >= COLLECT_EVERY_SECONDS:
        gc.collect()
        _collected_at = time.monotonic()
