"""SCAN as a task whose verifier sees only how a sequence ends."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from rewardlearn import (
    DataFile,
    InputError,
    Predictor,
    Probe,
    Task,
    Trajectory,
    check_range,
    derive_seed,
    open_dataset,
)
from rewardlearn_scan.reading import Example, parse_actions, read_examples
from rewardlearn_scan.search import near_misses, sequences_with
from rewardlearn_scan.world import (
    ACTIONS,
    MAX_ACTIONS,
    MAX_WORDS,
    Actions,
    Command,
    Outcome,
    outcome,
)

_STEMS = {"simple": "simple", "length": "length", "add_jump": "addprim_jump"}


class ScanTask(Task[Command]):
    """SCAN (Lake and Baroni, 2018), judged by position, heading and the count of each move.

    ``gold_match`` is SCAN's own metric, exact match.

    Args:
        data_path: A folder or an archive with the files of github.com/brendenlake/SCAN.
        split: Which of its divisions into training and test commands to use.
        val: The training commands to hold out, but at most a tenth of them.
    """

    defaults: ClassVar[Mapping[str, Any]] = {
        "policy": "gtrxl",
        "features": ["scan_shape"],
        "steps": 1500,
        "batch_size": 32,
        "optimizer": {"lr": 0.006, "decay": 0.6, "clip_norm": 1.0},
        "meta": {"lr": 0.01, "every": 8, "batch_size": 32},
        "exploration": {"grow": False, "capacity": 12},
        "evaluation": {"every": 500, "beam": 1},
    }
    method_defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "mapo": {"objective": {"samples": 0}},
        "mapox": {"objective": {"samples": 1}, "exploration": {"grow": True}},
        "merl": {"objective": "mml"},
        "borl": {"objective": "mml", "stages": {"search": {"steps": 200, "metric": "log_prob"}}},
    }

    def __init__(
        self,
        data_path: Path | None = None,
        split: Literal["simple", "length", "add_jump"] = "simple",
        val: int = 1000,
    ) -> None:
        check_range("val", val, 1)
        if data_path is None:
            raise InputError("set data_path to a copy of github.com/brendenlake/SCAN")
        self._path, self._stem, self._val = Path(data_path), _STEMS[split], val
        self._golds: dict[str, Actions] = {}
        self._outcomes: dict[str, Outcome] = {}

    @cached_property
    def _splits(self) -> dict[str, list[Command]]:
        dataset = open_dataset(self._path, [f"tasks_*_{self._stem}.txt"])
        train, test = (
            self._adopt(read_examples(dataset.file(f"tasks_{part}_{self._stem}.txt")), part)
            for part in ("train", "test")
        )
        # The add-jump split repeats "jump", which has to stay in training.
        counts = Counter(command.words for command in train)
        single = sorted((w for w in counts if counts[w] == 1), key=lambda w: derive_seed(*w))
        held = set(single[: min(self._val, max(1, len(train) // 10))])
        return {
            "train": [command for command in train if command.words not in held],
            "val": [command for command in train if command.words in held],
            "test": test,
        }

    def _adopt(self, examples: Sequence[Example], source: str) -> list[Command]:
        commands = [Command(f"{source}-{i}", each.words) for i, each in enumerate(examples)]
        for command, example in zip(commands, examples, strict=True):
            self._golds.pop(command.id, None)
            if example.gold is not None:
                self._golds[command.id] = example.gold
                self._outcomes[command.id] = outcome(example.gold)
        return commands

    def contexts(self, split: str) -> Sequence[Command]:
        return self._splits[split]

    def fingerprint(self, split: str) -> str:
        pairs = [(command.words, self.gold(command)) for command in self.contexts(split)]
        return hashlib.sha256(ascii(pairs).encode()).hexdigest()

    def vocabulary(self) -> Sequence[str]:
        return sorted({word for command in self.contexts("train") for word in command.words})

    def verify(self, context: Command, trajectory: Trajectory) -> bool:
        return outcome(trajectory) == self._outcomes[context.id]

    def has_answer(self, context: Command) -> bool:
        return context.id in self._golds

    def search(self, contexts: Sequence[Command]) -> Sequence[Sequence[Trajectory]]:
        return [sequences_with(self._outcomes[command.id]) for command in contexts]

    def failures(
        self, context: Command, successes: Sequence[Trajectory], count: int, rng: random.Random
    ) -> Sequence[Trajectory]:
        misses = near_misses(self._outcomes[context.id])
        return rng.sample(misses, min(count, len(misses)))

    def gold(self, context: Command) -> Trajectory | None:
        return self._golds.get(context.id)

    def probes(self, contexts: Sequence[Command], predict: Predictor) -> Iterator[Probe]:
        """Test on commands of three clauses. No split of SCAN has more than two."""
        pairs = [each for each in contexts if "and" in each.words]
        distinct = {each.words: each for each in self.contexts("train")}.values()
        clauses = [each for each in distinct if not {"and", "after"} & {*each.words}]
        rng, examples = random.Random(0), []
        for pair in pairs if clauses else ():
            clause = rng.choice(clauses)
            words = (*pair.words, "and", *clause.words)
            gold = self._golds[pair.id] + self._golds[clause.id]
            if len(words) <= MAX_WORDS and len(gold) <= MAX_ACTIONS:
                examples.append(Example(words, gold))
        predictions = predict(self._adopt(examples, "longer"))
        matches = [a == each.gold for a, each in zip(predictions, examples, strict=True)]
        yield Probe("longer_commands", "exact matches on commands of three clauses", matches)

    def read_questions(self, path: Path) -> Sequence[Command]:
        return self._adopt(read_examples(DataFile(path), needs_gold=False), "new")

    def restore(self, actions: Sequence[Any]) -> Trajectory:
        known = all(type(action) is int and 0 <= action < len(ACTIONS) for action in actions)
        if not known or len(actions) > MAX_ACTIONS:
            raise InputError(
                f"a sequence is a list of up to {MAX_ACTIONS} actions from 0 to {len(ACTIONS) - 1}"
            )
        return tuple(actions)

    def parse(self, context: Command, text: str) -> Trajectory:
        return parse_actions(text)

    def describe(self, context: Command, trajectory: Trajectory) -> str:
        return " ".join(ACTIONS[action] for action in trajectory)

    def describe_context(self, context: Command) -> str:
        return " ".join(context.words)

    def format_prediction(self, context: Command, trajectory: Trajectory | None) -> str:
        return (
            f"IN: {self.describe_context(context)} OUT: {self.describe(context, trajectory or ())}"
        )
