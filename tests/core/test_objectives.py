import itertools
import math
from dataclasses import replace

import pytest
import torch

from rewardlearn import InputError
from rewardlearn.core.batch import Sample, Selection, make_batch
from rewardlearn.core.exploration import Explorer
from rewardlearn.core.learning.estimators import TrainingPass
from rewardlearn.core.objectives import IML, MAPO, MML, RER, HardEM, LengthNormalised
from tests.toy import (
    EVERY_TRAJECTORY,
    SumTask,
    TablePolicy,
    Target,
    batch_of,
    buffer_of,
    log_prob_of,
)

LOG_3 = math.log(3)


def weights(objective, layouts, probabilities, scores=None):
    log_prob = torch.tensor(probabilities).log()
    score = torch.tensor(scores or [0.0] * len(probabilities))
    return pytest.approx(objective(log_prob, score, batch_of(*layouts)).tolist(), abs=1e-6)


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        (IML(), [0.5, 0.5, 1]),
        (MML(), [0.25, 0.75, 1]),
        (HardEM(), [0, 1, 1]),
        (MAPO(), [0.1, 0.3, 0.1]),
        (MAPO(clip=0), [0.1, 0.3, 0.02]),
    ],
)
def test_weights_of_buffered_trajectories(objective, expected):
    assert weights(objective, ["bb", "b"], [0.1, 0.3, 0.02], [5.0, -1, 2]) == expected


def test_mapo_gives_samples_the_mass_outside_the_buffer():
    layouts, probabilities = ["bsf", "bs", "sf"], [0.4, 0.1, 0.1, 0.01, 0.1, 0.1, 0.1]
    assert weights(MAPO(), layouts, probabilities) == [0.4, 0.3, 0, 0.1, 0.9, 0.5, 0]


def test_hard_em_splits_ties_and_reads_the_score():
    assert weights(HardEM(), ["bb"], [0.2, 0.2]) == [0.5, 0.5]
    assert weights(HardEM().under("posterior"), ["bb"], [0.1, 0.2], [LOG_3, 0]) == [1, 0]


@pytest.mark.parametrize(
    ("weighting", "expected"),
    [
        ("linear", [0.25 * LOG_3, 0]),
        ("softmax", [0.25, 0.25]),
        ("paper_softmax", [0.25 * 0.75, 0.75 * 0.25]),
        ("posterior", [0.5, 0.5]),
    ],
)
def test_each_way_for_a_score_to_enter(weighting, expected):
    assert weights(MML().under(weighting), ["bb"], [0.1, 0.3], [LOG_3, 0]) == expected


def test_a_failures_score_does_not_count():
    objective = MAPO().under("posterior")
    assert weights(objective, ["bsf"], [0.4, 0.1, 0.1], [LOG_3, 0, 99]) == [0.4, 0.1, 0]


@pytest.mark.parametrize("objective", [IML(), RER()])
def test_posterior_needs_a_posterior(objective):
    with pytest.raises(InputError, match=f"posterior.*{type(objective).__name__}"):
        objective.under("posterior")


def test_entropy_is_averaged_within_each_context():
    weight = MML().under("none", 0.6).entropy_weight(torch.zeros(4), batch_of("bbb", "b"))
    assert weight.tolist() == pytest.approx([0.2, 0.2, 0.2, 0.6])


class TestExpectedGradient:
    context, buffered = Target("c", 2), ((0, 2), (1, 1))  # (2, 0) succeeds too

    def setup_method(self):
        torch.manual_seed(0)
        self.policy = TablePolicy().double()
        log_prob = log_prob_of(self.policy, self.context, EVERY_TRAJECTORY)
        self.probability = dict(zip(EVERY_TRAJECTORY, log_prob.exp().tolist(), strict=True))
        self.buffer = buffer_of(self.context, self.buffered)

    def exact(self, tau=0.0):
        log_prob = log_prob_of(self.policy, self.context, EVERY_TRAJECTORY)
        success = torch.tensor([sum(each) == 2 for each in EVERY_TRAJECTORY]).double()
        value = (log_prob.exp() * (success - tau * log_prob)).sum()
        return torch.autograd.grad(-value, self.policy.table)[0].flatten()

    def gradient(self, objective, selections):
        batch = make_batch(selections, TablePolicy())
        forward = TrainingPass(self.policy, batch, seed=0)
        weight = objective(forward.log_prob, torch.zeros_like(forward.log_prob), batch)
        entropy_weight = objective.entropy_weight(forward.log_prob, batch)
        return forward.gradient(weight, entropy_weight) / len(selections)

    def expected(self, objective):
        support = [t for t in EVERY_TRAJECTORY if not (objective.uses_buffer and t in self.buffer)]
        mass, total = sum(self.probability[t] for t in support), 0
        for draws in itertools.product(support, repeat=objective.samples):
            samples = [Sample(t, sum(t) == 2) for t in draws]
            chance = math.prod(self.probability[t] / mass for t in draws)
            selection = Selection(self.buffer, samples, objective.uses_buffer)
            total += chance * self.gradient(objective, [selection])
        return total

    @pytest.mark.parametrize("samples", [1, 2])
    def test_unclipped_mapo_is_unbiased(self, samples):
        torch.testing.assert_close(self.expected(MAPO(clip=0, samples=samples)), self.exact())

    def test_clipped_mapo_is_not(self):
        assert not torch.allclose(self.expected(MAPO(clip=0.9)), self.exact(), atol=1e-2)

    def test_rer_is_unbiased_with_its_entropy_and_baseline(self):
        objective = RER(samples=2).under("none", entropy=0.3)
        torch.testing.assert_close(self.expected(objective), self.exact(tau=0.3))

    def test_mapo_is_unbiased_with_the_real_rejection_sampler(self):
        objective = MAPO(clip=0, tries=30)
        buffers = [buffer_of(Target(str(i), 2), self.buffered) for i in range(20_000)]
        selections = Explorer(SumTask(), self.policy).select(buffers, objective, seed=0)
        gradient = self.gradient(objective, selections)
        torch.testing.assert_close(gradient, self.exact(), atol=4e-3, rtol=0)


def test_length_normalisation_keeps_the_shortest_from_winning():
    batch = replace(batch_of("bb"), length=torch.tensor([10, 100]))
    log_prob, score = torch.tensor([-10.0, -100]), torch.zeros(2)
    assert MML()(log_prob, score, batch).tolist() == pytest.approx([1, 0])
    weight = LengthNormalised(MML())(log_prob, score, batch)
    assert weight.tolist() == pytest.approx([0.5 / 10, 0.5 / 100])
