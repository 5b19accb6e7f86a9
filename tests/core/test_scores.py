"""A reward whose scores are not finite is named, wherever they are made."""

from pathlib import Path

import pytest
import torch

import rewardlearn
from rewardlearn.core.rewards import LinearReward, checked_scores
from tests.toy import SumTask


class NotANumber(LinearReward):
    def forward(self, features):
        return super().forward(features) * torch.nan


class SomeInfinite(LinearReward):
    def forward(self, features):
        return super().forward(features) + features[:, 0].log()


@pytest.mark.parametrize(
    ("reward", "settings"),
    [
        (NotANumber, {"steps": 0}),
        (NotANumber, {"steps": 15}),
        (NotANumber, {"contrastive": True}),
        (SomeInfinite, {}),
        (SomeInfinite, {"method": "frozen", "weighting": "top"}),
        ({"name": "linear", "init": 3e38}, {}),
    ],
)
def test_training_stops_and_names_the_reward(reward, settings):
    name = getattr(reward, "__name__", "LinearReward")
    with pytest.raises(rewardlearn.TrainingError, match=f"reward {name} are not finite"):
        rewardlearn.train(task=SumTask, reward=reward, **{"contrastive": False} | settings)


def test_export_writes_no_file(monkeypatch):
    rewardlearn.train(task=SumTask, contrastive=False, steps=0, run_dir="run")
    monkeypatch.setattr(LinearReward, "forward", lambda _, features: features[:, 0].log())
    with pytest.raises(rewardlearn.TrainingError, match="LinearReward are not finite: one is -inf"):
        rewardlearn.export("run", "out.jsonl", scores_only=True)
    assert not Path("out.jsonl").exists()


def test_the_score_of_a_failure_does_not_matter():
    features, success = torch.tensor([[1.0], [0.0]]), torch.tensor([True, False])
    assert checked_scores(SomeInfinite(["a"]), features, success).tolist() == [0, -torch.inf]
