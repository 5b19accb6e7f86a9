import pytest

import rewardlearn
from rewardlearn.tasks.tables.wikisql.task import WikiSQLTask
from tests.toy import TINY_MAZE, same_weights


def test_a_sweep_reads_its_data_once_and_trains_as_a_lone_run_does(
    cli, wikisql_dir, tmp_path, monkeypatch
):
    read, read_split = [], WikiSQLTask.read_split
    monkeypatch.setattr(
        WikiSQLTask, "read_split", lambda task, split: read.append(split) or read_split(task, split)
    )
    data = "task=wikisql", f"data_path={wikisql_dir}", "steps=3"
    cli("train", "-m", *data, "method=mapox,merl", "seed=0,1", "run_dir=sweep")
    assert sorted(read) == ["test", "train", "val"]
    cli("train", *data, "seed=1", "run_dir=alone")
    assert len(read) == 6
    assert same_weights(tmp_path / "sweep/method=merl_seed=1", tmp_path / "alone")


@pytest.mark.parametrize("change", [{"seed": 1}, {"task": TINY_MAZE | {"traps": 3}}])
def test_a_task_is_not_shared_with_a_run_on_other_data(change):
    settings = {"task": TINY_MAZE, "method": "mml", "steps": 0}
    with rewardlearn.sharing_tasks():
        first, same, other = (rewardlearn.train(**settings | each) for each in ({}, {}, change))
    assert first.task is same.task
    assert first.task.fingerprint("train") != other.task.fingerprint("train")
