"""Turn a record that an earlier release stored into today's, before it is validated.

This is the only module that knows what earlier releases did. Records are plain dicts, so nothing
here needs torch, and nothing that a record names is imported.
"""

import base64
import copy
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rewardlearn.errors import InputError

Record = dict[str, Any]
Step = Callable[[Record], None]

FORMATS = {"checkpoint": 2, "config": 2, "lightning": 2, "results": 1, "audit": 2}
"""Today's format of each kind of record. A record that names no format has the first."""

STEPS: list[tuple[str, int, Step]] = []
"""Each step, after the kind and the format of the records that it changes."""

IDS_ONLY = "ids:"
"""Marks a stored fingerprint that may be a hash of the contexts' ids alone."""


def migrate(kind: str, stored: Mapping[str, Any]) -> Record:
    """Return a stored record as today's release would have written it.

    Example:
        >>> migrate("lightning", {"seed": 0})
        {'seed': 0, 'task_state': {}, 'format': 2}
    """
    found, newest = stored.get("format", 1), FORMATS[kind]
    if not isinstance(found, int) or found > newest:
        raise InputError(
            f"it has format {found!r:.20}, and this release reads up to {newest}; "
            "upgrade rewardlearn"
        )
    # A checkpoint is too large to copy whole, so its steps replace values instead of editing them.
    record = copy.deepcopy(dict(stored)) if kind == "config" else dict(stored)
    for of_kind, of_format, step in STEPS:
        if of_kind == kind and of_format >= found:
            step(record)
    return record | {"format": newest}


def migrate_findings(connection: sqlite3.Connection, in_place: bool) -> None:
    """Give an audit's database of format 1 today's table ``prompts``, if only for this connection.

    It has the latest finding of each prompt, whose signals are in the order of the input. The rest
    was a cache, which a new audit fills again.
    """
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    if "findings" in tables and "prompts" not in tables:
        connection.executescript(
            f"CREATE {'' if in_place else 'TEMP'} TABLE prompts (key PRIMARY KEY, content);"
            "INSERT OR REPLACE INTO prompts SELECT prompt_key, "
            """'{"rejected":' || rejected || ',"signals":' || signals || '}' """
            "FROM findings ORDER BY rowid;"
        )


def _step(kind: str, of_format: int) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        STEPS.append((kind, of_format, step))
        return step

    return register


# Format 1 was written by releases 0.1.0 and 0.2.0. Only the latter's configs have `defaults_of`.

_MOVED = {
    "rewardlearn.training.stages:": "rewardlearn.stages.stages:",
    "rewardlearn.training.ablation:": "rewardlearn.stages.ablation:",
    "rewardlearn.training.evolution:": "rewardlearn.stages.evolution:",
    "rewardlearn_lm.task:": "rewardlearn.tasks.samples.task:",
    "rewardlearn_lm.features:": "rewardlearn.tasks.samples.features:",
    "rewardlearn_lm.verifiers:": "",  # they go by their own names
    "rewardlearn.tasks.tables.": "rewardlearn_tables.",
}
"""How a ``module:object`` began, and how it begins today."""

_IMPLIED_ARGUMENTS: dict[tuple[str, str], Record] = {
    ("features", "alignment"): {"grammar": False, "listener": False, "guard_padding": False},
    ("features", "scan_shape"): {"pairs": False},
    ("policy", "hf"): {
        "chat_template_kwargs": None,
        "shard": False,
        "server_model": None,
        "server_timeout": 300.0,
        "server_retries": 4,
    },
    ("task", "samples"): {
        "content_only": True,
        "signals": False,
        "audit": None,
        "threshold": None,
        "filter": None,
        "thinking": None,
        "prompts_alone": False,
    },
    ("task", "tables"): {
        "train_on_zero": True,
        "uncued_failures": True,
        "former_reading": True,
        "encoding": None,
        "header_row": None,
        "column_types": None,
    },
    ("task", "wikisql"): {"train_on_zero": True},
    ("task", "wtq"): {"train_on_zero": True, "uncued_failures": True},
}
"""The arguments that parts have gained, each with the value that a run without it implies."""

