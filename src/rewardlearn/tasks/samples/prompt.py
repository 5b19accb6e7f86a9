"""What a policy and the features see of one problem."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rewardlearn import Context

Messages = list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Prompt(Context):
    """A prompt. Its trajectories have one action each: the whole text of a completion.

    Attributes:
        content: Text, or chat messages.
        features: The user's own numbers, by completion and then by name.
    """

    content: str | Messages
    features: Mapping[str, Mapping[str, float]]

    @property
    def text(self) -> str:
        """The prompt, or what its messages say but for the system's."""
        if isinstance(self.content, str):
            return self.content
        return "\n".join(each["content"] for each in self.content if each["role"] != "system")
