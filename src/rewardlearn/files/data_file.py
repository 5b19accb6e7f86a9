"""A file to read, together with the name that error messages should call it by."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DataFile:
    """A file to read, which prints as the name that its user knows it by.

    Attributes:
        path: Where the file can be opened.
        label: What to call it in messages, such as its place in the archive that it came from.

    Example:
        >>> file = DataFile(Path("cache/3f9a/train.tsv"), label="data.zip/train.tsv")
        >>> print(f"{file} is empty")
        data.zip/train.tsv is empty
    """

    path: Path
    label: str = ""

    def __str__(self) -> str:
        return self.label or str(self.path)

    def __fspath__(self) -> str:
        return str(self.path)
