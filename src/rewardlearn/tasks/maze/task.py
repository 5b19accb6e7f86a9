"""The instruction-following task of the paper's appendix A.6."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, Literal

from rewardlearn.core.seeding import derive_seed
from rewardlearn.core.task import Task, Trajectory
from rewardlearn.core.task.probe import Predictor, Probe
from rewardlearn.errors import InputError, check_range
from rewardlearn.tasks.maze.instruction import MAX_MOVES, WORDS, Instruction
from rewardlearn.tasks.maze.picture import picture
from rewardlearn.tasks.maze.world import ARROWS, Maze, Walk, draw_maze

MAX_SIZE = 32
MAX_WALKS = 1000
MAX_DRAWS = 2000


@dataclass(frozen=True)
class _Episode:
    """What is kept from the agent."""

    maze: Maze
    walks: Sequence[Walk]
    gold: Walk


class MazeTask(Task[Instruction]):
    """Reach the goal of an unseen maze by following an instruction, which is given in reverse.

    Args:
        seed: Draws the mazes.
        size: The length of a side.
        traps: The number of traps.
        instruction: ``any`` starts one cell up and left of the centre and dictates any of the
            buffered walks, as the authors' code does. ``shortest`` starts from the centre and
            dictates a shortest walk, as their appendix says.
        max_moves: The longest episode; by default ``2 * size + 1``.
        walks: How many of the shortest safe walks make a buffer. A maze with fewer is redrawn.
        words: The words that stand for the moves ↑ → ↓ ←, in that order.
        train: The number of training mazes.
        val: The number of validation mazes.
        test: The number of test mazes.
    """

    defaults: ClassVar[Mapping[str, Any]] = {
        "policy": "maze",
        "features": ["maze_counts"],
        "reward": "pairwise",
        "steps": 500,
        "batch_size": 240,
        "entropy": 0.003,
        "optimizer": {"lr": 0.01},
        "meta": {"lr": 0.003, "every": 4, "batch_size": 60},
        "exploration": {"grow": False, "capacity": MAX_WALKS},
        "evaluation": {"every": 50, "beam": 1},
    }
    method_defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "merl": {"objective": "mml"},
        "borl": {"objective": "mml", "stages": {"search": {"steps": 100, "metric": "prob"}}},
        "mapox": {"exploration": {"grow": True, "capacity": 32}},
    }
    trusted_defaults: ClassVar[Mapping[str, Any]] = {"meta": {"lr": 0.03, "every": 1}}

    def __init__(
        self,
        seed: int = 0,
        size: int = 7,
        traps: int = 14,
        instruction: Literal["any", "shortest"] = "any",
        max_moves: int | None = None,
        walks: int = 10,
        words: Sequence[str] = ("up", "right", "down", "left"),
        train: int = 240,
        val: int = 60,
        test: int = 300,
    ) -> None:
        check_range("size", size, 3, MAX_SIZE)
        check_range("traps", traps, 0, size * size - 2)
        check_range("walks", walks, 1, MAX_WALKS)
        self._counts = {"train": train, "val": val, "test": test}
        for split, count in self._counts.items():
            check_range(split, count, 1)
        self._max_moves = 2 * size + 1 if max_moves is None else max_moves
        check_range("max_moves", self._max_moves, 1, MAX_MOVES)
        if sorted(words) != list(WORDS):
            raise InputError(f"words must be {', '.join(WORDS)} in some order, not {list(words)}")
        self._seed, self._size, self._traps, self._walks = seed, size, traps, walks
        self._shortest = instruction == "shortest"
        middle = size // 2 if self._shortest else size // 2 - 1
        self._start = (middle, middle)
        self._word_of_move = [WORDS.index(word) for word in words]
        self._splits: dict[str, list[Instruction]] = {}
        self._episodes: dict[str, _Episode] = {}

    def contexts(self, split: str) -> Sequence[Instruction]:
        if split not in self._splits:
            self._splits[split] = [self._draw(f"{split}-{i}") for i in range(self._counts[split])]
        return self._splits[split]

    def fingerprint(self, split: str) -> str:
        episodes = [self._episodes[context.id] for context in self.contexts(split)]
        return str(derive_seed(repr([(each.walks, each.gold) for each in episodes])))

    def _draw(self, context_id: str) -> Instruction:
        rng = random.Random(derive_seed(self._seed, "maze", context_id))
        for _ in range(MAX_DRAWS):
            maze = draw_maze(self._size, self._traps, self._start, rng)
            walks = maze.shortest_walks(self._walks, self._max_moves, rng)
            if len(walks) == self._walks:
                break
        else:
            raise InputError(
                f"none of {MAX_DRAWS} mazes had {self._walks} safe walks of at most "
                f"{self._max_moves} moves. Lower task.traps or task.walks, or raise task.max_moves."
            )
        return self._pose(
            context_id, _Episode(maze, walks, self._dictate(walks, rng)), self._max_moves
        )

    def _dictate(self, walks: Sequence[Walk], rng: random.Random) -> Walk:
        return rng.choice([w for w in walks if len(w) == len(walks[0]) or not self._shortest])

    def _pose(self, context_id: str, episode: _Episode, max_moves: int) -> Instruction:
        self._episodes[context_id] = episode
        words = tuple(self._word_of_move[move] for move in reversed(episode.gold))
        return Instruction(context_id, words, max_moves)

    def probes(self, contexts: Sequence[Instruction], predict: Predictor) -> Iterator[Probe]:
        def accuracy(name: str, meaning: str, changed: Iterable[tuple[Maze, Walk]]) -> Probe:
            episodes = [_Episode(maze, [walk], walk) for maze, walk in changed]
            moves = max([self._max_moves, *(len(each.gold) for each in episodes)])
            posed = [self._pose(f"{name}-{i}", each, moves) for i, each in enumerate(episodes)]
            return Probe.of_accuracy(name, f"accuracy {meaning}", self, posed, predict)

        rng, size = random.Random(self._seed), self._size + 2
        episodes = [self._episodes[context.id] for context in contexts]
        longest = max(len(context.words) for context in self.contexts("train"))
        start = (self._start[0] + 1, self._start[1] + 1)
        traps, moves = self._traps * size**2 // self._size**2, min(self._max_moves + 4, MAX_MOVES)
        drawn = (draw_maze(size, traps, start, rng) for _ in range(20 * len(episodes)))
        offers = ((maze, maze.shortest_walks(self._walks, moves, rng)) for maze in drawn)
        larger = ((maze, self._dictate(walks, rng)) for maze, walks in offers if walks)
        yield accuracy("larger_mazes", f"in mazes of side {size}", islice(larger, len(episodes)))
        yield accuracy(
            "longer_instructions",
            "on instructions longer than any in training",
            (
                (each.maze, walk)
                for each in episodes
                for walk in each.maze.shortest_walks(
                    1, min(longest + 2, MAX_MOVES), rng, longest + 1
                )
            ),
        )
        yield accuracy(
            "new_traps",
            "when new traps spare only the instructed walk",
            ((each.maze.sparing_only(each.gold), each.gold) for each in episodes),
        )

    def verify(self, context: Instruction, trajectory: Trajectory) -> bool:
        maze = self._episodes[context.id].maze
        return maze.follow(trajectory[: context.max_moves]) == (trajectory, maze.goal)

    def truncate(self, context: Instruction, trajectory: Trajectory) -> Trajectory:
        return self._episodes[context.id].maze.follow(trajectory)[0]

    def search(self, contexts: Sequence[Instruction]) -> Sequence[Sequence[Trajectory]]:
        return [self._episodes[context.id].walks for context in contexts]

    def failures(
        self, context: Instruction, successes: Sequence[Trajectory], count: int, rng: random.Random
    ) -> Sequence[Trajectory]:
        """Return walks of other training mazes, which look like successes but miss this goal."""
        maze, others = self._episodes[context.id].maze, self.contexts("train")
        borrowed = (
            rng.choice(self._episodes[rng.choice(others).id].walks) for _ in range(4 * count)
        )
        return [walk for walk in borrowed if maze.follow(walk)[1] != maze.goal][:count]

    def gold(self, context: Instruction) -> Trajectory:
        return self._episodes[context.id].gold

    def restore(self, actions: Sequence[Any]) -> Trajectory:
        if not all(type(move) is int and 0 <= move < len(ARROWS) for move in actions):
            raise InputError(f"a walk is a list of moves from 0 to {len(ARROWS) - 1}")
        return tuple(actions)

    def describe(self, context: Instruction, trajectory: Trajectory) -> str:
        return " ".join(ARROWS[move] for move in trajectory)

    def draw(self, context: Instruction, trajectory: Trajectory) -> str:
        return picture(self._episodes[context.id].maze, trajectory)

    def describe_context(self, context: Instruction) -> str:
        return " ".join(WORDS[word] for word in context.words) + " (last move first)"
