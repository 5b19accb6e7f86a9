"""Decide whether a column holds numbers, and read them all on one scale."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from rewardlearn.tasks.tables.sheets.cells import locales, units
from rewardlearn.tasks.tables.sheets.cells.amounts import MARKS, Affixes, Amount, parse_amount
from rewardlearn.tasks.tables.sheets.cells.hints import suggests
from rewardlearn.tasks.tables.sheets.cells.typed import (
    DIGIT,
    AmbiguousCellError,
    TypedColumn,
    ambiguity,
    examples,
)
from rewardlearn.tasks.tables.table import Value, Verbatim
from rewardlearn.tasks.tables.text import format_number, stem

EXACT_DIGITS = 15
"""The most digits that a float is sure to hold."""

_MONEY_SHAPE = re.compile(r"[.,' ]\d{3}|[.,]\d\d$")
_YEAR = re.compile(r"(1[89]|20)\d\d")
_ADDRESS = re.compile(r"((1\d\d|2[0-5]\d|[1-9]?\d)(\.|$)){4}")
_ORDINALS = {"st", "nd", "rd", "th"}


@dataclass
class _Scale:
    """How a column's suffixes bear on its numbers. Each is keyed by `Affixes.unit`."""

    powers: dict[str, int] = field(default_factory=dict)
    factors: dict[str, float] = field(default_factory=dict)
    unit: str = ""
    note: str = ""
    doubt: str = ""


