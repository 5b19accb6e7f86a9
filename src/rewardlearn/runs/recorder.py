"""Write a run's checkpoints and its ``metrics.csv``. Only `Run` uses this."""

import shutil
import zlib
from collections.abc import Iterable

from rewardlearn.core.buffers import Buffer
from rewardlearn.files.atomic import atomic_writer
from rewardlearn.storage.buffer_file import BufferWriter
from rewardlearn.storage.checkpoint import Checkpoint
from rewardlearn.storage.folder import RunFolder


class Recorder:
    """Saves one run again and again, and serialises only the buffers that changed in between."""

    def __init__(self) -> None:
        self._serialise = BufferWriter()

    def pack(self, buffers: Iterable[Buffer]) -> bytes:
        """Return the buffers in the form in which a checkpoint holds them."""
        return zlib.compress(self._serialise(buffers), level=1)

    def write(self, checkpoint: Checkpoint, folder: RunFolder, *, as_best: bool) -> None:
        """Write the last checkpoint and the history, and the best checkpoint if this is it."""
        # The order matters. If the run dies between these writes, the best checkpoint is the
        # newer of the two, and the run continues from that.
        if as_best:
            with atomic_writer(folder.best) as file:
                checkpoint.write(file)
        if checkpoint.progress.history:
            folder.write_metrics(checkpoint.progress.history)
        with atomic_writer(folder.last) as file:
            if as_best:
                with folder.best.open("rb") as best:
                    shutil.copyfileobj(best, file)
            else:
                checkpoint.write(file)
