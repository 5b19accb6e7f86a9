"""Split CSV or TSV text into cells, whatever its separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from rewardlearn.errors import InputError
from rewardlearn.files.grid import Line

SEPARATORS = "\t;|,"

_DECLARED = re.compile(r'"?sep=(.)"?[ \t]*(?=[\r\n])', re.IGNORECASE)


def find_separator(text: str) -> str:
    """Take Excel's ``sep=`` line, or else the separator that splits the first lines most evenly.

    ``csv.Sniffer`` is misled by titles and by decimal commas.
    """
    if declared := _DECLARED.match(text):
        return declared[1]

    def evenness(separator: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            for row in islice(_reader(text[: 2**18], separator), 200):
                widths[len(row)] += len(row) > 1
        return max(((count, width) for width, count in widths.items() if count), default=(0, 0))

    # A comma also stands in numbers and in text, so it must do strictly better than the others.
    scores = {separator: evenness(separator) for separator in SEPARATORS}
    best = max(SEPARATORS[:-1], key=scores.__getitem__)
    commas, others = scores[","], scores[best]
    return (
        ","
        if not others[0] or commas[0] > others[0] * 1.1 or _only_in_one_column(commas, others)
        else best
    )


def _only_in_one_column(commas: tuple[int, int], others: tuple[int, int]) -> bool:
    """The header too has the commas, and lacks the other separator."""
    return commas[0] == others[0] + 1


def delimited_lines(text: str, separator: str, label: str) -> Iterator[Line]:
    """Yield each row, empty ones too."""
    reader = _reader(_DECLARED.sub("", text, count=1) if _DECLARED.match(text) else text, separator)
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


def _reader(text: str, separator: str) -> "csv._reader":  # type: ignore[name-defined]
    if separator != "\t":  # spaces that pad a quoted cell would end the reading
        text = re.sub(rf'(?<!")" +(?={re.escape(separator)}|\r|\n)', '"', text)
    source = io.StringIO(text, newline="")
    # Tab-separated files often have bare quotes, such as a title that starts with one.
    return csv.reader(source, delimiter=separator, skipinitialspace=True, strict=separator != "\t")
