"""Training methods: each is a list of stages and the settings that make it what it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Method:
    """A named bundle of settings.

    Attributes:
        summary: One line for ``rewardlearn plugins --check``.
        settings: Config keys, as ``rewardlearn.train`` takes them.
        stages: The stages to run, in order; by default the parent's, or else ``contrastive``
            (which runs only under ``contrastive=true``) and ``train``. Each is a registered
            stage, or a label whose stage and arguments stand under ``settings["stages"]``.
        parent: A method to start from, with the defaults that the task has for it.
    """

    summary: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    stages: tuple[str, ...] | None = None
    parent: str | None = None


REINFORCE = Method("On-policy samples with entropy, and no buffer.", {"objective": "rer"})

IML = Method("Every buffered success weighs the same.", {"objective": "iml"})

MML = Method("Maximise the total probability of the buffer.", {"objective": "mml"})

HARD_EM = Method("Train on the likeliest buffered success.", {"objective": "hard_em"})

MAPO = Method("Sum over the buffer, and sample outside it.", {"objective": "mapo"})

MAPOX = Method(
    "Fill the buffers by IML, then train a new policy on them by MAPO.",
    {"stages": {"cover": {"name": "train", "objective": "iml", "weighting": "none"}}},
    stages=("cover", "restart", "contrastive", "train"),
    parent="mapo",
)

MERL = Method(
    "Weigh successes by a reward that the meta-gradient learns.",
    {"objective": "mapo", "weighting": "posterior", "contrastive": True, "meta": {"enabled": True}},
)

FROZEN = Method(
    "The control for merl: the same, with no meta step.",
    {"meta": {"enabled": False}},
    parent="merl",
)

ES = Method(
    "Learn the reward by evolution strategies over short trainings, then train under it.",
    stages=("contrastive", "evolve", "train"),
    parent="frozen",
)

ORACLE = Method(
    "The ceiling: train on gold trajectories alone.",
    {"objective": "iml", "exploration": {"start": "gold", "grow": False}},
)
