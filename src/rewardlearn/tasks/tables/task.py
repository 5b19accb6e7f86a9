"""What all tasks over tables share. A benchmark adds its files and chooses a grammar."""

import random
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar

from rewardlearn.core.task import Task, Trajectory
from rewardlearn.errors import InputError
from rewardlearn.progress import track
from rewardlearn.tasks.tables.example import Example
from rewardlearn.tasks.tables.language import (
    Answer,
    Expression,
    Program,
    execute,
    format_program,
    same_answer,
)
from rewardlearn.tasks.tables.linking import Linker
from rewardlearn.tasks.tables.question import Question
from rewardlearn.tasks.tables.search import SearchLimits
from rewardlearn.tasks.tables.search_pool import search_all
from rewardlearn.tasks.tables.space import ProgramSpace
from rewardlearn.tasks.tables.table import Table

MIN_WORD_COUNT = 5


class TableTask(Task[Question]):
    """Questions over tables. A success is a program of the grammar that gives the answer."""

    grammar: ClassVar[type[ProgramSpace[Any]]]

    def __init__(self, limits: SearchLimits) -> None:
        self._limits = limits
        self._splits: dict[str, Sequence[Question]] = {}
        self._answers: dict[str, Answer | None] = {}
        self._golds: dict[str, Program | None] = {}

    @abstractmethod
    def read_split(self, split: str) -> Sequence[Example]:
        """Read the examples of ``train``, ``val`` or ``test``."""

    def contexts(self, split: str) -> Sequence[Question]:
        if split not in self._splits:
            self._splits[split] = self.adopt(self.read_split(split))
        return self._splits[split]

    def adopt(self, examples: Sequence[Example]) -> Sequence[Question]:
        """Link each example's question to its table, and keep its answer and gold to ourselves."""
        by_table: dict[Table, list[Example]] = defaultdict(list)
        for example in examples:
            by_table[example.table].append(example)
            self._answers[example.id], self._golds[example.id] = example.answer, example.gold
        questions: dict[str, Question] = {}
        for table, group in track(by_table.items(), "link tables", len(by_table)):
            linker = Linker(table, self.grammar)
            questions |= {example.id: linker.link(example.id, example.text) for example in group}
        return [questions[example.id] for example in examples]

    def verify(self, context: Question, trajectory: Trajectory) -> bool:
        answer = self._answers[context.id]
        if answer is None or not context.space.allows(trajectory):
            return False
        return same_answer(execute(context.table, trajectory), answer)

    def has_answer(self, context: Question) -> bool:
        return self._answers[context.id] is not None

    def is_informative(self, context: Question) -> bool:
        """An empty answer teaches nothing: almost any wrong condition gives it."""
        return any(cell is not None for cell in self._answers[context.id] or ())

    def search(self, contexts: Sequence[Question]) -> Sequence[Sequence[Trajectory]]:
        return search_all(contexts, [self._answers[c.id] or () for c in contexts], self._limits)

    def failures(
        self, context: Question, successes: Sequence[Trajectory], count: int, rng: random.Random
    ) -> Sequence[Trajectory]:
        """Make near misses: successes with one expression replaced, added or dropped."""
        found: dict[Trajectory, None] = {}
        for _ in range(8 * count):
            program = list(rng.choice(successes))
            at, new = rng.randrange(len(program)), rng.choice(context.space.candidates).expression
            dropped, added = rng.choice([(1, [new]), (1, [new]), (0, [new]), (1, [])])
            program[at : at + dropped] = added
            if context.space.allows(program) and not self.verify(context, tuple(program)):
                found[tuple(program)] = None
                if len(found) == count:
                    break
        return list(found)

    def gold(self, context: Question) -> Trajectory | None:
        """Give the gold program with its filters, whose order is free, in the grammar's order."""
        if (gold := self._golds[context.id]) is None:
            return None
        positions = context.space.positions()
        return (*sorted(gold[:-1], key=lambda expression: positions.get(expression, -1)), gold[-1])

    def vocabulary(self) -> Sequence[str]:
        counts: Counter[str] = Counter()
        questions = self.contexts("train")
        for question in questions:
            counts.update(question.tokens)
        for table in dict.fromkeys(question.table for question in questions):
            counts.update(token for column in table.columns for token in column.tokens)
        return sorted(
            word for word, n in counts.items() if n >= MIN_WORD_COUNT and not word[0].isdecimal()
        )

    def restore(self, actions: Sequence[Any]) -> Trajectory:
        program = []
        for action in actions:
            match action:
                case [str(name), int(column), str() | float() | None as value]:
                    program.append(Expression(name, column, value))
                case [str(name), int(column), int(value)] if value.bit_length() < 1000:
                    program.append(Expression(name, column, float(value)))
                case _:
                    raise InputError("a program is a list of [operator, column, value or null]")
        return tuple(program)

    def describe(self, context: Question, trajectory: Trajectory) -> str:
        return format_program(context.table, trajectory)

    def describe_context(self, context: Question) -> str:
        return context.text.strip()
