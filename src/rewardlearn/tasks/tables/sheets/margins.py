"""Find a table's header and body among the titles and notes around them."""

import re
from collections import Counter
from collections.abc import Sequence

from rewardlearn.tasks.tables.sheets.grid import MAX_PREAMBLE, Line

_STARTS_NUMBER = re.compile(r"\W{0,3}\d")
_NOTE = re.compile(r"(sources?|notes?|generated|printed|exported)\b.*[:\d]|[*†#`]", re.IGNORECASE)


def _filled(line: Line) -> int:
    return sum(map(bool, line.cells))


def _numbers(line: Line) -> int:
    return sum(bool(_STARTS_NUMBER.match(cell)) for cell in line.cells)


def _adjacent(above: Line, below: Line) -> bool:
    return below.number == above.number + 1 + sum(cell.count("\n") for cell in above.cells)


def find_body(lines: Sequence[Line]) -> range:
    """Give the positions of the header and the rows under it, among lines that are not empty."""
    # Counting from the bottom makes the body win a tie with the titles.
    usual = Counter(map(_filled, reversed(lines[:200]))).most_common(1)[0][0]
    start, end = _header(lines, usual), len(lines)
    notes = end
    while usual > 1 and notes - 2 > start and _filled(lines[notes - 1]) == 1:
        notes -= 1
    # A row with only a name is data, unless an empty line or its wording sets it off.
    for i in range(max(notes, end - MAX_PREAMBLE), end):
        if not _adjacent(lines[i - 1], lines[i]) or _NOTE.match("".join(lines[i].cells)):
            return range(start, i)
    return range(start, end)


def _header(lines: Sequence[Line], usual: int) -> int:
    """Take the first line as full as the body's, or the one above if that has empty headers."""
    if usual == 1:
        has_title = len(lines) > 2 and not _adjacent(*lines[:2]) and _adjacent(*lines[1:3])
        return int(has_title)
    full = next((i for i, line in enumerate(lines[:MAX_PREAMBLE]) if _filled(line) >= usual), 0)
    if not full or not _adjacent(lines[full - 1], lines[full]):
        return full
    above, line, below = lines[full - 1], lines[full], lines[full + 1 : full + 20]
    if not _numbers(line) and any(map(_numbers, below)):
        return full  # words over numbers
    if _numbers(line) == _filled(line) == 2 and len(above.cells) == 1:
        return full - 1  # one column of numbers such as 1,5, which the caller refuses
    margin = next(i for i, cell in enumerate(line.cells) if cell)
    if _filled(above) == 1 and (usual > 2 or "".join(above.cells[: margin + 1])):
        return full
    is_second_row = full > 1 and not above.cells[margin] and _adjacent(lines[full - 2], above)
    return full - 1 - (is_second_row and _filled(lines[full - 2]) > 1)


def merged_header(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str] | None:
    """Join the first row to the header if it holds units, or the lower half of grouped headers."""
    if len(rows) < 2 or rows[0][0] or not all(row[0] for row in rows[1:20]):
        return None
    pairs = [(cell, under) for cell, under in zip(rows[0], rows[1], strict=True) if cell]
    units = all(not re.search(r"\d", cell) and _STARTS_NUMBER.match(under) for cell, under in pairs)
    grouped = any(cell and not name for name, cell in zip(header[1:], rows[0][1:], strict=True))
    if not units and not grouped:
        return None
    names, group = [], ""
    for name, cell in zip(header, rows[0], strict=True):
        group = name or group
        names.append(f"{group} {cell}".strip() if cell else name)
    return names
