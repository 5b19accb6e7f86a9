"""The copula, and what earlier searches tell a new one."""

import math
import random

import pytest
import torch

from rewardlearn.borl.proposers import GaussianProcess, History, Observations, normal_scores


def test_normal_scores_are_quantiles_of_ranks_with_ties_shared():
    expected = [0.9674, -0.9674, 0]  # the normal quantiles of 5/6, 1/6 and 1/2
    assert normal_scores([1e9, -3, 0.5]).tolist() == pytest.approx(expected, abs=1e-4)
    assert normal_scores([2, 2, 2]).tolist() == [0, 0, 0]
    assert normal_scores([1, 1, 5, 5]).tolist() == pytest.approx([-0.6745] * 2 + [0.6745] * 2, 1e-3)


def bowl(points, centre):
    return [-math.dist(point, centre) for point in points]


def scatter(count, seed):
    rng = random.Random(seed)
    return [[rng.uniform(-1, 1) for _ in range(3)] for _ in range(count)]


def test_under_the_copula_only_the_order_of_outcomes_counts():
    points, propose = scatter(6, 0), GaussianProcess(0, copula=True)
    values = bowl(points, [0.5, 0, 0])
    plain, warped = (
        propose(History(6, 3, points, outcomes, [], 0))
        for outcomes in (values, [1e4 * math.exp(9 * value) for value in values])
    )
    assert plain == warped
    assert plain.origin == "model"


def test_earlier_searches_of_any_scale_guide_the_first_trials_and_then_the_model():
    centre, earlier = [0.5, -0.4, 0.3], []
    for seed, scale in enumerate([1e-3, 1e3]):
        points = scatter(25, seed)
        earlier.append(Observations(points, [scale * v + 7 for v in bowl(points, centre)]))
    propose, tried = GaussianProcess(10, earlier=earlier), []
    for number in range(2):
        proposal = propose(History(number, 3, [], [], tried, 0))
        tried.append(proposal.point)
        assert proposal.origin == "earlier"
        assert math.dist(proposal.point, centre) < 0.6
    assert tried[0] != tried[1]

    corners = torch.tensor([[-1.0, 1, -1], [-1, 1, 1], [-1, -1, -1], [1, 1, -1]]).tolist()
    proposal = propose(History(4, 3, corners, bowl(corners, centre), [], 0))
    assert (proposal.origin, proposal.note) == ("model", None)
    assert math.dist(proposal.point, centre) < 0.4
