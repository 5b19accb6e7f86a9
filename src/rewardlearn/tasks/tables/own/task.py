"""Train on a user's own questions and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from rewardlearn.core.task import Trajectory
from rewardlearn.core.task.conventions import Conventions, DateOrder, Decimal
from rewardlearn.errors import InputError
from rewardlearn.files.jsonl import json_line
from rewardlearn.tasks.tables.defaults import by_method
from rewardlearn.tasks.tables.example import Example
from rewardlearn.tasks.tables.language.expression import Answer
from rewardlearn.tasks.tables.own.questions import Entry, read_entries
from rewardlearn.tasks.tables.own.splitting import assign_splits
from rewardlearn.tasks.tables.question import Question
from rewardlearn.tasks.tables.sheets.conventions import date_readings, number_readings, respell_text
from rewardlearn.tasks.tables.sheets.tables import read_table
from rewardlearn.tasks.tables.table import Table
from rewardlearn.tasks.tables.wtq.base import RawTableTask
from rewardlearn.tasks.tables.wtq.matching import Item, canonical_spelling, read_item


class OwnTablesTask(RawTableTask):
    """Your own questions and answers, over CSV, TSV or xlsx tables.

    Args:
        data_path: The file of questions, with the columns ``question``, ``table``, ``answer`` and
            optionally ``split``. A table's path is relative to this file.
        decimal: How to read ``1.234`` if the table's other cells do not settle it.
        dates: How to read ``01/02/2024`` if the table's other cells do not settle it.
        search_width: How many partial programs of each length the search keeps.
        search_keep: How many successes it keeps for each question.
        train_on_zero: Whether to train on questions whose answer is 0, which counting the rows of
            almost any wrong condition gives.
        uncued_failures: Whether the contrastive fit's failures may use an operator without its
            cue word, which the search never does.
    """

    defaults: ClassVar[Mapping[str, Any]] = {
        **RawTableTask.defaults,
        "steps": 200,
        "optimizer": {"lr": 0.002, "decay": 0.6, "weight_decay": 0.05},
        "evaluation": {"every": 20},
    }
    method_defaults = by_method(defaults)

    def __init__(
        self,
        data_path: Path | None = None,
        decimal: Decimal | None = None,
        dates: DateOrder | None = None,
        search_width: int = 48,
        search_keep: int = 12,
        train_on_zero: bool = False,
        uncued_failures: bool = False,
    ) -> None:
        super().__init__(search_width, search_keep, train_on_zero, uncued_failures)
        self._data_path, self.conventions = data_path, Conventions(decimal, dates)
        self._tables: dict[Path, tuple[Table, Conventions]] = {}

    @cached_property
    def _examples(self) -> list[tuple[str, Example]]:
        if self._data_path is None:
            raise InputError("task tables needs your file of questions: set data_path=FILE")
        path = Path(self._data_path)
        entries = read_entries(path)
        for entry in entries:
            if entry.answer is None:
                raise InputError(f"{path}, line {entry.line}: the answer is missing")
        examples = (self._example(entry, path, "line ") for entry in entries)
        return list(zip(assign_splits(entries, str(path)), examples, strict=True))

    def _example(self, entry: Entry, source: Path, prefix: str) -> Example:
        try:
            path = source.parent / Path(entry.table).expanduser()
            if path not in self._tables:
                sheet, conventions = read_table(path, self.conventions)
                self._tables[path] = self.make_table(sheet), conventions
            table, conventions = self._tables[path]
            text, order = respell_text(entry.question, conventions), conventions.dates or ""
            items = (date_readings(str(item)).get(order, item) for item in entry.answer or ())
            return Example(f"{prefix}{entry.line}", text, table, tuple(items) or None, gold=None)
        except (InputError, RuntimeError) as error:  # the latter for an unknown ~user
            raise InputError(f"{source}, line {entry.line}: {error}") from error

    def read_split(self, split: str) -> Sequence[Example]:
        return [example for name, example in self._examples if name == split]

    def read_questions(self, path: Path) -> Sequence[Question]:
        return self.adopt([self._example(e, path, f"{path.name}:") for e in read_entries(path)])

    def targets(self, answer: Answer) -> Sequence[Item]:
        return [_target(str(item)) for item in answer]

    def format_prediction(self, context: Question, trajectory: Trajectory | None) -> str:
        answer = self.answer(context, trajectory) if trajectory else ()
        program = trajectory and self.describe(context, trajectory)
        return json_line(
            {"id": context.id, "question": context.text, "answer": answer, "program": program}
        )


def _target(text: str) -> Item:
    """Accept an answer in any of its readings, and a number that was rounded as it is written."""
    spellings = [*number_readings(text).values(), *date_readings(text).values()]
    spellings = [canonical_spelling(each) or each for each in spellings]
    readings = []
    for spelling in dict.fromkeys(spellings or [canonical_spelling(text) or text]):
        item = replace(read_item(text, spelling), is_strict=True)
        if item.number is not None and (decimals := _decimals(text, spelling)):
            item = replace(item, tolerance=0.5001 * 10**-decimals)
        readings.append(item)
    return replace(readings[0], others=tuple(readings[1:]))


def _decimals(text: str, spelling: str) -> int:
    """Count the digits after the decimal mark, trailing zeros too."""
    whole = spelling.partition(".")[0]
    digits = sum(map(str.isdecimal, text)) - sum(map(str.isdecimal, whole))
    return max(digits, len(spelling.partition(".")[2])) if "e" not in text.lower() else 0
