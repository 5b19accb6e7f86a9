"""Keep a second process out of a run folder that is in use."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rewardlearn.errors import InputError
from rewardlearn.files.atomic import remove_partial_files
from rewardlearn.files.locks import locked
from rewardlearn.storage.folder import RunFolder

WAIT_SECONDS = 2.0
"""Long enough for the children of a process that was just killed to follow it."""


@contextmanager
def claimed(folder: RunFolder) -> Iterator[None]:
    """Make the folder, and hold its lock during the block.

    A run that is refused before it begins leaves nothing behind.
    """
    path, lock = folder.path, folder.path / ".lock"
    if path.exists() and not path.is_dir():
        raise InputError(f"run_dir {path} is a file, not a folder")
    made = [each for each in (path, *path.parents) if not each.exists()]
    with ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(lock, WAIT_SECONDS))
        except TimeoutError as error:
            raise InputError(
                f"{path} is in use by another process. Wait for it, or choose another run_dir."
            ) from error
        except OSError as error:
            raise InputError(f"cannot write in {path}: {error.strerror or error}") from error
        for each in (path, folder.last.parent, folder.trials):
            remove_partial_files(each)
        try:
            yield
        finally:
            if not folder.has_begun():
                _remove(lock, made)


def _remove(lock: Path, folders: list[Path]) -> None:
    with suppress(OSError):
        lock.unlink()
        for each in folders:
            each.rmdir()
