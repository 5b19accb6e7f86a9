"""Programs written for release 0.1.0 import these names from here."""

from rewardlearn.samples.verifiers import BUILT_IN, exact_match, final_number

__all__ = ["BUILT_IN", "exact_match", "final_number"]
