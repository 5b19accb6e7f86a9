"""Ask which output is right where samples disagree, and turn the answers into labels and tests."""

import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rewardlearn.audit.evidence import Split
from rewardlearn.audit.examiner import text_key
from rewardlearn.audit.spool import Positions, Spool
from rewardlearn.audit.store import Store
from rewardlearn.errors import InputError
from rewardlearn.samples.formats import read_rows
from rewardlearn.samples.sample import Sample

NONE_IS_RIGHT, INVALID_INPUT = "none", "invalid"


@dataclass(frozen=True)
class Question:
    """Which output is right for this input?

    Attributes:
        sample: Any sample of the prompt.
        positions: The positions of the prompt's accepted samples.
        split: The input and its outputs.
    """

    sample: Sample
    positions: Positions
    split: Split

    @property
    def id(self) -> str:
        """A name that changes with the input or its outputs, so no answer fits another question."""
        outputs = [each.text for each in self.split.outcomes]
        return text_key(f"{self.sample.prompt_id} {self.split.input} {outputs}")

    @property
    def options(self) -> dict[str, int]:
        """The position among the outcomes of each output that can be chosen, by its letter."""
        outputs = [i for i, each in enumerate(self.split.outcomes) if not each.is_failure]
        return dict(zip(string.ascii_uppercase, outputs, strict=False))

    @property
    def failing(self) -> int:
        """How many samples fail on the input. Any answer but ``invalid`` makes them lucky."""
        outcomes, choices = self.split.outcomes, self.split.choices
        return sum(choices.count(i) for i, each in enumerate(outcomes) if each.is_failure)

    def as_line(self) -> dict[str, Any]:
        """Give its line of ``questions.jsonl``."""
        outputs = {
            letter: {"output": self.split.outcomes[i].text, "samples": self.split.choices.count(i)}
            for letter, i in self.options.items()
        }
        return {
            "question": self.id,
            "answer": None,
            "input": self.split.input,
            "outputs": outputs,
            "failing_samples": self.failing,
            "prompt": self.sample.prompt,
        }


@dataclass(frozen=True)
class Answer:
    """The user's ``choice`` for a question, and the ``place`` where it is written."""

    choice: str
    place: str


@dataclass
class Consequences:
    """What follows from the answers.

    Attributes:
        lucky: The positions of the samples whose output was wrong. A sample with the right output
            is not thereby sound, since it may be wrong on another input.
        tests: A new test for each answer that names an output.
    """

    lucky: set[int] = field(default_factory=set)
    tests: list[dict[str, Any]] = field(default_factory=list)


def read_answers(paths: Sequence[Path]) -> dict[str, Answer]:
    """Read lines of ``question`` and ``answer``. One whose answer is null is skipped."""
    answers: dict[str, Answer] = {}
    for place, row in chain.from_iterable(map(read_rows, paths)):
        for key in sorted({"question", "answer"} - row.keys()):
            raise InputError(f"{place}: {key!r} is missing; fill in a line of questions.jsonl")
        if choice := str(row["answer"] or "").strip().lower():
            earlier = answers.setdefault(str(row["question"]), Answer(choice, place))
            if earlier.choice != choice:
                raise InputError(f"{place}: {earlier.place} answers the same question otherwise")
    if not answers:
        raise InputError(
            f"{paths[0]} answers no question: set `answer` to the right output's letter"
        )
    return answers


def questions_by_prompt(
    spool: Spool, digests: Sequence[str], store: Store, contested: Positions
) -> Iterator[list[Question]]:
    """Yield each prompt's questions, beginning with the prompt whose samples are most divided."""
    for prompt in np.argsort(-contested, kind="stable")[: np.count_nonzero(contested)].tolist():
        positions = spool.accepted_of(prompt)
        sample = spool[positions[0]]
        yield [Question(sample, positions, split) for split in store.splits(digests[prompt])]


def apply_answers(
    questions: Iterator[list[Question]], answers: Mapping[str, Answer]
) -> Consequences:
    """Find the question of each answer, and draw its consequences."""
    consequences, unused = Consequences(), dict(answers)
    for question in (each for own in questions for each in own):
        if answer := unused.pop(question.id, None):
            _apply(question, answer, consequences)
        if not unused:
            return consequences
    name, answer = next(iter(unused.items()))
    raise InputError(
        f"{answer.place}: this audit has no question {name!r:.40}. A question changes with its "
        "prompt's samples, and is asked only under --execute."
    )


def _apply(question: Question, answer: Answer, consequences: Consequences) -> None:
    right = question.options.get(answer.choice.upper())
    if right is None and answer.choice not in (NONE_IS_RIGHT, INVALID_INPUT):
        raise InputError(
            f"{answer.place}: the answer must be {', '.join(question.options)}, "
            f"{NONE_IS_RIGHT!r} if no output is right, or {INVALID_INPUT!r} if the prompt does "
            f"not allow the input, not {answer.choice!r:.40}"
        )
    if answer.choice == INVALID_INPUT:
        return
    pairs = zip(question.positions.tolist(), question.split.choices, strict=True)
    wrong = [position for position, choice in pairs if choice not in (None, right)]
    consequences.lucky.update(wrong)
    if right is not None and (test := question.split.outcomes[right].test):
        sample = question.sample
        about = {"prompt": sample.prompt, "entry_point": sample.entry_point}
        known = {key: value for key, value in about.items() if value}
        consequences.tests.append({"question": question.id, **known, **test, "rejects": len(wrong)})
