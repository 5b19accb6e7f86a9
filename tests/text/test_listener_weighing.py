"""The weights that held-out contexts give to the alignment and to the listener's models."""

import numpy as np
import pytest
from scipy.optimize import check_grad

from rewardlearn.text.alignment.listener.weighing import ScoredContext, weigh

RIGHT, WRONG = [5, 0, 0], [0, 0, 5]
"""Scores for two successes and a failure."""


def weights_of(*scores):
    return weigh([ScoredContext(np.float64(scores), 2)] * 50)


def test_the_gradient_agrees_with_finite_differences():
    rng = np.random.default_rng(0)
    scored = ScoredContext(rng.normal(size=(3, 9)), 4)
    point = rng.random(3)
    assert check_grad(lambda w: scored.loss(w)[0], lambda w: scored.loss(w)[1], point) < 1e-5


def test_the_alignment_has_most_weight_where_the_verifier_cannot_tell():
    assert weights_of(RIGHT, RIGHT, RIGHT) == pytest.approx([0.7, 0.15, 0.15], abs=0.01)


def test_a_model_that_prefers_failures_loses_its_weight_whichever_it_is():
    assert weights_of(RIGHT, WRONG).tolist() == [1, 0]
    assert weights_of(WRONG, RIGHT)[1] > 0.8


def test_models_that_fail_in_different_contexts_share_the_weight():
    first, second = [[5, 0, 0], [0, 0, 1]], [[0, 0, 1], [5, 0, 0]]
    held_out = [ScoredContext(np.float64(each), 2) for each in (first, second)]
    assert weigh(held_out * 25) == pytest.approx([0.5, 0.5], abs=0.1)