class NumberColumn:
    """A column of numbers whose decimal mark may not be settled yet. `number_column` makes one."""

    def __init__(
        self, header: str, counts: Mapping[str, int], amounts: dict[str, Amount], *, forced: bool
    ) -> None:
        self._header, self._counts, self._amounts, self._forced = header, counts, amounts, forced
        self._strays = [cell for cell in counts if cell not in amounts]
        self._unread = [] if forced else [cell for cell in self._strays if DIGIT.search(cell)]
        self._affixes = Counter(amount.affixes for amount in amounts.values())
        self.marks = [m for m in MARKS if all(m in each.readings for each in amounts.values())]

    @cached_property
    def shown_mark(self) -> str | None:
        """The decimal mark that the cells show, if they show one."""
        return self.marks[0] if len(self.marks) == 1 and not self._unread else None

    @cached_property
    def may_be_lists(self) -> bool:
        """Whether the marks may join two numbers, as in the rooms ``1,2`` or the clause ``4.7``."""
        pairs = [
            re.split("[.,]", a.digits) for a in self._amounts.values() if not a.digits.isdecimal()
        ]
        if suggests(self._header, "money") or any(map(any, self._affixes)):
            return False
        if len(pairs) > 1 and all(len(pair[-1]) == 2 for pair in pairs):
            return False
        return all(
            len(pair) == 2
            and all(re.fullmatch(r"[1-9]\d{0,2}", each) for each in pair)
            and int(pair[0]) < int(pair[1])
            for pair in pairs
        )

    @cached_property
    def padded_mark(self) -> str | None:
        """The decimal mark that ``2,400`` beside ``950`` suggests: decimals would pad both."""
        digits = [each.digits for each in self._amounts.values()]
        padded = next((each for each in digits if re.search(r"[.,]\d\d0$", each)), None)
        if padded and any(len(each) == 3 and each.isdecimal() for each in digits):
            return "point" if padded[-4] == "," else "comma"
        return None

    @cached_property
    def proves_mark(self) -> bool:
        """Whether the cells are surely decimals. ``12,14`` alone might be two rooms."""
        return bool(self.shown_mark) and (
            suggests(self._header, "money")
            or any(map(any, self._affixes))
            or not all(re.fullmatch(r"\d+|[1-9]\d*[.,][1-9]\d*", cell) for cell in self._amounts)
        )

    @cached_property
    def likely_mark(self) -> str | None:
        """The decimal mark under which ``2,451`` is in thousands, as money or beside ``950``."""
        amounts = self._amounts.values() if len(self.marks) == 2 else ()
        unclear = next((each for each in amounts if len(set(each.readings.values())) > 1), None)
        if not unclear:
            return None
        has_hundreds = any(len(each.digits) == 3 and each.digits.isdecimal() for each in amounts)
        symbol = unclear.affixes.symbol.strip("%")
        is_money = bool(symbol) or suggests(self._header, "money")
        if "," in unclear.digits:
            return "point" if has_hundreds or is_money else None
        # A price has a third decimal only if it needs one, as $3.459 does and $25.000 does not.
        is_round = is_money and all(a.digits.endswith("0") for a in amounts if "." in a.digits)
        return "comma" if has_hundreds or is_round or symbol not in ("", "$", "£") else None

    def read(self, mark: str | None, *, keep_text: bool = False) -> TypedColumn:
        """Read the cells. ``mark`` is the decimal mark to use if they do not show theirs.

        An answer gives a plain number without its currency and separators, unless ``keep_text``.
        """
        mark, scale = self._settle(mark), self._scale()
        doubt = "" if self._forced else self._doubt() or scale.doubt
        # A plus on every cell, as in dialling codes, belongs to the text.
        keep_text = keep_text or set(self._affixes) == {Affixes("+")}
        keeps_zeros = mark == "point" and self._has_telling_zeros()
        texts, values = {cell: cell for cell in self._strays}, dict[str, Value]()
        for cell, amount in self._amounts.items():
            if (size := amount.readings.get(mark)) is None:
                texts[cell] = Verbatim(cell)
                continue
            affixes, is_standard = amount.affixes, amount.form in ("plain", "exponent")
            if power := scale.powers.get(affixes.unit):
                size, is_standard = (
                    f"{Decimal(size).scaleb(power):f}",
                    is_standard and bool(affixes.symbol),
                )
            value = float(size)
            if scale.factors:
                value *= scale.factors.get(affixes.unit, 1)
                value += sum(n * scale.factors.get(f" {unit}", 0) for n, unit in amount.rest)
                value = float(f"{value:.12g}")
            value = -value if affixes.is_negative and value else value
            text = "-" * (value < 0) + (size.rstrip("0").rstrip(".") if "." in size else size)
            if text != cell and (
                doubt
                or keep_text
                or not is_standard
                or affixes.label
                or (affixes.unit and scale.unit)
                or affixes.sign in ("CR", "DR")
                or (keeps_zeros and cell.endswith("0") and not cell.endswith(".0") and "." in cell)
            ):
                text = Verbatim(cell)
            texts[cell], values[text] = text, value
        notes = [scale.note, self._ledger_note(), self._stray_note()]
        scales = {unit.strip(" -").lower(): 10.0**power for unit, power in scale.powers.items()}
        symbols = {each.symbol for each in self._affixes} - {""}
        # 410.10 beside 410.1 must also be found by its spelling.
        has_twins = keeps_zeros and len(set(values.values())) < len(values)
        has_labels = any(each.label for each in self._affixes)
        is_text = has_labels or (has_twins and not suggests(self._header, "money"))
        return TypedColumn(
            "numbered text" if is_text else "number",
            texts,
            values,
            "" if doubt else scale.unit or "".join(sorted(symbols)[:1]),
            scales,
            () if doubt else tuple(filter(None, notes)),
            doubt,
        )

    def _settle(self, mark: str | None) -> str:
        if len(self.marks) == 1:
            return self.marks[0]
        if self._unread or (mark and (self.marks or self._forced)):
            return mark or MARKS[0]
        if not self.marks:
            first, second = (
                next(cell for cell, each in self._amounts.items() if name not in each.readings)
                for name in MARKS
            )
            raise AmbiguousCellError(
                first,
                f"{first!r} and {second!r} are spelt by different conventions. Spell the column "
                "in one way.",
            )
        for cell, amount in self._amounts.items():
            if len(set(amount.readings.values())) > 1:
                raise AmbiguousCellError(cell, ambiguity(cell, amount.readings, "decimal"))
        return MARKS[0]

    def _has_telling_zeros(self) -> bool:
        """In ``1.9`` and ``1.10`` the zero is no padding, which would make all equally long."""
        if any(any(each) for each in self._affixes):
            return False
        return len({len(cell.partition(".")[2]) for cell in self._amounts} - {0}) > 1

    def _doubt(self) -> str:
        if self._unread:
            return f"{examples(self._unread)} cannot be read as a number"
        symbols = sorted({each.symbol for each in self._affixes} - {""})
        if len(symbols) > 1 and not frozenset.intersection(*map(locales.currencies_of, symbols)):
            return f"it mixes currencies or units: {examples(symbols)}"
        if symbols == ["%"]:
            bare = [a for a in self._amounts.values() if not a.affixes.symbol]
            if any(re.match(r"0[.,]0*[1-9]", each.digits) for each in bare):
                return "it mixes percentages with numbers that may be fractions"
        signs = {each.sign for each in self._affixes}
        # In India, Cr beside lakhs is a crore.
        is_alone = signs == {"CR"} or any(each.unit for each in self._affixes)
        if "CR" in signs and "DR" not in signs and is_alone:
            return "the sign of CR is unclear"
        if "DR" in signs and "CR" not in signs and len(signs) > 1:
            return "the sign of DR is unclear"
        return ""

    def _ledger_note(self) -> str:
        has_credit = any(each.sign == "CR" for each in self._affixes)
        return "CR is read as negative, as in a ledger" * has_credit

    def _stray_note(self) -> str:
        if not self._strays or any(each.label for each in self._affixes):
            return ""  # beside "Van 1", "Truck" is only another name
        return f"{examples(self._strays)} counts as no number"

    def _scale(self) -> _Scale:
        suffixes = Counter(each.affixes.unit for each in self._amounts.values())
        rest = {f" {unit}" for each in self._amounts.values() for _, unit in each.rest}
        if set(suffixes) == {""}:
            return _Scale()
        if powers := self._powers(suffixes):
            others = {_stems(suffix.split()[1:]) for suffix in powers}
            others |= {_stems(suffix.split()) for suffix in suffixes if suffix not in powers}
            if len(others - {()}) < 2:
                unit = " ".join(max(powers, key=len).split()[1:])
                lone = [] if unit else [s.strip(" -") for s in suffixes if s and s not in powers]
                doubt = _only_some(lone[0]) if lone and not self._is_named(lone[0]) else ""
                return _Scale(powers, unit=unit, doubt=doubt)
        names = {suffix: suffix.strip(" -") for suffix in [*suffixes, *sorted(rest)] if suffix}
        unit = names[max(filter(None, suffixes), key=suffixes.__getitem__)]
        in_header = [w for w in re.findall(r"[^\s()\[\]_,]+", self._header) if w != "in"]
        if len({_stems([name]) for name in names.values()}) == 1 or {*names.values()} <= _ORDINALS:
            named = next((w for w in in_header[1:] if units.scales([unit], w)), unit)
            if named == unit or "" not in suffixes:
                return _Scale(unit=unit, doubt=self._lone_suffix_doubt(unit))
        # A bare number has the header's unit, if that names one.
        named = next((w for w in in_header[1:] if units.scales([unit], w)), "")
        factors = units.scales(set(names.values()), named or unit)
        if all(re.fullmatch("[A-Z]", name) for name in names.values()):
            factors = None  # S and H are debit and credit in a German ledger
        bare = [a for a in self._amounts.values() if not a.affixes.unit and a.digits.strip("0.,")]
        if not factors:
            return _Scale(
                unit=unit, doubt=f"it mixes units: {examples(dict.fromkeys(names.values()))}"
            )
        return _Scale(
            factors={suffix: factors[name] for suffix, name in names.items()},
            unit=named or unit,
            note=f"it mixes units, so its numbers are converted to {named or unit}",
            doubt=f"it mixes units, and {bare[0].digits!r} has none" if bare and not named else "",
        )

    def _lone_suffix_doubt(self, suffix: str) -> str:
        """Doubt a word that only some numbers have, as in ``5 dozen``, unless it is their unit."""
        others = [a for a in self._amounts.values() if not a.affixes.unit and a.digits.strip("0.,")]
        is_unit = units.meanings(suffix) and not any(each.affixes.symbol for each in others)
        if not others or is_unit or self._is_named(suffix) or suffix in _ORDINALS:
            return ""
        return _only_some(suffix)

    def _is_named(self, suffix: str) -> bool:
        return set(_stems(suffix.split())) <= set(_stems(re.findall(r"\w+", self._header)))

    def _powers(self, suffixes: Mapping[str, int]) -> dict[str, int]:
        """Read suffixes such as ``k`` and ``million``, unless they are more likely units."""
        words = {s: s.split()[0].rstrip(".") for s in suffixes if s and not s.startswith("-")}
        is_money = any(each.symbol not in ("", "%") for each in self._affixes)
        distinct = {word.lower() for word in words.values()}
        if not is_money and len(distinct) == 1:
            is_spaced = all(suffix.startswith(" ") for suffix in words)
            word = next(iter(words.values()))
            if word in ("m", "mm", "t", "mil") and (is_spaced or word != "m" or "" not in suffixes):
                return {}  # metres and the like
            if word in ("K", "B", "T") and is_spaced and "" not in suffixes:
                return {}
        if not is_money and "mm" in words.values():
            return {}
        # Loading every language is only worth it where a suffix could change the order.
        matters = is_money or len({_stems([word]) for word in distinct}) > 1 or "" in suffixes
        is_foreign = matters and not all(map(units.meanings, distinct))
        # Almost any letter is a magnitude in some language, but 50p is pence.
        is_foreign = is_foreign and not all(len(w) == 1 and w.isascii() for w in distinct)
        known = {w for w in distinct if locales.magnitudes([w], any_language=False)}
        found = locales.magnitudes(distinct, any_language=is_foreign)
        if not found and known and not any(map(units.meanings, distinct - known)):
            found = locales.magnitudes(known, any_language=False)  # "2k users" beside "950 users"
        return (
            {s: found[w.lower()] for s, w in words.items() if w.lower() in found} if found else {}
        )


