"""Read a user's table from CSV, TSV or xlsx, and find its header among titles and notes."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rewardlearn.errors import InputError
from rewardlearn.files.delimited import delimited_lines, find_separator
from rewardlearn.files.grid import MAX_CELL_CHARACTERS, MAX_PREAMBLE, Line, check_size, extent
from rewardlearn.files.jsonl import DataFile
from rewardlearn.files.text import decode, read_bytes
from rewardlearn.files.workbooks import workbook_lines

_STARTS_NUMBER = re.compile(r"\W{0,3}\d")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sheet:
    """A rectangle of text.

    Attributes:
        label: What to call it in messages.
        header: A name for each column, which may be empty or repeated.
        rows: The rows that are not empty.
        line_numbers: Where each row is in the file.
        separator: What stood between cells; nothing, in a workbook.
    """

    label: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    line_numbers: Sequence[int]
    separator: str


def read_sheet(path: Path) -> Sheet:
    """Read a table. ``book.xlsx#Sales`` names one sheet of a workbook."""
    label, name, separator = str(path), None, ""
    if ".xlsx#" in path.name.lower() and not path.exists():
        file, _, name = path.name.rpartition("#")
        path = path.with_name(file)
    content = read_bytes(DataFile(path))
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{label} is an old .xls file or has a password; save it as xlsx or CSV")
    if content.startswith(b"PK\x03\x04"):
        lines = _collect(workbook_lines(content, label, name), label)
    else:
        text = decode(content, label)
        separator = find_separator(text)
        lines = _collect(delimited_lines(text, separator, label), label)
    if not lines:
        raise InputError(f"{label} is empty")
    header, *body = _without_margins(lines, label)
    for line in body:
        if separator and extent(line.cells) > len(header.cells):
            raise InputError(
                f"{label}, line {line.number}: {extent(line.cells)} cells, but the header on line "
                f"{header.number} has {len(header.cells)}. Put quotes round a cell that has "
                f"{separator!r} in it."
            )
    used = sorted({i for line in (header, *body) for i, cell in enumerate(line.cells) if cell})
    check_size(label, len(body), len(used))
    names, *rows = (
        [line.cells[i] if i < len(line.cells) else "" for i in used] for line in (header, *body)
    )
    if len(rows) > 1 and _holds_units(rows[0], rows[1]):
        names = [f"{name} {unit}".strip() for name, unit in zip(names, rows[0], strict=True)]
        del rows[0], body[0]
    return Sheet(label, names, rows, [line.number for line in body], separator)


def _holds_units(row: Sequence[str], below: Sequence[str]) -> bool:
    """Say whether a row has nothing but short words, and those only over numbers."""
    return (
        all(
            len(cell) < 12 and not re.search(r"\d", cell) and _STARTS_NUMBER.match(under)
            for cell, under in zip(row, below, strict=True)
            if cell
        )
        and len(row) > 1
    )


def _collect(source: Iterable[Line], label: str) -> list[Line]:
    """Keep the lines that are not empty, and stop as soon as a limit is passed."""
    lines: list[Line] = []
    for line in source:
        if width := extent(line.cells):
            check_size(label, len(lines) - 2 * MAX_PREAMBLE, width)
            if max(map(len, line.cells)) > MAX_CELL_CHARACTERS:
                raise InputError(
                    f"{label}, line {line.number}: a cell is past the limit of "
                    f"{MAX_CELL_CHARACTERS:,} characters; is a quote not closed?"
                )
            lines.append(Line(line.number, line.cells[: width + 200]))
    return lines


def _without_margins(lines: Sequence[Line], label: str) -> Sequence[Line]:
    """Drop the titles above the header, and the notes that an empty line sets off at the end."""
    filled = [sum(map(bool, line.cells)) for line in lines]
    width = Counter(extent(line.cells) for line in lines[:200][::-1]).most_common(1)[0][0]
    usual = Counter(filled[:200][::-1]).most_common(1)[0][0]

    def set_off(i: int) -> bool:
        spans = sum(cell.count("\n") for cell in lines[i].cells)
        return lines[i + 1].number > lines[i].number + spans + 1

    def is_title(i: int) -> bool:
        if usual == 1 and width == 1:
            return set_off(i) and i + 2 < len(lines) and not set_off(i + 1)
        if filled[i] == 1 and usual > 2:
            return True
        if extent(lines[i].cells) >= width:
            return False
        # A header with empty cells is narrow too, but numbers follow it.
        words_follow = not any(_STARTS_NUMBER.match(cell) for cell in lines[i + 1].cells)
        return set_off(i) or filled[i] == 1 or (2 * filled[i] <= usual and words_follow)

    start = 0
    while start < min(MAX_PREAMBLE, len(lines) - 2) and is_title(start):
        start += 1
    if all(cell.lstrip("-").isdecimal() for cell in lines[start].cells) and usual == 2:
        start = 0  # one column of numbers such as 1,5 under its header
    end = len(lines)
    while (
        usual > 2 and end - 2 > start and filled[end - 1] == 1 and len(lines) - end < MAX_PREAMBLE
    ):
        end -= 1
    while end < len(lines) and not (set_off(end - 1) or len(lines[end].cells) == 1):
        end += 1
    if start or end < len(lines):
        numbers = ", ".join(str(line.number) for line in (*lines[:start], *lines[end:]))
        log.info("%s: leaving out line %s as titles or notes", label, numbers)
    return lines[start:end]
