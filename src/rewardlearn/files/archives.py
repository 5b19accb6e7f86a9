"""Unpack chosen files of a tar or zip archive, never outside the given folder."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO

from rewardlearn.errors import InputError

MAX_UNPACKED_BYTES = 2**32
MAX_MEMBERS = 1_000_000

# zipfile raises RuntimeError for a password or an unknown compression.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    is_file: bool
    open: Callable[[], IO[bytes] | None]


def unpack(archive: Path, names: Collection[str], folder: Path) -> None:
    """Write the plain files of ``archive`` whose base name matches one of ``names``.

    Links are never made, so nothing can be written through one.
    """
    size = 0
    try:
        for count, member in enumerate(_members(archive), start=1):
            size += member.size
            if size > MAX_UNPACKED_BYTES or count > MAX_MEMBERS:
                raise InputError(
                    f"{archive} is past the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB or "
                    f"{MAX_MEMBERS:,} files. Unpack it yourself and pass the folder."
                )
            path = PureWindowsPath(member.name)  # knows both kinds of separator, and drives
            if path.anchor or ".." in path.parts:
                raise InputError(f"{archive} holds {member.name!r}, which leads outside its folder")
            wanted = member.is_file and any(fnmatchcase(path.name, name) for name in names)
            if wanted and (source := member.open()):
                target = folder.joinpath(*path.parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with source, target.open("wb") as file:
                    shutil.copyfileobj(source, file)
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"cannot unpack {archive}: {error}") from error
        raise InputError(f"{archive} is truncated, damaged or not a tar or zip archive") from error


def _members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                is_file = not info.is_dir() and not stat.S_ISLNK(info.external_attr >> 16)
                yield _Member(info.filename, info.file_size, is_file, partial(zipped.open, info))
        return
    with tarfile.open(archive) as tar:
        for item in tar:
            yield _Member(item.name, item.size, item.isfile(), partial(tar.extractfile, item))
        # The compression's checksum comes after the last member.
        tar.fileobj.read(2**20)
