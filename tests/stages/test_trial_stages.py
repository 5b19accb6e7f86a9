"""Evolution strategies and feature ablation, which both learn from short trainings."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

import rewardlearn
from rewardlearn.core.rewards import MLPReward
from rewardlearn.stages.ablation import draw_masks, regress
from rewardlearn.stages.trial import METRICS
from tests.toy import Ordered, Shape, same_weights

ORDERED = {"task": "tests.toy:Ordered", "optimizer": {"lr": 0.1}, "contrastive": False}
seen = []


def watched(run, buffers):
    seen.append((run.config.seed, run.model.reward.weights()["rising"]))
    if len(seen) == 6 and Path("fail").exists():
        raise KeyboardInterrupt
    return METRICS["log_prob"](run, buffers)


def test_evolution_finds_the_reward_that_validation_wants():
    evolve = {"iterations": 4, "pairs": 2, "steps": 10, "lr": 1}
    run = rewardlearn.train(**ORDERED, method="es", steps=60, stages={"evolve": evolve})
    assert run.results["test"]["accuracy"] == 1
    assert run.results["reward"]["weights"]["rising"] > 1


@pytest.mark.parametrize("optimizer", ["adam", {"name": "rda", "l1": 0.01}])
def test_pairs_are_antithetic_share_a_seed_and_continue_after_a_stop(optimizer):
    evolve = {"iterations": 2, "pairs": 2, "steps": 2, "metric": f"{__name__}:watched"}
    settings = ORDERED | {
        "method": "es",
        "reward_optimizer": optimizer,
        "stages": {"evolve": evolve},
    }
    seen.clear()
    whole = rewardlearn.train(**settings)
    seeds, weights = zip(*seen, strict=True)
    assert [len(set(seeds[:4])), len(set(seeds[4:])), len(set(seeds))] == [1, 1, 2]
    assert weights[:2] == tuple(-weight for weight in weights[2:4])

    seen.clear()
    Path("fail").touch()
    with pytest.raises(KeyboardInterrupt):
        rewardlearn.train(**settings, run_dir="broken")
    broken = rewardlearn.train(**settings, run_dir="broken")
    assert len(seen) == 6 + 4
    assert same_weights(whole.folder.path, broken.folder.path)


def test_ablation_finds_the_feature_that_matters_and_the_report_shows_it(cli):
    features = [Shape, {"name": "noise", "count": 2}]
    run = rewardlearn.train(**ORDERED, method="frozen", features=features, reward={"init": 1})
    before = run.folder.best.read_bytes()
    found = json.loads(cli("probe", run.folder.path, "--ablate", "--steps", "20", "--json"))
    first, *_, last = found["effects"]
    assert (first["feature"], last["feature"]) == ("rising", "first")
    assert first["gain"] > 2 * first["error"]
    assert run.folder.best.read_bytes() == before
    rewardlearn.ablate(run.folder.last, steps=1)  # of another checkpoint, so it is not stored
    assert "12 trials of 20 steps" in rewardlearn.report(run.folder.path).path.read_text()


@pytest.mark.parametrize(
    ("method", "option", "message"),
    [("mml", 9, "no reward to ablate"), ("merl", 5, "for 2 features, must be at least 6")],
)
def test_an_ablation_that_cannot_work_is_refused(cli_error, method, option, message):
    run = rewardlearn.train(task=Ordered, method=method)
    assert message in cli_error("probe", run.folder.path, "--ablate", "--trials", option)


def test_the_regression_equals_scipys_and_masks_keep_half():
    kept = draw_masks(12, 1, seed=0)
    values = 2 * kept[:, 0] + np.random.default_rng(0).normal(size=12)
    expected = stats.linregress(kept[:, 0].astype(float), values)
    assert np.ravel(regress(kept, values)) == pytest.approx([expected.slope, expected.stderr])
    assert draw_masks(12, 8, seed=0).sum(0).tolist() == [6] * 8


def test_a_masked_feature_does_not_reach_the_hidden_layer_either():
    reward, rows = MLPReward(["a", "b"], init=1), torch.tensor([[0.0, 1], [5, 1], [0, 2]])
    torch.nn.init.ones_(reward.output)
    reward.mask(["a"])
    one, same, other = reward(rows).tolist()
    assert one == same != other
