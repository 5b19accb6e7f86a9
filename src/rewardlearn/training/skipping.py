"""Skip updates whose gradient is not finite, and stop training if that persists."""

import logging
from dataclasses import dataclass, field

from torch import Tensor, nn

from rewardlearn.errors import TrainingError

MAX_SKIPPED_IN_A_ROW = 10

log = logging.getLogger(__name__)


@dataclass
class SkippedUpdates:
    """Counts the skipped updates, under the keys ``policy`` and ``reward``.

    Attributes:
        total: All skipped updates.
        in_a_row: Those since the last update that was made.
    """

    total: dict[str, int] = field(default_factory=dict)
    in_a_row: dict[str, int] = field(default_factory=dict)

    def allows(self, gradient: Tensor, part: str, module: nn.Module, step: int) -> bool:
        """Say whether ``gradient`` may update ``module``, and count it under ``part`` if not."""
        if gradient.norm().isfinite():
            self.in_a_row.pop(part, None)
            return True
        for counts in (self.total, self.in_a_row):
            counts[part] = counts.get(part, 0) + 1
        what = "the meta-gradient" if part == "reward" else "the policy's loss or gradient"
        if self.in_a_row[part] >= MAX_SKIPPED_IN_A_ROW:
            raise TrainingError(
                f"{what} was not finite {MAX_SKIPPED_IN_A_ROW} times in a row, last at step "
                f"{step}. No such update was made or saved. Try a lower learning rate, and check "
                f"the {type(module).__name__} on the data."
            )
        if self.total[part] == 1:
            log.warning(
                "Skipping the update at step %d, because %s is not finite. Any further ones are "
                "counted without a warning.",
                step,
                what,
            )
        return False
