"""Read a text file in whichever encoding people save it."""

import codecs
from pathlib import Path

from rewardlearn.errors import InputError
from rewardlearn.files.data_file import DataFile

MAX_BYTES = 2**27

_MARKED = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def read_bytes(file: DataFile | Path) -> bytes:
    """Read a whole file, of at most `MAX_BYTES`."""
    try:
        with Path(file).open("rb") as raw:
            content = raw.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {file}: {getattr(error, 'strerror', error)}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{file} is past the limit of {MAX_BYTES // 2**20} MiB")
    return content


def read_text(file: DataFile | Path) -> str:
    """Read and `decode` a whole file."""
    return decode(read_bytes(file), str(file))


def decode(content: bytes, label: str) -> str:
    """Decode UTF-8 or UTF-16, with or without a byte-order mark, and else Windows-1252."""
    encodings = [name for mark, name in _MARKED.items() if content.startswith(mark)][:1]
    start = content[:200]
    if not encodings and 4 * start.count(0) > len(start):
        encodings = ["utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"]
    for encoding in encodings or ["utf-8", "cp1252"]:
        try:
            text = content.decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            return text.replace("\ufeff", "").removesuffix("\x1a")
    raise InputError(f"{label} is damaged, or is not text in UTF-8, UTF-16 or Windows-1252")
