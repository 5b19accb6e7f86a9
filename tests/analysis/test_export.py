import random

import numpy as np
import pytest
import torch

import rewardlearn
from rewardlearn.samples.filters import passing
from tests.tiny_samples import sums, write_samples
from tests.tiny_wikisql import read_lines
from tests.toy import TINY_MAZE, SumTask, TablePolicy, log_prob_of


@pytest.fixture
def run():
    return rewardlearn.train(task=TINY_MAZE, steps=2, run_dir="run")


@pytest.mark.parametrize(
    ("top", "keep", "expected"),
    [
        (None, None, [[0, 1, 2], [0], [0, 1]]),
        (1, None, [[1], [0], [0]]),
        (None, 0.5, [[1, 2], [], [0]]),
        (1, 0.6, [[1], [], [0]]),
    ],
)
def test_top_acts_within_a_context_and_keep_across_them(top, keep, expected):
    scores = [np.array([0.0, 5, 4]), np.array([-1.0]), np.array([3.0, 3])]
    assert [each.tolist() for each in passing(scores, top, keep)] == expected


def test_each_success_has_a_line_with_the_objectives_weight(run, cli, tmp_path):
    cli("export", "run", "--out", "all.jsonl")
    lines, context = read_lines(tmp_path / "all.jsonl"), run.task.contexts("train")[0]
    assert len(lines) == 120
    assert list(lines[0]) == [
        "prompt",
        "completion",
        "id",
        "origin",
        "score",
        "weight",
        "influence",
    ]
    (walks,) = run.task.search([context])
    assert [line["completion"] for line in lines[:10]] == [
        run.task.describe(context, w) for w in walks
    ]
    score = run.model.score(run.model.featurizer(context, walks))
    posterior = (log_prob_of(run.model.policy, context, walks) + score).softmax(0)
    assert [line["weight"] for line in lines[:10]] == pytest.approx(posterior.tolist(), abs=1e-5)
    assert rewardlearn.export("run", "some.jsonl", split="all", top=2, keep=0.5).written == 24


def test_influence_is_positive_where_validation_agrees(tmp_path):
    class Rising(SumTask):
        def search(self, contexts):
            return [[(0, 2), (2, 0)][: 1 + c.id.startswith("train")] for c in contexts]

    objects = [Rising((2,)), TablePolicy()]
    torch.nn.init.zeros_(objects[1].table)
    rewardlearn.train(task=objects[0], policy=objects[1], method="mml", steps=0, run_dir="run")
    rewardlearn.export("run", "out.jsonl", objects=objects)
    # lr * <grad log p(a), grad log p(0, 2)>, with uniform choices among three at two positions
    influences = [line["influence"] for line in read_lines(tmp_path / "out.jsonl")]
    assert influences == pytest.approx([0.01 * 2 * 2 / 3, -0.01 * 2 / 3], rel=0.01)


def test_under_top_an_outranked_success_weighs_nothing(wikisql_dir, tmp_path):
    settings = {"task": "wikisql", "data_path": wikisql_dir, "method": "frozen", "weighting": "top"}
    rewardlearn.train(**settings, steps=1, run_dir="run")
    rewardlearn.export("run", "out.jsonl", data=next(wikisql_dir.rglob("dev.jsonl")))
    lines = read_lines(tmp_path / "out.jsonl")
    best = {line["id"]: line["score"] for line in sorted(lines, key=lambda line: line["score"])}
    assert len(best) < len(lines)
    assert all((line["weight"] > 0) == (line["score"] > best[line["id"]] - 1e-4) for line in lines)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out x --top 0", "top must be at least 1"),
        ("--out x --keep 30", "keep is a share"),
        ("--out x --split dev", "unknown split"),
        ("--out run/results.json", "would overwrite"),
        ("--out x --data x", "does not read questions"),
    ],
)
def test_a_mistake_is_refused(run, cli_error, arguments, message):
    assert message in cli_error("export", "run", *arguments.split())


class Indifferent(rewardlearn.Policy):
    """Gives every completion the same probability."""

    def __init__(self):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.zeros(()))

    def collate(self, contexts, trajectories):
        return torch.ones(sum(map(len, trajectories)))

    def forward(self, inputs):
        return rewardlearn.PolicyOutput(inputs * (self.bias - 1), inputs * 0)

    def sample(self, contexts, count, seeds):
        return [[] for _ in contexts]

    def beam_search(self, contexts, width):
        return [[] for _ in contexts]


def test_samples_keep_their_order_and_new_ones_their_repeats(tmp_path):
    rows = random.Random(0).sample(sums(), 36)
    rows.insert(20, next(row for row in rows if row["success"]))
    path = write_samples([row | {"line": number} for number, row in enumerate(rows)])
    policy, passed = Indifferent(), [number for number, row in enumerate(rows) if row["success"]]
    rewardlearn.train(task="samples", data_path=path, policy=policy, steps=1, run_dir="run")

    def exported(**options):
        counts = rewardlearn.export("run", "out", scores_only=True, objects=[policy], **options)
        lines = read_lines(tmp_path / "out")
        assert counts.written == len(lines)
        return [line["line"] for line in lines]

    assert exported(split="all") == [number for number in passed if number != 20]
    assert exported(data=path) == passed
    assert exported(data=path, top=2) == exported(split="all")
