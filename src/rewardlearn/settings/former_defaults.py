"""The defaults that earlier releases had, so that their runs continue with the same command.

Every run stores ``defaults_of``, the release whose defaults it began under. When you change a
default, add an entry with the old value to `FORMER_DEFAULTS`. ``docs/contributing.md`` has an
example of each kind of entry.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rewardlearn.errors import unknown

RELEASES = ("0.1.0", "0.2.0")
"""The values of ``defaults_of``, oldest first. The last one stands for today's defaults."""


@dataclass(frozen=True)
class FormerDefault:
    """The old value of a default, and the place where that default is defined.

    With neither ``task``, ``method`` nor ``part``, the place is the `Config` class.

    Attributes:
        release: The last release that had the old value.
        settings: The old value, written as ``rewardlearn.train`` takes it. For a key or an
            argument that is new, give the value that behaves as that release did.
        task: The name of the task whose ``defaults`` changed.
        method: The name of the method whose settings or stages changed. Together with ``task``,
            it means that task's ``method_defaults`` for this method.
        part: The kind and the name of a part, such as ``("reward", "linear")``, whose
            constructor changed. ``settings`` then holds the constructor's arguments.
    """

    release: str
    settings: Mapping[str, Any]
    task: str | None = None
    method: str | None = None
    part: tuple[str, str] | None = None


FORMER_DEFAULTS: list[FormerDefault] = [
    FormerDefault("0.1.0", {"evaluation": {"starting_point": False}}),
    FormerDefault(
        "0.1.0",
        {"strength": 1.0, "exploration": {"keep": "first"}, "evaluation": {"rerank": 0.0}},
        method="merl",
    ),
    FormerDefault(
        "0.1.0",
        {"objective": {"name": "mapo", "samples": 0, "clip": 0.1}},
        task="wikisql",
        method="merl",
    ),
    FormerDefault("0.1.0", {"pairs": False}, part=("features", "scan_shape")),
    FormerDefault("0.1.0", {"train_on_zero": True}, part=("task", "wikisql")),
    FormerDefault("0.1.0", {"train_on_zero": True, "uncued_failures": True}, part=("task", "wtq")),
    FormerDefault(
        "0.1.0", {"train_on_zero": True, "uncued_failures": True}, part=("task", "tables")
    ),
    FormerDefault("0.1.0", {"former_reading": True}, part=("task", "tables")),
    FormerDefault("0.1.0", {"content_only": True, "signals": False}, part=("task", "samples")),
    FormerDefault("0.1.0", {"gradient_checkpointing": False}, part=("policy", "hf")),
]


def former_defaults(release: str) -> list[FormerDefault]:
    """List the entries that hold for a run of ``release``. A later one overrides an earlier one."""
    if release not in RELEASES:
        raise unknown("release for defaults_of", release, RELEASES)
    since = RELEASES[RELEASES.index(release) :]
    return [entry for each in reversed(since) for entry in FORMER_DEFAULTS if entry.release == each]
