"""A context that is a piece of text."""

from dataclasses import dataclass

from rewardlearn.core.task import Context


@dataclass(frozen=True, eq=False)
class TextContext(Context):
    """A problem of a `TextTask`. The policy and the reward read its text, and nothing else.

    Attributes:
        text: The question or the instruction.

    Example:
        >>> TextContext("train-0", "turn it up, then double it").text
        'turn it up, then double it'
    """

    text: str
