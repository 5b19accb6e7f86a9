"""A file to read, under the name that its user knows it by."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DataFile:
    """A ``path``, and what to call it in messages if it came out of an archive."""

    path: Path
    label: str = ""

    def __str__(self) -> str:
        return self.label or str(self.path)

    def __fspath__(self) -> str:
        return str(self.path)
