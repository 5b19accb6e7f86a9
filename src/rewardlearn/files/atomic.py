"""Write files atomically: a reader finds the old contents or the new, even after a crash."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rewardlearn.errors import InputError


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file for writing, which replaces ``path`` unless the block raises."""
    partial = path.parent / f".{path.name}.{uuid.uuid4().hex[:8]}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def folder_writer(path: Path) -> Iterator[Path]:
    """Yield a temporary folder, which replaces ``path`` if the block fills it without error."""
    try:
        with tempfile.TemporaryDirectory(".partial", f".{path.name}.", path.parent) as scratch:
            (partial := Path(scratch, path.name)).mkdir()
            yield partial
            if any(partial.iterdir()):
                shutil.rmtree(path, ignore_errors=True)
                partial.rename(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def check_spares(out: Path, inputs: Iterable[str | Path | None]) -> None:
    """Raise `InputError` if writing ``out`` would overwrite an input, or a file inside one."""
    for path in filter(None, inputs):
        source = Path(path).expanduser()
        if not (out.exists() and source.exists()):
            continue
        if out.samefile(source):
            raise InputError(f"--out {out} would overwrite {path}, which is an input")
        if out.resolve().is_relative_to(source.resolve()):
            raise InputError(f"--out {out} would overwrite part of the input {path}")


def output_file(out: str | Path, inputs: Iterable[str | Path | None]) -> Path:
    """Return the file to write for a user's ``out``: a link is followed, and so stays a link.

    Raise `InputError` if that file is an input, or something such as a device or a pipe.
    """
    path = Path(out).expanduser()
    check_spares(path, inputs)
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"cannot write {out}: it is not a plain file")
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    if target.is_symlink():
        raise InputError(f"cannot write {out}: its links form a loop")
    return target


def remove_partial_files(folder: Path) -> None:
    """Delete temporary files that killed processes left. Nobody may be writing in ``folder``."""
    for partial in folder.glob(".*.????????.partial"):
        with suppress(OSError):
            (shutil.rmtree if partial.is_dir() else Path.unlink)(partial)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace ``path`` with ``content``; text is written as UTF-8."""
    with atomic_writer(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
