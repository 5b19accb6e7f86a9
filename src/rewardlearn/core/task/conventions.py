"""The user's choices for numbers and dates that could be read in two ways."""

from dataclasses import dataclass
from typing import Literal

Decimal = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class Conventions:
    """How to read ``1.234`` and ``01/02/2024`` where the table itself does not tell."""

    decimal: Decimal | None = None
    dates: DateOrder | None = None
