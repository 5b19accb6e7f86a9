"""Rewrite a table's numbers and dates in one standard form, and refuse ambiguous ones.

In a column of numbers, a cell becomes ``-1234.5``, without currency or percent signs but
with any unit. In one of dates, it becomes ``2024-02-01``. The others stay as they are.
"""

import datetime
import decimal
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rewardlearn.core.task.conventions import Conventions
from rewardlearn.errors import InputError
from rewardlearn.tasks.tables.sheets.grid import Typed
from rewardlearn.tasks.tables.sheets.sheets import Sheet

_CURRENCY = r"(?:US\$|R\$|[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł)"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+\u2212]?)\s?(?P<currency>{_CURRENCY})?\s?(?P<inner>[-\u2212]?)"
    rf"(?P<digits>[.,]?[0-9][0-9.,'\u2019\s]{{0,40}}?)(?P<exponent>[eE][-+][0-9]{{1,2}})?"
    rf"(?:\s?(?:%|{_CURRENCY}))?(?P<after>-)?(?(open)\))"
    r"(?P<unit>\s?°?[^\W\d_]{1,6}(?:/[^\W\d_]{1,3})?\.?)?"
)
_SPELLINGS: dict[str, re.Pattern[str]] = {
    name: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{group}'\u2019\s]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d+))?"
    )
    for name, mark, group in [("point", ".", ","), ("comma", ",", ".")]
}
_DIGIT = re.compile(r"\d")
_POWERS = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9}
_CLOCK = r"(?:[T ]\s?(?P<time>\d\d?:\d\d)(?::\d\d(?:\.\d+)?)?\s?(?P<half>[AP]M)?Z?)?"
_NUMERIC_DATE = re.compile(
    r"(?P<a>\d{4}|\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)(?P=mark) ?(?P<c>\d{4}|\d\d?)" + _CLOCK, re.I
)
_NAMED_DATES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
_DATE_NOISE = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b")
_MISSING = {
    "",
    "-",
    "\u2013",
    "\u2014",
    "--",
    "n/a",
    "na",
    "#n/a",
    "nan",
    "null",
    "none",
    "?",
    "tbd",
}

Readings = Mapping[str, str]
"""What a cell says under each convention that can read it."""


def number_readings(text: str) -> Readings:
    """Read a number under a decimal ``point`` and under a decimal ``comma``."""
    if not (found := _AMOUNT.fullmatch(text)):
        return {}
    sign = (
        "-" if found["open"] or found["inner"] or found["after"] or found["sign"].strip("+") else ""
    )
    unit, exponent, readings = found["unit"] or "", found["exponent"], {}
    if found["currency"] and not exponent and unit.strip().lower() in _POWERS:
        unit, exponent = "", f"e{_POWERS[unit.strip().lower()]}"
    for name, spelling in _SPELLINGS.items():
        if parts := spelling.fullmatch(found["digits"]):
            number = re.sub(r"\D", "", parts["whole"]) or "0"
            fraction = parts["fraction"] or ""
            fraction = fraction if unit else fraction.rstrip("0")
            number += f".{fraction}" * bool(fraction)
            if exponent:
                number = f"{decimal.Decimal(number + exponent):f}"
            readings[name] = sign + number + unit
    return (
        dict.fromkeys(_SPELLINGS, readings.get("point", text)) if type(text) is Typed else readings
    )


def date_readings(text: str) -> Readings:
    """Read a whole date with the day first, ``dmy``, and with the month first, ``mdy``."""
    if found := _NUMERIC_DATE.fullmatch(text):
        a, b, c = found.group("a", "b", "c")
        if len(a) == 4:
            orders = {"dmy": (a, b, c), "mdy": (a, b, c)}
        elif len(c) == 1 or (
            len(c) == 2 and found["mark"] == "-" and len(a + b) < 4
        ):  # a version, or a team's record
            return {}
        else:
            orders = {"dmy": (c, b, a)} | ({} if found["mark"] == "." else {"mdy": (c, a, b)})
        dates = {name: _iso(*parts) for name, parts in orders.items()}
        return {name: date + _time(found) for name, date in dates.items() if date}
    with suppress(ValueError):  # how spreadsheets show a month
        if len(text) == 6 and text[3] == "-":
            month = datetime.datetime.strptime(text, "%b-%y").strftime("%B %Y")
            return {"dmy": month, "mdy": month}
    if 7 < len(text) < 40 and text[-1].isdecimal():
        words = " ".join(re.split(r"[\s,./-]+", _DATE_NOISE.sub("", text.lower()))).strip()
        for layout in _NAMED_DATES if words.count(" ") == 2 else ():
            try:
                day = datetime.datetime.strptime(words, layout).date().isoformat()
            except ValueError:
                continue
            return {"dmy": day, "mdy": day}
    return {}


