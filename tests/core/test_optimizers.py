"""Regularised dual averaging."""

import math

import pytest
import torch

import rewardlearn
from rewardlearn.core.optimizers import DualAveraging
from tests.toy import TINY_MAZE


@pytest.mark.parametrize("scale", [1e-4, 1, 1e3])
def test_each_step_solves_its_problem_at_any_scale_of_gradient(scale):
    start = torch.tensor([0.0, 0.0, 0.7, -0.1], dtype=torch.float64)
    gradients = start.new_tensor([[1, 0.1, -0.2, 0], [0.5, -0.3, 0.1, -0.1], [0.8, 0.3, 0.9, 0]])
    weight = start.clone().requires_grad_()
    optimizer = DualAveraging([weight], lr=0.1, steps=25, l1=0.05)
    for gradient in gradients:
        weight.grad = scale * gradient
        optimizer.step()

    mean = gradients.mean(0) / math.sqrt((1**2 + 0.5**2 + 0.9**2) / 3)
    grid = torch.linspace(-2, 2, 4001, dtype=torch.float64)[:, None]
    cost = (
        mean * grid
        + 0.05 * (1 + 5 / math.sqrt(3)) * grid.abs()
        + grid**2 / (2 * 0.5 * math.sqrt(3))
    )
    torch.testing.assert_close(weight.detach() - start, grid[cost.argmin(0), 0], atol=1e-3, rtol=0)
    assert (weight == start).tolist() == [False, True, False, True]


def test_rounding_noise_moves_nothing():
    weight = torch.zeros(1, requires_grad=True)
    optimizer, weight.grad = (
        DualAveraging([weight], 0.1, 10, eps=1e-5, l1=0.1),
        torch.tensor([1e-9]),
    )
    optimizer.step()
    assert weight == 0


def test_noise_gets_no_weight_in_a_run():
    settings = {
        "task": TINY_MAZE | {"train": 120, "val": 30},
        "features": ["maze_counts", "noise"],
        "reward_optimizer": "rda",
        "stages": {"contrastive": {"steps": 50}},
    }
    weights = rewardlearn.train(**settings, steps=0).results["reward"]["weights"]
    assert sum(weights[f"noise {i}"] == 0 for i in range(20)) >= 16
    assert min(weights[name] for name in ("up ↑", "right →", "down ↓", "left ←")) > 0.3


@pytest.mark.parametrize(
    ("override", "message"),
    [("reward_optimizer.l1=2", "l1 must be between"), ("reward_optimizer.lr=1", "unknown key")],
)
def test_a_wrong_argument_is_refused_before_any_data(cli_error, override, message):
    assert message in cli_error("train", "task=wikisql", "reward_optimizer=rda", override)