def _only_some(suffix: str) -> str:
    return f"only some numbers have {suffix!r}, which may change their sign or their size"


def _stems(words: list[str]) -> tuple[str, ...]:
    return tuple(
        stem(word.lower()) if len(word) > 3 else word.lower()
        for w in words
        if (word := w.strip(" -."))
    )


def number_column(header: str, counts: Mapping[str, int], *, forced: bool) -> NumberColumn | None:
    """Take a column for numbers if a third of its cells are, and those are not codes.

    ``counts`` has each distinct cell that is not missing, with the number of times it occurs.
    """
    amounts, spare = {}, 2 / 3 * sum(counts.values())
    for cell, count in counts.items():
        if DIGIT.search(cell) and (amount := parse_amount(cell)):
            amounts[cell] = amount
        elif (spare := spare - count) < 0 and not forced:
            return None
    amounts = _with_words_resolved(header, amounts, forced)
    if not amounts or not (
        forced or 3 * sum(map(counts.__getitem__, amounts)) >= sum(counts.values())
    ):
        return None
    has_other_digits = any(DIGIT.search(cell) for cell in counts if cell not in amounts)
    if not forced and _are_codes(header, amounts, has_other_digits):
        return None
    return NumberColumn(header, counts, amounts, forced=forced)


def _with_words_resolved(
    header: str, amounts: dict[str, Amount], forced: bool
) -> dict[str, Amount]:
    """Turn words such as ``kr`` into currencies, and drop the cells whose words make them text."""
    affixes = {each.affixes for each in amounts.values()}
    if not any(each.label or each.unit for each in affixes):
        return amounts
    is_money = suggests(header, "money") or any(
        _MONEY_SHAPE.search(each.digits) for each in amounts.values()
    )
    labels = {each.label for each in affixes}

    def resolved(each: Affixes) -> Affixes | None:
        sign, symbol, label, unit = each
        if is_money and not symbol and len(labels) < 20:
            last = unit.rpartition(" ")[2]
            is_unit = units.meanings(last) or locales.magnitudes([last.lower()], any_language=False)
            if 0 < len(label) < 7 and locales.currencies_of(label.strip()):
                return Affixes(sign, label.strip(), "", unit)
            if 0 < len(last) < 6 and not is_unit and locales.currencies_of(last):
                return Affixes(sign, last, label, unit.removesuffix(last).rstrip())
        if unit.startswith("-") and not (len(unit) > 2 and unit[2:].islower()):
            return None  # 14-B
        stands_apart = label.endswith((" ", "#")) or (is_money and not sign)
        if label and not (len(labels) == 1 and (stands_apart or forced)):
            return None
        return each

    new = {each: resolved(each) for each in affixes}
    return {
        cell: amount if to == amount.affixes else amount._replace(affixes=to)
        for cell, amount in amounts.items()
        if (to := new[amount.affixes]) is not None
    }