def _iso(year: str, month: str, day: str) -> str | None:
    century = 0 if len(year) == 4 else 2000 if year < "30" else 1900
    try:
        return datetime.date(century + int(year), int(month), int(day)).isoformat()
    except ValueError:
        return None


def _time(found: re.Match[str]) -> str:
    hours, minutes = map(int, (found["time"] or "0:0").split(":"))
    if found["half"]:
        hours = hours % 12 + 12 * (found["half"].upper() == "PM")
    return f" {hours:02}:{minutes:02}" if hours or minutes else ""


def standardise(sheet: Sheet, conventions: Conventions) -> tuple[Sheet, Conventions]:
    """Rewrite the columns of numbers and of dates, and return the conventions that were found."""
    columns = [list(cells) for cells in zip(*sheet.rows, strict=True)]
    # Spreadsheets use semicolons where the comma is a decimal mark, but so do other programs.
    usual = None if sheet.separator == ";" else "point"
    found: Any = (
        _respell(sheet, columns, _NUMBERS, conventions.decimal, usual),
        _respell(sheet, columns, _DATES, conventions.dates, None),
    )
    return replace(sheet, rows=list(zip(*columns, strict=True))), Conventions(*found)


def respell_text(text: str, conventions: Conventions) -> str:
    """Rewrite the numbers and dates in a question in the same way as those of its table."""

    def respell(found: re.Match[str]) -> str:
        dates, numbers = date_readings(found[0]), number_readings(found[0])
        if len(set(dates.values())) > 1 and not conventions.dates:
            raise InputError(_ambiguity(found[0], dates, _DATES))
        if dates:
            return dates.get(conventions.dates or "") or next(iter(dates.values()))
        return numbers.get("comma", found[0]) if conventions.decimal == "comma" else found[0]

    return re.sub(r"(?<![\w./-])\d+(?:[-.,/]\d+)+", respell, text)


@dataclass(frozen=True)
class _Kind:
    read: Callable[[str], Readings]
    option: str
    names: tuple[str, str]


_NUMBERS = _Kind(number_readings, "decimal", ("point", "comma"))
_DATES = _Kind(date_readings, "dates", ("dmy", "mdy"))


def _respell(
    sheet: Sheet, columns: Sequence[list[str]], kind: _Kind, chosen: str | None, usual: str | None
) -> str | None:
    """Choose a column's convention by its own cells, else the user's choice, else other columns."""
    read = {i: found for i, cells in enumerate(columns) if (found := _read_column(cells, kind))}
    possible = {
        i: [name for name in kind.names if all(name in each for each in readings.values())]
        for i, readings in read.items()
    }
    proven = {names[0] for names in possible.values() if len(names) == 1}
    fallback = chosen or (next(iter(proven)) if len(proven) == 1 else None if proven else usual)
    for i, readings in read.items():
        if not possible[i]:
            first, second = (
                next(c for c, r in readings.items() if name not in r) for name in kind.names
            )
            raise InputError(
                f"{_place(sheet, i, columns[i].index(first))}: {first!r} and {second!r} are spelt "
                "by different conventions. Spell the column in one way."
            )
        name = possible[i][0] if len(possible[i]) == 1 else fallback
        for cell, each in readings.items() if name is None else ():
            if len(set(each.values())) > 1:
                place = _place(sheet, i, columns[i].index(cell))
                raise InputError(f"{place}: {_ambiguity(cell, each, kind)}")
        spelt = {cell: each[name or kind.names[0]] for cell, each in readings.items()}
        columns[i][:] = [
            cell
            if type(cell) is Typed
            else spelt.get(cell, "" if cell.lower() in _MISSING else cell)
            for cell in columns[i]
        ]
    return fallback


def _ambiguity(text: str, readings: Readings, kind: _Kind) -> str:
    options = " or ".join(f"--{kind.option} {name}" for name in kind.names)
    return (
        f"{text!r} could be {' or '.join(readings.values())}. Say which, with {options} "
        f"(in training, task.{kind.option}=...)."
    )


def _read_column(cells: Sequence[str], kind: _Kind) -> dict[str, Readings]:
    """Read the cells, if a third of those that are not missing are of this kind."""
    counts = Counter(cell for cell in cells if cell.lower() not in _MISSING)
    readings, others, allowed = {}, 0, 2 / 3 * counts.total()
    for cell, count in counts.items():
        if _DIGIT.search(cell) and (found := kind.read(cell)):
            readings[cell] = found
        elif (others := others + count) > allowed:
            return {}
    return readings


def _place(sheet: Sheet, column: int, row: int) -> str:
    return f"{sheet.label}, line {sheet.line_numbers[row]}, column {sheet.header[column]!r}"
