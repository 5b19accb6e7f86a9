"""The built-in verifiers. A user's own takes the same arguments."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from rewardlearn.samples.numbers import find_numbers


def exact_match(prompt: Any, completion: str, answer: Any) -> bool:
    """Accept the answer itself, whatever its case and spacing."""
    return completion.casefold().split() == str(answer).casefold().split()


def final_number(prompt: Any, completion: str, answer: Any) -> bool:
    """Accept a completion whose last number is the answer's last number."""
    is_number = isinstance(answer, int | float) and not isinstance(answer, bool)
    expected = Decimal(str(answer)) if is_number else _last_number(str(answer))
    return expected is not None and _last_number(completion) == expected


def _last_number(text: str) -> Decimal | None:
    return max(find_numbers(text), default=(0, None))[1]


BUILT_IN: dict[str, Callable[..., bool]] = {
    "exact_match": exact_match,
    "final_number": final_number,
}

Verifier = Callable[..., bool]


def load_verifier(name: str, timeout: float) -> Verifier:
    """Return the verifier with this name, as a function of prompt, completion and answer."""
    from rewardlearn.samples.judge import Judge

    return BUILT_IN.get(name) or Judge(name, timeout)


def needs_answer(verifier: Verifier) -> bool:
    """Say whether a verifier is one of ours, which all compare with an answer."""
    return verifier in BUILT_IN.values()


def can_match(verifier: Verifier, answer: Any) -> bool:
    """Say whether any completion could be accepted for this answer."""
    return verifier is not final_number or _last_number(str(answer)) is not None
