import ast
import itertools
import os
import random
import re
from pathlib import Path

import pytest
import rewardlearn_scan
import torch
from rewardlearn_scan.features import ShapeFeatures
from rewardlearn_scan.layers import GRUGate
from rewardlearn_scan.policy import GatedTransformerPolicy
from rewardlearn_scan.reading import parse_actions
from rewardlearn_scan.search import near_misses, sequences_with
from rewardlearn_scan.task import ScanTask
from rewardlearn_scan.tokens import Prefix
from rewardlearn_scan.world import ACTIONS, MAX_ACTIONS, Command, outcome

import rewardlearn
from rewardlearn import testing

torch.set_num_threads(1)


def actions(letters):
    return tuple(map("WRJK<>".index, letters))


def clauses():
    for verb, letter in [("walk", "W"), ("jump", "J")]:
        for side, turn in [("left", "<"), ("right", ">")]:
            yield f"{verb} {side}", turn + letter
            yield f"{verb} opposite {side}", turn * 2 + letter
        yield f"{verb} twice", letter * 2


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = list(clauses())
    for (first, a), (second, b) in itertools.product(clauses(), repeat=2):
        examples += [(f"{first} and {second}", a + b), (f"{first} after {second}", b + a)]
    lines = [f"IN: {c} OUT: {' '.join(ACTIONS[a] for a in actions(s))}\n" for c, s in examples]
    Path("tasks_train_simple.txt").write_text("".join(lines[:10] + lines[30:] + lines[:1] * 5))
    Path("tasks_test_simple.txt").write_text("".join(lines[10:30]))
    return tmp_path


def test_the_plugin_uses_the_public_api_alone():
    for path in Path(rewardlearn_scan.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and re.match(r"rewardlearn\b", node.module):
                assert node.module == "rewardlearn"


def test_the_verifier_sees_position_heading_and_moves_and_no_more():
    assert outcome(actions("W<R>J")) == (4 + 2j, 1, (1, 1, 1, 0))
    assert outcome(actions("<<W")) == outcome(actions(">>W")) != outcome(actions("W<<"))
    assert outcome(actions("<W" * 4)) == outcome(actions(">W" * 4))
    assert outcome(actions("WK")) != outcome(actions("W"))


def test_the_search_lists_successes_shortest_first_and_near_misses_fail():
    rng = random.Random(0)
    for _ in range(100):
        units = (rng.choice("<>") * rng.randint(0, 2) + rng.choice("WRJK") for _ in range(2))
        gold = actions("".join(unit * rng.randint(1, 12) for unit in units))
        found, misses = sequences_with(outcome(gold)), near_misses(outcome(gold))
        assert gold in found
        assert {outcome(each) for each in found} == {outcome(gold)}
        assert list(map(len, found)) == sorted(map(len, set(found)))
        assert all(outcome(each) != outcome(gold) for each in misses[::20])


def test_a_pair_of_words_has_features_that_tell_whole_circles_apart():
    features, command = ShapeFeatures(), Command("", ("turn", "around", "left", "twice"))
    one, two = features(command, [actions("<" * 4), actions("<" * 8)])
    differing = [name for name, a, b in zip(features.names, one, two, strict=True) if a != b]
    assert differing == ["turns", "around twice: turns in 8s"]
    assert len(ShapeFeatures(pairs=False).names) == 24


def test_features_tell_apart_what_the_verifier_cannot():
    features, command = ShapeFeatures(), Command("", ("walk", "opposite", "left", "after", "look"))
    gold, other = (
        {name for name, value in zip(features.names, row, strict=True) if value}
        for row in features(command, [actions("K<<W"), actions(">>WK")])
    )
    assert {
        "after: verbs reversed",
        "opposite: turns in 2s",
        "named sides turned to",
    } <= gold - other
    assert other - gold == {"after: verbs in order"}


def test_the_parts_keep_their_contracts(data):
    task = ScanTask(data)
    torch.manual_seed(0)
    policy = GatedTransformerPolicy(task.vocabulary(), width=8)
    testing.check_task(task)
    testing.check_features(ShapeFeatures(), task)
    testing.check_policy(policy, task)
    testing.check_meta_gradient(policy, task)


def test_sharing_prefixes_changes_no_probability():
    rng, policy = random.Random(0), GatedTransformerPolicy(["a", "b"], width=8).double()
    commands = [Command(str(i), tuple(rng.choices("abc", k=1 + i))) for i in range(6)]
    groups = [[tuple(rng.choices([0, 4], k=rng.randint(0, 7))) for _ in range(9)] for _ in commands]
    groups[0].append((0,) * MAX_ACTIONS)
    together = policy(policy.collate(commands, groups))
    pairs = zip(commands, groups, strict=True)
    alone = [policy(policy.collate([c], [[each]])) for c, group in pairs for each in group]
    torch.testing.assert_close(together.log_prob, torch.cat([each.log_prob for each in alone]))
    torch.testing.assert_close(together.entropy, torch.cat([each.entropy for each in alone]))


def test_a_prefix_counts_how_long_each_period_has_held():
    prefix = Prefix()
    for action in actions("J<W<W<"):
        prefix = prefix.then(action)
    assert prefix.streaks == (0, 3, 0)


def test_a_closed_gate_is_the_identity():
    x, y = torch.randn(2, 5, 4)
    torch.testing.assert_close(GRUGate(4, bias=50)(x, y), x)
    assert not torch.allclose(GRUGate(4, bias=0)(x, y), x)


def test_val_shares_no_command_with_train_and_takes_none_that_repeats(data):
    task = ScanTask(data)
    train, val = ([each.words for each in task.contexts(split)] for split in ("train", "val"))
    assert (len(train), len(val), train.count(("walk", "left"))) == (176, 19, 6)
    assert not set(train) & set(val)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("walk OUT: I_WALK", "a line is IN"),
        ("IN: walk", "a line is IN"),
        ("IN: walk OUT: I_FLY", "'I_FLY' is not one of"),
        ("IN: walk OUT:" + " I_WALK" * 73, "the sequence is past the limit"),
        ("IN:" + " walk" * 17 + " OUT: I_WALK", "the command is past the limit"),
    ],
)
def test_a_bad_line_is_named(data, line, message):
    Path("tasks_test_simple.txt").write_text(f"\ufeffIN: run  OUT: I_RUN\r\n\r\n{line}")
    with pytest.raises(rewardlearn.InputError, match=f"test_simple.txt, line 3: {message}"):
        ScanTask(data).contexts("test")


