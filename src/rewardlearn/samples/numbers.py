"""Find the numbers in a text, however they are written."""

import re
from collections.abc import Iterator
from decimal import Decimal

# A minus sign counts unless it subtracts, as in "5-3" or "5 - 3".
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)])[-\u2212][$€£]?)?"
    r"(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
)


def find_numbers(text: str) -> Iterator[tuple[int, Decimal]]:
    """Yield where each number starts, and its value: ``1,200.50`` equals ``1200.5``."""
    for match in _NUMBER.finditer(text):
        yield match.start(), Decimal("-" * bool(match["minus"]) + match["digits"].replace(",", ""))
