"""The trajectories that a text task allows: its actions, and which of them may come next."""

import math
from collections.abc import Callable, Iterable, Iterator, Set
from typing import Any

import numpy as np

from rewardlearn.core.task import Trajectory
from rewardlearn.errors import InputError
from rewardlearn.text.context import TextContext

Path = tuple[int, ...]
"""A trajectory as the positions of its actions in a `Menu`."""

Legal = Callable[[Any, Trajectory], Iterable[Any] | bool]

MAX_LENGTH = 256
MAX_ACTIONS = 10_000
MAX_REMEMBERED_BYTES, ENTRY_BYTES = 60_000_000, 300
"""The memory for the answers of a task's ``legal``, and about what each needs for its key."""


class Menu:
    """The distinct actions of one context, in a fixed order."""

    def __init__(self, actions: Iterable[Any]) -> None:
        self.actions = tuple(dict.fromkeys(actions))
        self.positions = {action: i for i, action in enumerate(self.actions)}

    def __len__(self) -> int:
        return len(self.actions)

    def trajectory(self, path: Iterable[int]) -> Trajectory:
        """Return the actions at the positions of ``path``."""
        return tuple(map(self.actions.__getitem__, path))


class ActionRules:
    """What a policy and a search may know of a `TextTask`. It holds none of the task's answers.

    Args:
        name: The task's name, for error messages.
        actions: The actions, or a function from a context to its actions.
        max_length: The most actions in a trajectory.
        legal: Gives the actions that may follow a prefix; see `TextTask.legal`.
    """

    def __init__(
        self,
        name: str,
        actions: Iterable[Any] | Callable[[Any], Iterable[Any]],
        max_length: int,
        legal: Legal | None = None,
    ) -> None:
        if type(max_length) is not int or not 1 <= max_length <= MAX_LENGTH:
            raise InputError(
                f"{name}.max_length must be a whole number from 1 to {MAX_LENGTH}, the most "
                f"actions in a trajectory, not {max_length!r}"
            )
        self.name, self.max_length, self._legal = name, max_length, legal
        self._actions = actions if callable(actions) else _menu(actions, f"{name}.actions")
        self._menus: dict[tuple[str, str], Menu] = {}
        self._allowed: dict[tuple[str, str, Path], bytes] = {}

    @property
    def is_restricted(self) -> bool:
        """Whether the actions that may come next depend on those before."""
        return self._legal is not None

    def menu(self, context: TextContext) -> Menu:
        """Return the actions of ``context``."""
        if isinstance(self._actions, Menu):
            return self._actions
        key = context.id, context.text
        if key not in self._menus:
            source = f"{self.name}.actions, for context {context.id},"
            self._menus[key] = _menu(self._actions(context), source)
        return self._menus[key]

    def allowed(self, context: TextContext, prefix: Path) -> bytes:
        """Return a byte for each action of the menu: 1 if it may follow ``prefix``, and else 0."""
        if len(prefix) >= self.max_length or self._legal is None:
            return bytes([len(prefix) < self.max_length]) * len(self.menu(context))
        key = context.id, context.text, prefix
        if (allowed := self._allowed.get(key)) is None:
            if len(self._allowed) * (ENTRY_BYTES + len(self.menu(context))) >= MAX_REMEMBERED_BYTES:
                self._allowed.clear()
            allowed = self._allowed[key] = self._ask(self._legal, context, prefix)
        return allowed

    def following(self, context: TextContext, prefix: Path) -> list[int]:
        """List the positions of the actions that may follow ``prefix``."""
        return [i for i, is_allowed in enumerate(self.allowed(context, prefix)) if is_allowed]

    def allows(self, context: TextContext, path: Path) -> bool:
        """Say whether ``path`` has an allowed length, and each action may follow those before."""
        if not 1 <= len(path) <= self.max_length:
            return False
        return not self.is_restricted or all(
            self.allowed(context, path[:i])[action] for i, action in enumerate(path)
        )

    def path(self, context: TextContext, trajectory: Trajectory) -> Path:
        """Find the actions of ``trajectory`` in the menu, refusing one that breaks the rules."""
        positions = self.menu(context).positions
        path = tuple([positions.get(action, -1) for action in trajectory])
        if -1 in path:
            fault = f"{trajectory[path.index(-1)]!r} is not among its actions"
        elif not 1 <= len(path) <= self.max_length:
            fault = f"a trajectory has 1 to max_length = {self.max_length} actions"
        elif not self.allows(context, path):
            fault = "its method legal rules that out"
        else:
            return path
        raise InputError(
            f"{self.name} does not allow {trajectory!r:.200} in context {context.id}: {fault}"
        )

    def paths(self, context: TextContext, most: int) -> list[Path] | None:
        """List every allowed path, shortest first, unless there are more than ``most``."""
        found: list[Path] = []
        for path in self._breadth_first(context):
            if len(found) == most:
                return None
            found.append(path)
        return found

    def _breadth_first(self, context: TextContext) -> Iterator[Path]:
        level: list[Path] = [()]
        for _ in range(self.max_length):
            prefixes, level = level, []
            for prefix in prefixes:
                longer = [(*prefix, action) for action in self.following(context, prefix)]
                yield from longer
                level += longer

    def _ask(self, legal: Legal, context: TextContext, path: Path) -> bytes:
        menu = self.menu(context)
        prefix, allowed = menu.trajectory(path), bytearray(len(menu))
        try:
            answer = legal(context, prefix)
        except (ArithmeticError, LookupError) as error:
            raise InputError(
                f"{self.name}.legal raised {type(error).__name__} ({error}) for the prefix "
                f"{prefix!r:.200} in context {context.id}. The first prefix is the empty one."
            ) from error
        if isinstance(answer, bool | np.bool_):
            allowed[:] = [bool(legal(context, (*prefix, action))) for action in menu.actions]
        elif isinstance(answer, str) or not isinstance(answer, Iterable):
            raise InputError(
                f"{self.name}.legal must return a list of the actions that may follow a prefix, "
                f"but gave {answer!r:.100} after {prefix!r:.200} in context {context.id}"
            )
        else:
            for action in answer:
                if not _is_action(action) or action not in menu.positions:
                    raise InputError(
                        f"{self.name}.legal gave {action!r:.100} after {prefix!r:.200} in context "
                        f"{context.id}, which is not among that context's actions"
                    )
                allowed[menu.positions[action]] = 1
        if not (path or any(allowed)):
            raise InputError(f"{self.name}.legal allows no first action in context {context.id}")
        return bytes(allowed)


def _menu(actions: object, source: str) -> Menu:
    if isinstance(actions, str) or not isinstance(actions, Iterable):
        raise InputError(
            f'{source} must be a tuple or a list of actions, such as ("up", "down"), '
            f"not {actions!r:.100}"
        )
    # The order of a set of strings differs between processes.
    listed = sorted(actions, key=repr) if isinstance(actions, Set) else list(actions)
    if not 1 <= len(listed) <= MAX_ACTIONS:
        raise InputError(f"{source} has {len(listed):,} actions, and needs 1 to {MAX_ACTIONS:,}")
    for action in listed:
        if not _is_action(action):
            raise InputError(
                f"{source} has the action {action!r:.100}, of type {type(action).__name__}. To be "
                "stored, an action must be a string, a finite Python number or a tuple of those."
            )
    return Menu(listed)


def _is_action(action: object) -> bool:
    if isinstance(action, str | int | None):
        return True
    if isinstance(action, tuple):
        return all(map(_is_action, action))
    return isinstance(action, float) and math.isfinite(action)
