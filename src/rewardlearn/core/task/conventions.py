"""The user's choices for reading numbers and dates that have two readings."""

from dataclasses import dataclass
from typing import Literal

Decimal = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class Conventions:
    """How to read ``1.234`` and ``01/02/2024`` where the table itself does not tell."""

    decimal: Decimal | None = None
    dates: DateOrder | None = None
