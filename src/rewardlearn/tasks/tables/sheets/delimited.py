"""Split CSV or TSV text into cells, whatever its separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from rewardlearn.errors import InputError
from rewardlearn.tasks.tables.sheets.grid import Line

SEPARATORS = "\t;|,"

_DECLARED = re.compile(r'"?sep=(.)"?[ \t]*(?=[\r\n])', re.IGNORECASE)


def find_separator(text: str) -> str:
    """Take Excel's ``sep=`` line, or else the separator that splits the first lines most evenly.

    ``csv.Sniffer`` is misled by titles and by decimal commas.
    """
    if declared := _DECLARED.match(text):
        return declared[1]

    start = text[: 2**18]

    def evenness(separator: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            for row in islice(_reader(start, separator), 200):
                widths[len(row)] += len(row) > 1
        return max(((count, width) for width, count in widths.items() if count), default=(0, 0))

    # A comma also stands in numbers, text and titles, so it must do clearly better than the rest,
    # or split exactly one line more: the header.
    best = max(SEPARATORS[:-1], key=evenness)
    commas, others = evenness(",")[0], evenness(best)[0]
    return "," if not others or commas > 1.1 * others or commas == others + 1 else best


def delimited_lines(text: str, separator: str, label: str) -> Iterator[Line]:
    """Yield each row, empty ones too."""
    text = _DECLARED.sub("", text, count=1) if _DECLARED.match(text) else text
    reader = _reader(text, separator)
    number = 1
    try:
        for row in reader:
            yield Line(number, [cell.strip() for cell in row])
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{label}, line {number}: a quote is not closed, or text follows one ({error}). "
            'Inside a quoted cell, write a quote twice: "the ""best"" one"'
        ) from error


def _quotes_are_sound(text: str) -> bool:
    """Tab-separated files often have bare quotes, as in a cell that starts with a title."""
    try:
        return not any(
            cell.count("\t") > 1 and "\n" in cell
            for row in _csv(text, "\t", quoted=True)
            for cell in row
        )
    except csv.Error:
        return False


def _reader(text: str, separator: str) -> Any:
    return _csv(text, separator, quoted=separator != "\t" or _quotes_are_sound(text))


def _csv(text: str, separator: str, *, quoted: bool) -> Any:
    if quoted:  # spaces that pad a quoted cell would end the reading
        text = re.sub(rf'(?<!")" +(?={re.escape(separator)}|\r|\n)', '"', text)
    return csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
