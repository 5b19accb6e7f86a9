"""Read a file of samples, and group them by prompt."""

import hashlib
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rewardlearn import InputError, read_records
from rewardlearn.samples.fields import Line, Messages

MAX_SUCCESSES = 1024

log = logging.getLogger("rewardlearn.lm")


@dataclass(slots=True)
class Group:
    """All that a file says of one prompt.

    Attributes:
        id: A digest of the prompt, and so the same in any order of the lines.
        line: Where it first stands.
        content: The prompt.
        split: Its split, if the file says.
        answer: What a verifier is given, if the file says.
        successes: The other fields of each successful completion's line, as JSON to save memory.
        failures: The other completions.
        features: The user's numbers, by completion.
    """

    id: str
    line: int
    content: str | Messages
    split: str | None
    answer: Any = None
    successes: dict[str, str] = field(default_factory=dict)
    failures: dict[str, None] = field(default_factory=dict)
    features: dict[str, Mapping[str, float]] = field(default_factory=dict)


def read_groups(path: Path, names: Mapping[str, str], *, is_new: bool = False) -> list[Group]:
    """Read a file whose fields have these ``names``.

    In one that ``is_new`` to a trained run, a line needs no completion, and a completion with no
    verdict is a success.
    """
    groups: dict[str, Group] = {}
    repeats, disputes, unseen = 0, [], dict(names)
    for number, record in read_records(path):
        if is_new:  # an exported line has the usual names
            line = Line(record, {k: v for k, v in names.items() if v in record or k not in record})
        else:
            line, unseen = Line(record, names), {k: v for k, v in unseen.items() if v not in record}
        try:
            group = _group_of(line, number, groups, is_new)
            if is_new and not line.has_completion():
                continue
            completion = line.completion()
            success = (is_new and line.get("success") is None) or line.success()
            if completion in (group.successes if success else group.failures):
                repeats += 1
            elif completion in group.successes or completion in group.failures:
                disputes.append(number)
                _add(group, completion, line, success=False)
            else:
                _add(group, completion, line, success)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from error
    if not groups:
        raise InputError(f"{path} has no samples")
    for key, name in () if is_new else unseen.items():
        raise InputError(f"task.fields.{key}={name}, but no line of {path} has {name!r}")
    if repeats:
        log.info("%s repeats %s samples; the first of each counts", path, f"{repeats:,}")
    if disputes:
        message = (
            "%s has %d samples that both passed and failed (see line %d); they count as failed"
        )
        log.warning(message, path, len(disputes), disputes[0])
    return list(groups.values())


def _group_of(line: Line, number: int, groups: dict[str, Group], is_new: bool) -> Group:
    content, split = line.prompt(), None if is_new else line.split()
    key = hashlib.blake2b(json.dumps(content, sort_keys=True).encode(), digest_size=10).hexdigest()
    if (group := groups.get(key)) is None:
        first = next(iter(groups.values()), None)
        if first and (first.split is None) != (split is None):
            raise InputError(f"only one of this line and line {first.line} has a split")
        group = groups[key] = Group("new-" * is_new + key, number, content, split)
    if group.split != split:
        raise InputError(
            f"its split is {split or 'missing'}, but line {group.line} has the same prompt in "
            f"{group.split or 'none'}. A prompt belongs to one split."
        )
    if group.answer is None:
        group.answer = line.get("answer")
    return group


def _add(group: Group, completion: str, line: Line, success: bool) -> None:
    if features := line.features():
        group.features[completion] = features
    if not success:
        group.successes.pop(completion, None)
        group.failures[completion] = None
    elif len(group.successes) == MAX_SUCCESSES:
        raise InputError(f"the prompt is past the limit of {MAX_SUCCESSES:,} distinct successes")
    else:
        group.successes[completion] = json.dumps(line.others())
