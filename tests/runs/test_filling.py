"""What goes into the buffers is checked, wherever it comes from."""

import pytest

import rewardlearn
from tests.toy import TINY_MAZE, SumTask, Target


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"search": lambda _, contexts: [[(0, 0)]] * len(contexts)}, "verify rejects"),
        ({"search": lambda _, contexts: [[[1, 0]]] * len(contexts)}, "is not a tuple"),
        ({"search": lambda _, contexts: []}, "one list for each context"),
        ({"gold": lambda _, context: [1, 0]}, "gold must give a tuple"),
        ({"contexts": lambda _, split: [Target(1, 1)]}, "id must be a string"),
        ({"contexts": lambda _, s: [Target(s[0], 1)]}, "two contexts have the id 't'"),
    ],
)
def test_a_faulty_task_is_refused(methods, message):
    with pytest.raises(rewardlearn.InputError, match=message):
        rewardlearn.train(task=type("Faulty", (SumTask,), methods))


def test_the_oracle_keeps_to_gold_beside_shared_buffers():
    buffers = rewardlearn.explore(task=TINY_MAZE)
    run = rewardlearn.train(task=TINY_MAZE, method="oracle", buffers=buffers, steps=0)
    assert run.results["buffers"]["train"]["trajectories"] == 12


def test_a_buffers_file_that_lost_whole_lines_is_refused():
    buffers = rewardlearn.explore(task=TINY_MAZE)
    buffers.write_bytes(b"".join(buffers.read_bytes().splitlines(keepends=True)[:-1]))
    with pytest.raises(rewardlearn.InputError, match="17 of the 18 contexts"):
        rewardlearn.train(task=TINY_MAZE, buffers=buffers)