def _are_codes(header: str, amounts: Mapping[str, Amount], has_other_digits: bool) -> bool:
    """Say whether cells that parse as numbers are names for things, whose spelling matters."""
    affixes = {each.affixes for each in amounts.values()}
    if any(each.symbol for each in affixes):
        return False
    is_named, signs = suggests(header, "code"), {each.sign for each in affixes}
    suffixes = {each.unit for each in affixes} - {""}
    if is_named and (has_other_digits or suffixes or signs - {""}):
        return True
    if all(re.fullmatch("[A-Z]", each) for each in suffixes) and {*"KMBT"} < {*"KMBT", *suffixes}:
        return len(suffixes) > 1  # flats 2A and 2C, but not the currents 2A and 5A
    digits = [each.digits for each in amounts.values()]
    is_money = suggests(header, "money")
    is_open = bool(signs & {"after", "()"}) or any(each.startswith("-") for each in suffixes)
    if not is_money and (
        (is_open and all(map(_YEAR.fullmatch, digits)))
        or (signs == {"after"} and all(map(str.isdecimal, digits)))
        or all(map(_ADDRESS.fullmatch, digits))
    ):
        return True  # 2019- is an open range
    if has_other_digits and "after" in signs:
        return True
    if signs <= {"", "+"} and any(
        each.affixes.sign and re.fullmatch(r"(\d ?){8,}", each.digits) for each in amounts.values()
    ):
        return True  # telephone numbers
    if fractions := [each.digits for each in amounts.values() if each.form == "fraction"]:
        pairs = [re.split(r"\D", each)[-2:] for each in fractions]
        # 120/80 is a pair, but 33/32 is a size in halved inches.
        return (
            not suffixes and not all(over[0] != "0" or over == "0" for over, _ in pairs)
        ) or any(
            int(over) > max(int(under), 16) and not (under in ("16", "32", "64") and int(over) % 2)
            for over, under in pairs
        )
    if is_named:
        is_exported = all(re.fullmatch(r"\d{3,}\.0", cell) for cell in amounts)  # as pandas does
        spelt = re.compile(r"\d+\.\d*0|\d+( \d+)+|\d+[eE]\d+|\d+(\.\d+){2,}")
        if not is_exported and any(map(spelt.fullmatch, amounts)):
            return True
    whole = [cell for cell in amounts if cell.isdecimal()]
    long = [cell for cell in whole if len(cell) > EXACT_DIGITS]
    if long and (is_named or not all(cell.endswith("000") for cell in long)):
        return True
    return len(set(map(float, whole))) < len(whole)  # 007 beside 7, or ids that a float confuses


def number_readings(text: str) -> dict[str, str]:
    """Read one number, with any unit, under a decimal ``point`` and under a decimal ``comma``."""
    amount = parse_amount(text)
    if not amount or amount.affixes.label or amount.rest or amount.affixes.unit.startswith("-"):
        return {}
    column = NumberColumn("", {text: 1}, {text: amount}, forced=True)
    readings = {}
    for mark in amount.readings:
        typed = column.read(mark)
        size = format_number(float(typed.values[typed.texts[text]]))
        readings[mark] = f"{Decimal(size):f}"
    return readings
