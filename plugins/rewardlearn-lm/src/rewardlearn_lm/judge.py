"""Programs written for release 0.1.0 import these names from here."""

from rewardlearn.samples.judge import Judge

__all__ = ["Judge"]
