"""Programs written for release 0.1.0 import these names from here."""

from rewardlearn.samples.messages import Messages
from rewardlearn.tasks.samples.prompt import Prompt

__all__ = ["Messages", "Prompt"]
