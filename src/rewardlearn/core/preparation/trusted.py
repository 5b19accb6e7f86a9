"""Spend a task's strict verifier on a few contexts, whose labels the reward then learns from."""

import logging
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rewardlearn.core.buffers import TRUSTED, Buffer, Buffers
from rewardlearn.core.features import Featurizer
from rewardlearn.core.seeding import derive_seed
from rewardlearn.core.task import Context, Task, Trajectory
from rewardlearn.errors import InputError
from rewardlearn.progress import progress_bar

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrustedLabels:
    """The ``sound`` and the ``lucky`` successes of each trusted context, by the context's id."""

    sound: dict[str, list[Trajectory]] = field(default_factory=dict)
    lucky: dict[str, list[Trajectory]] = field(default_factory=dict)

    def statistics(self) -> dict[str, int]:
        """Count the contexts, the calls that gave a label, and the successes that were lucky."""
        sound, lucky = (sum(map(len, each.values())) for each in (self.sound, self.lucky))
        return {"contexts": len(self.sound), "calls": sound + lucky, "lucky": lucky}

    def sound_buffers(self, val: Buffers) -> list[Buffer]:
        """Make a buffer of the sound successes for each trusted context of ``val`` that has one."""
        return [
            _buffer(each.context, sound, val.featurizer)
            for each in val
            if (sound := self.sound.get(each.context.id))
        ]

    def lucky_buffer(self, context: Context, featurizer: Featurizer) -> Buffer:
        """Make a buffer of the lucky successes of one trusted context."""
        return _buffer(context, self.lucky[context.id], featurizer)


def gather_labels(task: Task[Any], val: Buffers, count: int, seed: int) -> TrustedLabels:
    """Ask the strict verifier about the successes of ``count`` contexts, drawn at random.

    With the same seed, a larger ``count`` takes in the contexts of a smaller one.
    """
    labels, solved = TrustedLabels(), [buffer for buffer in val if buffer]
    random.Random(derive_seed(seed, "trusted")).shuffle(solved)
    with progress_bar("strict verifier", min(count, len(solved))) as bar:
        for buffer in solved:
            if len(labels.sound) == count:
                break
            context = buffer.context
            verdicts = {each: task.verify_strictly(context, each) for each in buffer.trajectories}
            if known := {each: v for each, v in verdicts.items() if v is not None}:
                labels.sound[context.id] = [each for each in known if known[each]]
                labels.lucky[context.id] = [each for each in known if not known[each]]
                bar.update()
    _check(labels, type(task).__name__, count)
    log.info(describe_trusted(labels.statistics()))
    return labels


def describe_trusted(statistics: Mapping[str, int]) -> str:
    """Put `TrustedLabels.statistics` into a sentence."""
    return (
        f"This run has trusted labels for {statistics['contexts']:,} held-out contexts: of the "
        f"{statistics['calls']:,} successes that the strict verifier judged, "
        f"{statistics['lucky']:,} are lucky."
    )


def _check(labels: TrustedLabels, task: str, count: int) -> None:
    if not labels.sound:
        raise InputError(
            f"trusted labels were asked for, but {task} has none for any success of a held-out "
            "context. Define verify_strictly or gold; for task=samples, set task.audit to an "
            "audit that has labels for prompts of val."
        )
    if not any(labels.sound.values()):
        raise InputError(
            f"the strict verifier accepts no success of the {len(labels.sound):,} trusted "
            "contexts. Check it, trust more contexts, or raise exploration.capacity."
        )
    if len(labels.sound) < count:
        message = "Only %d held-out contexts have a success and a label, of the %d asked for"
        log.warning(message, len(labels.sound), count)


def _buffer(context: Context, trajectories: list[Trajectory], featurizer: Featurizer) -> Buffer:
    buffer = Buffer(context, len(trajectories), featurizer)
    for trajectory in trajectories:
        buffer.add(trajectory, TRUSTED)
    return buffer
