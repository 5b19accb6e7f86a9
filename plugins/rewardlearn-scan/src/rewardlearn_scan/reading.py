"""Read SCAN's files, in which a line is ``IN: command OUT: actions``."""

import re
from dataclasses import dataclass

from rewardlearn import DataFile, InputError, read_text
from rewardlearn_scan.world import ACTIONS, MAX_ACTIONS, MAX_WORDS, Actions

_LINE = re.compile(r"\s*IN:(.*?)(?:OUT:(.*))?")


@dataclass(frozen=True)
class Example:
    """A command's ``words``, and its ``gold`` actions if the file has them."""

    words: tuple[str, ...]
    gold: Actions | None


def read_examples(file: DataFile, *, needs_gold: bool = True) -> list[Example]:
    """Read each line that is not blank."""
    examples = []
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        try:
            if line.strip():
                examples.append(_example(line, needs_gold))
        except InputError as error:
            raise InputError(f"{file}, line {number}: {error}") from error
    if not examples:
        raise InputError(f"{file} has no commands")
    return examples


def parse_actions(text: str) -> Actions:
    """Read the names of actions, separated by spaces."""
    names = text.split()
    if len(names) > MAX_ACTIONS:
        raise InputError(f"the sequence is past the limit of {MAX_ACTIONS} actions")
    for name in names:
        if name not in ACTIONS:
            raise InputError(f"{name[:40]!r} is not one of {', '.join(ACTIONS)}")
    return tuple(map(ACTIONS.index, names))


def _example(line: str, needs_gold: bool) -> Example:
    match = _LINE.fullmatch(line)
    words, gold = (
        (tuple(match[1].lower().split()), parse_actions(match[2] or "")) if match else ((), ())
    )
    if not words or (needs_gold and not gold):
        raise InputError("a line is IN: command OUT: actions")
    if len(words) > MAX_WORDS:
        raise InputError(f"the command is past the limit of {MAX_WORDS} words")
    return Example(words, gold or None)
