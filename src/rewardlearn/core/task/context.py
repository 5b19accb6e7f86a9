"""Contexts, trajectories and splits: the types that every task is written in."""

from dataclasses import dataclass
from typing import Any, TypeVar

from rewardlearn.errors import unknown

SPLITS = ("train", "val", "test")

Trajectory = tuple[Any, ...]
"""A tuple of actions. An action is a number, a string, None or a tuple of those."""


def check_split(split: str) -> str:
    """Return ``split`` if it is ``train``, ``val`` or ``test``, and raise `InputError` if not."""
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    return split


@dataclass(frozen=True, eq=False)
class Context:
    """One problem, as the policy and the features see it. Subclass it to add fields.

    A context must hold neither the answer nor the gold trajectory, so that the policy cannot
    read them. The task keeps those, and looks them up by ``id``.

    Attributes:
        id: A name that is unique among all of the task's splits, and the same in every process.

    Example:
        >>> from dataclasses import dataclass
        >>> @dataclass(frozen=True, eq=False)
        ... class Bill(Context):
        ...     amount: int
        >>> Bill("train-0", amount=7)
        Bill(id='train-0', amount=7)
    """

    id: str


ContextT = TypeVar("ContextT", bound=Context)
