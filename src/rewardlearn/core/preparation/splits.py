"""Check a task's splits, and choose the contexts that the policy and the reward learn from."""

import logging
import random
from collections.abc import Sequence
from typing import Any, get_args

from rewardlearn.core.buffers import Buffers
from rewardlearn.core.features import Featurizer
from rewardlearn.core.seeding import derive_seed
from rewardlearn.core.task import SPLITS, Context, Task
from rewardlearn.errors import InputError

log = logging.getLogger(__name__)


def make_buffers(
    task: Task[Any], featurizer: Featurizer, capacity: int, meta_split: float, seed: int
) -> tuple[Buffers, Buffers]:
    """Return empty buffers to train the policy on, and empty buffers to judge the reward on.

    The second are those of ``val``, or with a ``meta_split`` that share of ``train``.
    """
    # The test split is read too, so that a fault in it shows before training and not after.
    splits = {split: task.contexts(split) for split in SPLITS}
    seen: set[str] = set()
    for split, contexts in splits.items():
        if not contexts and split != "test":
            raise InputError(f"the {split} split is empty")
        for context in contexts:
            if not isinstance(context.id, str):
                raise InputError(f"a context's id must be a string, not {context.id!r}")
            if context.id in seen:
                raise InputError(f"two contexts have the id {context.id!r}; ids must be unique")
            if split != "test" and not task.has_answer(context):
                raise InputError(f"context {context.id} of the {split} split has no answer")
            seen.add(context.id)
    if not isinstance(task.gold(splits["train"][0]), tuple | None):
        raise InputError(f"{type(task).__name__}.gold must give a tuple, or None")
    for features in featurizer.sets:
        check_context_type(features, splits["train"][0])
    train, val = ([c for c in splits[name] if task.is_informative(c)] for name in SPLITS[:2])
    if left_out := len(splits["train"]) - len(train):
        log.info("Leaving out %s training contexts that teach nothing", f"{left_out:,}")
    if meta_split:
        train, val = _hold_out(train, meta_split, seed)
    return Buffers(train, capacity, featurizer), Buffers(val, capacity, featurizer)


def check_context_type(part: object, context: Context) -> None:
    """Refuse a part that is declared for other contexts, as in ``FeatureSet[Question]``."""
    for base in getattr(part, "__orig_bases__", ()):
        for wanted in get_args(base):
            if (
                isinstance(wanted, type)
                and issubclass(wanted, Context)
                and not isinstance(context, wanted)
            ):
                raise InputError(
                    f"{type(part).__name__} is for another task: it reads a context of type "
                    f"{wanted.__name__}, and this task's are of type {type(context).__name__}"
                )


def _hold_out(
    contexts: Sequence[Context], share: float, seed: int
) -> tuple[list[Context], list[Context]]:
    count = round(share * len(contexts))
    if not 0 < count < len(contexts):
        raise InputError(f"meta_split={share} of {len(contexts)} contexts leaves one side empty")
    held = set(random.Random(derive_seed(seed, "meta_split")).sample(range(len(contexts)), count))
    kept = [context for i, context in enumerate(contexts) if i not in held]
    return kept, [contexts[i] for i in sorted(held)]
