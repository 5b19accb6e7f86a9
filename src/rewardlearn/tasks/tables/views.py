"""Make a table from raw text, reading each column in every view that most of its cells have."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

from rewardlearn.tasks.tables.table import Cell, Column, Table
from rewardlearn.tasks.tables.text import MONTHS, phrase, plain
from rewardlearn.tasks.tables.values import find_dates, first_number

_BLANKS = {"", "-", "--", "---", "n/a", "#n/a", "?"}
_BARE_NUMBER = re.compile(r"[-+$€£]{0,2} ?[\d,.]*\d[%.*]?")
_YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d\b")
_PAIR = re.compile(r"(?<![\d:.-])(\d{1,4}) ?[-/] ?(\d{1,4})(?![\d:.])|^(\d{1,3}):(\d)\b")
_PARTS = re.compile(r"\n|, | \(| / | - ")
_VENUE_MARK = re.compile(r"^(?:(?:at|vs\.?)\s|@)\s*(?:(?:#|No\.\s)\d+\s)?")
_CITATION = re.compile(r"\[\w{1,8}(?: \w{1,3})?\]")


def make_table(table_id: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    """Read a header and its data rows."""
    texts = list(zip(*rows, strict=True)) or [()] * len(header)
    columns = [_column(name, cells) for name, cells in zip(header, texts, strict=True)]
    return Table(table_id, [columns[0], *(_with_elapsed(*pair) for pair in pairwise(columns))])


def _column(name: str, cells: Sequence[str]) -> Column:
    folded = {cell: plain(_CITATION.sub("", cell) or cell) for cell in dict.fromkeys(cells)}
    texts = {cell: text for cell, text in folded.items() if text not in _BLANKS}
    filled = sum(cell in texts for cell in cells)
    views: dict[str, Sequence[Cell]] = {"string": [texts.get(cell) for cell in cells]}

    def read(reader: Callable[[str], Cell], *, raw: bool = False) -> list[Cell]:
        values = {cell: reader(cell if raw else text) for cell, text in texts.items()}
        return [values.get(cell) for cell in cells]

    def common(values: Sequence[Cell], share: float = 0.5) -> bool:
        return len(values) - values.count(None) >= max(share * filled, 1)

    def add(view: str, values: Sequence[Cell], share: float = 0.5) -> bool:
        if common(values, share):
            views[view] = values
        return view in views

    kind: Literal["text", "number", "date"] = "text"
    if common(read(lambda text: text if _BARE_NUMBER.fullmatch(text) else None), 0.9):
        kind, views["number"] = "number", read(first_number)
    elif add("date", _dates(read)):
        kind = "date"
        add("year", read(_year))
        add("month", [MONTHS[int(str(d)[5:7]) - 1].title() if d else None for d in views["date"]])
        add("gap", read(_years_apart))
    else:
        numbers = read(first_number)
        add("number", numbers, 0.4)
        if (years := read(_year)) != [
            n if y else None for n, y in zip(numbers, years, strict=True)
        ]:
            add("year", years)
        if add("second", read(lambda text: (pair := _pair(text)) and pair[1]), 0.4):
            add("gap", read(lambda text: (pair := _pair(text)) and abs(pair[1] - pair[0])), 0.4)
        if common(read(lambda text: _VENUE_MARK.match(text) and text), 0.2):
            add("head", read(lambda cell: _VENUE_MARK.sub("", cell).strip(" *") or None, raw=True))
        elif common(read(lambda cell: _PARTS.search(cell) and cell, raw=True), 0.4):
            add("head", read(lambda cell: _PARTS.split(cell)[0].strip() or None, raw=True))
            add("tail", read(lambda cell: _PARTS.split(cell)[-1].strip(" ()") or None, raw=True))
    if kind != "number" or None in views["number"]:
        views["words"] = read(lambda text: " ".join(phrase(text)) or None)
    return Column(name, kind, [cell if cell in texts else None for cell in cells], views)


def _year(text: str) -> float | None:
    return float(found[0]) if (found := _YEAR.search(text)) else None


def _years_apart(text: str) -> float | None:
    years = _YEAR.findall(text)
    return float(abs(int(years[-1]) - int(years[0]))) if len(years) > 1 else None


def _pair(text: str) -> tuple[float, float] | None:
    """Read a score such as ``3-1``, or a span such as ``1998-02``."""
    if not (found := _PAIR.search(text)):
        return None
    first, second = (group for group in found.groups() if group)
    if _YEAR.fullmatch(first) and len(second) == 2:
        return float(first), float(int(first) + (int(second) - int(first)) % 100)
    return float(first), float(second)


def _dates(read: Callable[[Callable[[str], Cell]], list[Cell]]) -> list[Cell]:
    """Put the month first, unless more cells are dates the other way round."""

    def reader(day_first: bool) -> Callable[[str], Cell]:
        def date(text: str) -> Cell:
            found = next(find_dates(text, day_first=day_first), None)
            # A month's name alone counts only as a whole cell: May and Jan are people too.
            named_only = (
                found and found.value.count("x") == 6 and found.end - found.start < len(text)
            )
            return found.value if found and not named_only else None

        return date

    month_first = read(reader(day_first=False))
    if None not in month_first:
        return month_first
    return min(month_first, read(reader(day_first=True)), key=lambda dates: dates.count(None))


def _with_elapsed(left: Column, column: Column) -> Column:
    """Beside "Took office", the column "Left office" also gives the years between them."""
    starts, ends = _years(left), _years(column)
    if not starts or not ends:
        return column
    elapsed = [
        abs(end - start) if start and end else None for start, end in zip(starts, ends, strict=True)
    ]
    return replace(column, views={**column.views, "elapsed": elapsed}) if any(elapsed) else column


def _years(column: Column) -> list[float | None]:
    cells = column.views.get("year") or column.views.get("number", ())
    years = [cell if isinstance(cell, float) and 1500 <= cell < 2100 else None for cell in cells]
    return years if 2 * years.count(None) <= len(years) else []
