"""Keep the garbage collector from walking a data set's millions of objects again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def making_long_lived_objects() -> Iterator[None]:
    """Pause the collector for a block, then exempt all that exists until ``gc.unfreeze``."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
