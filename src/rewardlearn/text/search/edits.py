"""Edit trajectories: to make failures for a reward's fit, and to look for better successes."""

import random
from collections.abc import Sequence
from itertools import islice

from rewardlearn.core.task import Trajectory
from rewardlearn.text.context import TextContext
from rewardlearn.text.rules import ActionRules, Path
from rewardlearn.text.search.ledger import Verifier

TRIES_PER_FAILURE = 3
EDITED_SHARE = 0.25
"""The share of failures that are edits of a success. The others are random, and about as long.

Edits teach fine distinctions. Alone, they hide the coarse ones by which a reward gets started.
"""


def near_misses(
    rules: ActionRules,
    verify: Verifier,
    context: TextContext,
    successes: Sequence[Trajectory],
    count: int,
    rng: random.Random,
) -> list[Trajectory]:
    """Return up to ``count`` rejected trajectories: edited successes, and random ones."""
    menu, known = rules.menu(context), [rules.path(context, each) for each in successes]
    seen, failures = set(known), []
    for _ in range(TRIES_PER_FAILURE * count if known else 0):
        edited = rng.choice(known)
        if rng.random() < EDITED_SHARE:
            edited = _edited(edited, len(menu), rng)
        else:
            edited = tuple(rng.choices(range(len(menu)), k=len(edited) + rng.choice((0, 0, 1))))
        path = _repaired(edited[: rules.max_length], rules, context, rng)
        if path and path not in seen:
            seen.add(path)
            if not verify(context, trajectory := menu.trajectory(path)):
                failures.append(trajectory)
                if len(failures) == count:
                    break
    return failures


def neighbours(
    rules: ActionRules, context: TextContext, path: Path, most: int, rng: random.Random
) -> list[Path]:
    """List up to ``most`` allowed paths that differ by one changed, new, lost or moved action."""
    actions: Sequence[int] = range(len(rules.menu(context)))
    actions = actions if len(actions) <= most else rng.sample(actions, most)
    found: list[Path] = []
    for at in range(len(path) + 1):
        head, tail = path[:at], path[at:]
        found += [(*head, action, *rest) for action in actions for rest in (tail, tail[1:])]
        found += [head + tail[1:], head + tail[1::-1] + tail[2:]]
    found = [each for each in dict.fromkeys(found) if each != path]
    rng.shuffle(found)
    return list(islice((each for each in found if rules.allows(context, each)), most))


def _edited(path: Path, actions: int, rng: random.Random) -> Path:
    """Replace, insert, drop or swap an action, and with some chance go on to another edit."""
    result = list(path)
    while True:
        edit, at = (
            rng.choice(("replace", "replace", "insert", "drop", "swap")),
            rng.randrange(len(result)),
        )
        if edit == "swap":
            other = rng.randrange(len(result))
            result[at], result[other] = result[other], result[at]
        elif edit == "insert":
            result.insert(rng.randint(0, len(result)), rng.randrange(actions))
        elif edit == "drop" and len(result) > 1:
            del result[at]
        else:
            result[at] = rng.randrange(actions)
        if rng.random() < 0.5:
            return tuple(result)


def _repaired(path: Path, rules: ActionRules, context: TextContext, rng: random.Random) -> Path:
    """Replace each action that is not legal in its place by one that is."""
    if not rules.is_restricted:
        return path
    result: Path = ()
    for action in path:
        if not (following := rules.following(context, result)):
            break
        result += (action if action in following else rng.choice(following),)
    return result