def test_a_run_learns_what_after_means_and_is_probed(data):
    run = rewardlearn.train(
        task="scan", data_path=data, steps=2, policy={"width": 8}, exploration={"capacity": 2}
    )
    reward = run.results["reward"]
    assert reward["weights"]["after: verbs reversed"] > reward["weights"]["after: verbs in order"]
    assert reward["gold_at_1"] > 0.7
    train = run.task.contexts("train")
    held = [
        run.task.gold(c) in found[:2]
        for c, found in zip(train, run.task.search(train), strict=True)
    ]
    # The reward keeps gold where the search's first two hits would have lost it.
    assert run.results["gold_in_buffer"] > sum(held) / len(held)
    assert rewardlearn.probe(run.folder.path).probes["longer_commands"].total == 10

    Path("new.txt").write_text("IN: walk left OUT: I_TURN_LEFT I_WALK\nIN: hop twice\n")
    evaluation = run.evaluate_questions("new.txt")
    evaluation.write("out.txt")
    assert evaluation.score.total == 1
    command, _, predicted = Path("out.txt").read_text().splitlines()[1].partition(" OUT:")
    assert (command, parse_actions(predicted)) == (
        "IN: hop twice",
        evaluation.predictions[1].trajectory,
    )


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("split", "sizes"),
    [("simple", [15728, 4182]), ("length", [15990, 3920]), ("add_jump", [13670, 7706])],
)
def test_the_search_reaches_every_gold_sequence_of_scan(tmp_path, monkeypatch, split, sizes):
    if not (folder := os.environ.get("REWARDLEARN_TEST_DATA")):
        pytest.skip("REWARDLEARN_TEST_DATA is not set")
    monkeypatch.setenv("REWARDLEARN_CACHE", str(tmp_path))
    task = ScanTask(Path(folder, "scan.tar.xz"), split)
    train, test = task.contexts("train"), task.contexts("test")
    assert [len(train), len(test)] == sizes
    assert all(task.gold(c) in found for c, found in zip(test, task.search(test), strict=True))