_SECOND_THOUGHTS = (
    *("mistake", "an error", "oversight", "typo", "apolog", "misinterpret", "misunderst"),
    *("re-evaluat", "reevaluat", "re-examin", "reexamin", "reconsider", "recheck", "upon review"),
    *("it seems", "closest", "not among", "does not match", "doesn't match"),
)
"""The phrases that the signal of this name looked for, which a run's weight for it depends on."""

_HASHED_WHOLE = ("maze", "samples", "scan", "tables", "wikisql", "wtq")
"""The tasks of release 0.1.0 whose fingerprints covered their data, and have not changed."""


def _parts(config: Record) -> Iterator[tuple[str, Record]]:
    for kind in ("task", "policy", "objective", "reward", "reward_optimizer"):
        yield kind, config[kind]
    yield from (("features", part) for part in config["features"])
    yield from (("stage", part) for part in config["stages"].values())


@_step("config", 1)
def _drop_the_release(config: Record) -> None:
    config.pop("defaults_of", None)


@_step("config", 1)
def _rename_moved_parts(config: Record) -> None:
    for _, part in _parts(config):
        for key in part.keys() & {"name", "verifier"}:
            for old, new in _MOVED.items():
                if isinstance(part[key], str) and part[key].startswith(old):
                    part[key] = new + part[key].removeprefix(old)


@_step("config", 1)
def _write_in_implied_arguments(config: Record) -> None:
    for kind, part in _parts(config):
        for name, value in _IMPLIED_ARGUMENTS.get((kind, part["name"]), {}).items():
            part.setdefault(name, value)


@_step("config", 1)
def _leave_the_starting_point_out(config: Record) -> None:
    """Release 0.1.0 never chose the policy of ``init_from`` as its best checkpoint."""
    config["evaluation"].setdefault("starting_point", False)


@_step("checkpoint", 1)
def _mark_hashes_of_ids(checkpoint: Record) -> None:
    """In release 0.1.0, the default fingerprint was a hash of the contexts' ids."""
    config = checkpoint["config"]
    if "defaults_of" not in config and config["task"]["name"] not in _HASHED_WHOLE:
        hashes = checkpoint["fingerprints"].items()
        checkpoint["fingerprints"] = {split: IDS_ONLY + each for split, each in hashes}


@_step("checkpoint", 1)
@_step("lightning", 1)
def _add_an_empty_task_state(checkpoint: Record) -> None:
    checkpoint["task_state"] = {}


@_step("checkpoint", 1)
def _tell_a_samples_task_what_its_run_used(checkpoint: Record) -> None:
    """These runs stored no signals, and their files were read by other rules than today's."""
    name = checkpoint["config"]["task"]["name"]
    if name == "samples" or name.endswith(".task:SamplesTask"):
        hashes = checkpoint["fingerprints"].items()
        checkpoint["fingerprints"] = {split: each.removeprefix(IDS_ONLY) for split, each in hashes}
        earlier = {
            "fingerprints": checkpoint["fingerprints"],
            "features": checkpoint["model"]["given"],
            "second_thoughts": list(_SECOND_THOUGHTS),
            "buffers": base64.b64encode(checkpoint["buffers"].numpy().tobytes()).decode(),
        }
        checkpoint["task_state"] = {"earlier": earlier}


@_step("checkpoint", 1)
def _keep_the_calibration_as_findings(checkpoint: Record) -> None:
    progress = checkpoint["progress"] = dict(checkpoint["progress"])
    for prefix in ("", "inherited_"):
        if weights := progress.pop(f"{prefix}calibration", None):
            progress[f"{prefix}findings"] = {"calibration": {"weights": weights}}
