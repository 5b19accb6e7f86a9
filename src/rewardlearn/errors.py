"""The errors that a user can act on, and the checks that raise them."""

import difflib
import math
from collections.abc import Iterable


class RewardLearnError(Exception):
    """A failure whose message says all that there is to say, so it needs no traceback."""


class InputError(RewardLearnError, ValueError):
    """A mistake in the user's config or data. The command line exits 2."""


class TrainingError(RewardLearnError, RuntimeError):
    """Training cannot go on. The command line exits 1."""


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    """Make the error for a name that is not among ``choices``, suggesting the nearest one."""
    names = sorted(choices)
    nearest = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"unknown {what} {name!r}.{hint} Choices: {', '.join(names) or 'none'}.")


def check_range(name: str, value: float, low: float, high: float = math.inf) -> None:
    """Refuse a ``value`` outside the closed interval from ``low`` to ``high``."""
    if not low <= value <= high:
        bounds = f"at least {low}" if high == math.inf else f"between {low} and {high}"
        raise InputError(f"{name} must be {bounds}, not {value}")
