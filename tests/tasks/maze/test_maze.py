import itertools
import random
from collections import Counter

import pytest
import torch

import rewardlearn
from rewardlearn.tasks.maze.features import CountFeatures
from rewardlearn.tasks.maze.instruction import WORDS, Instruction
from rewardlearn.tasks.maze.reward import PairwiseReward
from rewardlearn.tasks.maze.task import MazeTask
from rewardlearn.tasks.maze.world import ARROWS, Maze, draw_maze

UP, RIGHT, DOWN, LEFT = range(4)


def test_a_walk_ends_at_a_trap_the_edge_or_the_goal():
    maze = Maze(3, start=(1, 1), goal=(0, 0), traps=frozenset({(1, 2)}))
    assert maze.follow((RIGHT, UP)) == ((RIGHT,), (1, 2))
    assert maze.follow((DOWN, DOWN, UP)) == ((DOWN, DOWN), (3, 1))
    assert maze.follow((UP, LEFT, DOWN)) == ((UP, LEFT), (0, 0))


@pytest.mark.parametrize("seed", range(15))
def test_shortest_walks_agree_with_brute_force(seed):
    rng = random.Random(seed)
    maze = draw_maze(4, 3, (1, 1), rng)
    moves = (m for n in range(1, 7) for m in itertools.product(range(4), repeat=n))
    safe = [walk for walk in moves if maze.follow(walk) == (walk, maze.goal)]
    walks = maze.shortest_walks(10, 6, rng)
    assert len(set(walks)) == len(walks)
    assert set(walks) <= set(safe)
    assert list(map(len, walks)) == list(map(len, safe[:10]))


def test_ties_are_broken_uniformly():
    maze, rng = Maze(3, (0, 0), (2, 2), frozenset()), random.Random(0)
    counts = Counter(maze.shortest_walks(1, 9, rng)[0] for _ in range(1200))
    assert len(counts) == 6
    assert all(150 < count < 250 for count in counts.values())


@pytest.mark.parametrize("form", ["any", "shortest"])
def test_the_instruction_is_a_buffered_walk_in_reverse(form):
    task = MazeTask(instruction=form, train=40)
    contexts, names = task.contexts("train"), ("up", "right", "down", "left")
    is_shortest = []
    for context, walks in zip(contexts, task.search(contexts), strict=True):
        gold = task.gold(context)
        assert [WORDS[word] for word in context.words] == [names[move] for move in gold[::-1]]
        assert gold in walks
        assert len(walks) == 10
        assert all(task.verify(context, walk) for walk in walks)
        assert not task.verify(context, (*gold, UP))
        assert not any(
            task.verify(context, task.truncate(context, walk))
            for walk in task.failures(context, walks, 30, random.Random(0))
        )
        is_shortest.append(len(gold) == min(map(len, walks)))
    assert all(is_shortest) == (form == "shortest")


def test_counts_match_only_when_equal_and_not_zero():
    up, left = WORDS.index("up"), WORDS.index("left")
    features = CountFeatures()
    row = features(Instruction("c", (up, up, left), 15), [(LEFT, UP, UP)])[0]
    assert len(row) == 272
    assert {name for name, value in zip(features.names, row, strict=True) if value} == {
        "up ↑", "left ←", "up up ↑↑", "up up ←↑", "up left ↑↑", "up left ←↑",
    }  # fmt: skip


def test_the_pairwise_reward_is_linear_without_the_counts():
    reward = PairwiseReward(["a", "b"], init=2.0)
    assert reward.weights() == {"a": 2, "b": 2}
    assert reward(torch.tensor([[1.0, 3.0]])).tolist() == [8]


def test_the_pairwise_reward_follows_its_formula_with_further_features_anywhere():
    names = ("extra", *CountFeatures.names)
    reward = PairwiseReward(names)
    reward.load_weights(
        {"up ↑": 2, "left ←": 3, "up ←": 5, "left ↑": 7, "extra": -1}
        | {"alpha (in order)": 0.5, "beta (reversed)": 10}
    )
    scores = dict(zip(names, reward(torch.eye(len(names))).tolist(), strict=True))
    assert (scores["extra"], scores["left ↑"]) == (-1, 7)
    assert scores["up left ↑←"] == 0.5 * 2 * 3 + 10 * 5 * 7
    assert len(PairwiseReward(CountFeatures.names).weights()) == 18


def test_merl_learns_a_shuffled_mapping_of_words_and_beats_mapo():
    words = ["left", "up", "right", "down"]  # none means what it says
    settings = {"task": {"name": "maze", "words": words}, "steps": 200, "batch_size": 60}
    settings["evaluation"] = {"every": 200}
    merl = rewardlearn.train(method="merl", **settings).results
    weights = merl["reward"]["weights"]
    assert [max(WORDS, key=lambda w: weights[f"{w} {arrow}"]) for arrow in ARROWS] == words
    assert weights["beta (reversed)"] > weights["alpha (in order)"] + 1
    assert merl["reward"]["gold_at_1"] > 0.75
    assert merl["test"]["accuracy"] > 0.85
    mapo = rewardlearn.train(method="mapo", **settings).results
    assert mapo["reward"] == {"weights": {}, "gold_at_1": pytest.approx(0.1)}
    assert merl["test"]["accuracy"] > mapo["test"]["accuracy"] + 0.12
