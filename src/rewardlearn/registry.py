"""Find parts by name through entry points, importing only the ones that are chosen."""

import importlib
import sys
from dataclasses import dataclass
from functools import cache, reduce
from importlib import metadata
from pathlib import Path
from typing import Any

from rewardlearn.errors import InputError, unknown

GROUPS = {
    "task": "rewardlearn.tasks",
    "method": "rewardlearn.methods",
    "policy": "rewardlearn.policies",
    "objective": "rewardlearn.objectives",
    "reward": "rewardlearn.rewards",
    "reward_optimizer": "rewardlearn.reward_optimizers",
    "features": "rewardlearn.features",
    "stage": "rewardlearn.stages",
    "signal": "rewardlearn.signals",
}
"""The entry-point group of each kind of part."""


@dataclass(frozen=True, order=True)
class Entry:
    """A name that an installed package offers, and the ``module:object`` behind it."""

    kind: str
    name: str
    package: str
    target: str

    def load(self) -> Any:
        """Import the entry."""
        return _import(self.target, f"{self.kind} {self.name!r} of package {self.package}")


_installed = cache(metadata.entry_points)


@cache
def _package(distribution: metadata.Distribution | None) -> str:
    """Reading a name parses all of the package's metadata, its README included."""
    return distribution.name if distribution else "unknown"


def entries(kind: str) -> list[Entry]:
    """List the installed parts of one kind, from package metadata alone."""
    return sorted(
        Entry(kind, point.name, _package(point.dist), point.value)
        for point in _installed().select(group=GROUPS[kind])
    )


def load(kind: str, name: str) -> Any:
    """Import the part that ``name`` stands for: a registered name, or ``module:object``."""
    if ":" in name:
        return import_object(name, kind)
    offered = entries(kind)
    matches = [entry for entry in offered if entry.name == name]
    if not matches:
        raise unknown(kind, name, {entry.name for entry in offered})
    if len(matches) > 1:
        owners = " and ".join(f"{entry.package} ({entry.target})" for entry in matches)
        raise InputError(
            f"{kind} {name!r} is registered by {owners}. "
            "Uninstall one, or name the one that you mean as module:object."
        )
    return matches[0].load()


def import_object(target: str, kind: str) -> Any:
    """Import a user's ``module:object``, which an error calls a ``kind``."""
    # A console script does not look in the working folder, where a quick try is likely to lie.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return _import(target, f"{kind} {target!r}")


def _import(target: str, description: str) -> Any:
    module, _, attribute = target.partition(":")
    try:
        return reduce(getattr, attribute.split("."), importlib.import_module(module))
    except Exception as error:
        raise InputError(f"cannot load {description}: {type(error).__name__}: {error}") from error
