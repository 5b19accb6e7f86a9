"""A run continues with the same command after a default has changed.

Each test changes one of today's defaults, and then continues a run that release 0.1.0 stored.
"""

import shutil
from pathlib import Path

import pytest

import rewardlearn
from rewardlearn import InputError
from rewardlearn.methods import MERL
from rewardlearn.pipeline import plan
from rewardlearn.reports.comparison import compare
from rewardlearn.reports.loading import find_runs
from rewardlearn.settings import former_defaults
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Config
from rewardlearn.settings.former_defaults import FormerDefault
from rewardlearn.storage.folder import RunFolder
from rewardlearn.tasks.maze.policy import MazePolicy
from rewardlearn.tasks.maze.task import MazeTask
from tests.compatibility.make_fixtures import RUNS

RELEASE = Path(__file__).parents[1] / "compatibility/release-0.1.0"
COMMAND = RUNS["merl"] | {"run_dir": "run"}


@pytest.fixture
def record(monkeypatch):
    """Copy the stored run, and return a function that adds an entry to the table."""
    shutil.copytree(RELEASE / "merl-interrupted", "run")
    table = list(former_defaults.FORMER_DEFAULTS)
    monkeypatch.setattr(former_defaults, "FORMER_DEFAULTS", table)
    return lambda settings, **place: table.append(FormerDefault("0.1.0", settings, **place))


def fresh(**settings):
    return plan(COMMAND | {"run_dir": "fresh"} | settings, Catalog())


def test_a_tasks_default(record, monkeypatch):
    monkeypatch.setattr(MazeTask, "defaults", MazeTask.defaults | {"meta_split": 0.5})
    with pytest.raises(InputError, match=r"meta_split=0\.0, not 0\.5"):
        rewardlearn.train(**COMMAND)
    record({"meta_split": 0.0}, task="maze")
    with pytest.raises(InputError, match=r"meta_split=0\.0, not 0\.5"):
        rewardlearn.train(**COMMAND, meta_split=0.5)
    for _ in range(2):  # the second time, today's code has written the run
        assert rewardlearn.train(**COMMAND).config.meta_split == 0
    assert (fresh().meta_split, fresh(defaults_of="0.1.0").meta_split) == (0.5, 0)


def test_a_new_run_that_chose_the_old_value_must_go_on_choosing_it(record, monkeypatch):
    monkeypatch.setattr(MazeTask, "defaults", MazeTask.defaults | {"meta_split": 0.5})
    record({"meta_split": 0.0}, task="maze")
    command = COMMAND | {"run_dir": "new", "steps": 1}
    rewardlearn.train(**command, meta_split=0.0)
    with pytest.raises(InputError, match=r"meta_split=0\.0, not 0\.5"):
        rewardlearn.train(**command)


def test_a_subclass_inherits_a_former_default_unless_it_sets_that_key(record):
    class Inheriting(MazeTask):
        pass

    class Setting(MazeTask):
        defaults = MazeTask.defaults | {"meta_split": 0.25}

    record({"meta_split": 0.5}, task="maze")
    splits = [fresh(task=task, defaults_of="0.1.0").meta_split for task in (Inheriting, Setting)]
    assert splits == [0.5, 0.25]


def test_a_methods_new_stage(record, monkeypatch):
    monkeypatch.setitem(MERL.settings, "method", {"stages": ["restart", "contrastive", "train"]})
    record({"method": {"stages": ["contrastive", "train"]}}, method="merl")
    assert rewardlearn.train(**COMMAND).config.method.stages == ["contrastive", "train"]
    assert "restart" in fresh().stages
    assert "restart" not in fresh(method="frozen", defaults_of="0.1.0").stages


@pytest.mark.parametrize("former", [None, 0.0])
def test_a_constructors_new_argument(record, monkeypatch, former):
    def construct(self, hidden=16, strength=2.0):
        original(self, hidden)
        built.append(strength)

    original, built = MazePolicy.__init__, []
    monkeypatch.setattr(MazePolicy, "__init__", construct)
    if former is not None:
        record({"strength": former}, part=("policy", "maze"))
    expected = 2.0 if former is None else former
    with pytest.raises(InputError, match=rf"policy\.strength={expected}, not 5"):
        rewardlearn.train(**COMMAND | {"policy": {"hidden": 8, "strength": 5}})
    assert rewardlearn.load_run("run").config.policy.arguments.get("strength") == former
    built.clear()
    rewardlearn.train(**COMMAND)
    assert set(built) == {expected}
    assert fresh().policy.arguments["strength"] == 2.0


def test_a_new_config_key(record, monkeypatch):
    class Newer(Config):
        patience: int = 3

    monkeypatch.setattr("rewardlearn.settings.config.Config", Newer)
    record({"patience": 0})
    assert rewardlearn.load_run("run").config.patience == 0
    assert (rewardlearn.train(**COMMAND).config.patience, fresh().patience) == (0, 3)


def test_a_requeued_slurm_job_finds_the_folder_that_the_earlier_release_named(record, monkeypatch):
    folder = RunFolder(Path("runs/maze-merl-seed0-job42-0123abcd").resolve())
    shutil.move("run", folder.path)
    monkeypatch.setenv("SLURM_JOB_ID", "42")
    assert plan(RUNS["merl"], Catalog()).run_dir == str(folder.path)
    assert plan(RUNS["merl"] | {"seed": 1}, Catalog()).run_dir is None


@pytest.mark.parametrize(("former", "arms"), [(None, 1), (0.0, 2)])
def test_a_report_averages_old_and_new_runs_unless_a_default_changed(
    record, monkeypatch, former, arms
):
    shutil.copytree(RELEASE / "mapox-finished", "both/old")
    old = rewardlearn.load_run("both/old").config.model_dump(exclude={"defaults_of"})
    original = MazePolicy.__init__
    monkeypatch.setattr(MazePolicy, "__init__", lambda p, hidden=16, new=2.0: original(p, hidden))
    if former is not None:
        record({"new": former}, part=("policy", "maze"))
    rewardlearn.train(**old | {"seed": 1, "run_dir": "both/new", "policy": {"hidden": 8}})
    (comparison,) = compare(find_runs([Path("both")]))
    assert len(comparison.arms) == arms
