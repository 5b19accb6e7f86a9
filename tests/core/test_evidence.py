import numpy as np
import pytest
import torch

from rewardlearn import Groups, Hypothesis
from rewardlearn.core.buffers import MAX_CANDIDATES, Buffers, Discovery, Surplus
from rewardlearn.core.features import Featurizer
from rewardlearn.core.learning.evidence import Contest, Separation
from rewardlearn.core.ranks import Ranks
from rewardlearn.core.reranking import shifted
from tests.core.test_buffers import CONTEXT, Length


def test_random_scores_are_taken_for_noise_and_a_constant_is_exactly_chance():
    success, groups = (torch.arange(500) % 5 < 2), Groups.from_sizes([5] * 100)
    scores = torch.rand(200, 500, generator=torch.Generator().manual_seed(0))
    assert sum(Separation.of(each, success, groups).is_noise for each in scores) >= 190
    assert Separation.of(torch.zeros(500), success, groups).skill == pytest.approx(0)
    assert Separation.of(success.float(), success, groups).skill == pytest.approx(1)


def test_a_perfect_reward_is_not_called_noise_for_want_of_failures():
    success, groups = (torch.arange(3000) % 100 < 97), Groups.from_sizes([100] * 30)
    separation = Separation.of(success.float(), success, groups)
    assert (separation.success_first, separation.is_measured) == (pytest.approx(1), False)
    assert not separation.is_noise


def test_a_context_without_a_failure_is_no_evidence():
    success = torch.tensor([True, True, True, False])
    separation = Separation.of(torch.tensor([1.0, 0, 0, 1]), success, Groups.from_sizes([2, 2]))
    assert (separation.contexts, separation.success_first, separation.is_noise) == (1, 0, False)


@pytest.mark.parametrize(
    ("wins", "losses", "chosen"), [(4, 0, 0), (5, 0, 1), (60, 40, 0), (61, 39, 1)]
)
def test_a_strength_must_win_clearly_more_contexts_than_it_loses(wins, losses, chosen):
    baseline = [False] * wins + [True] * losses
    assert Contest.of(baseline, {1.0: [not each for each in baseline]}).chosen == chosen


def test_reranking_multiplies_the_odds_and_keeps_the_total_probability():
    beam = [Hypothesis((0,), np.log(0.3)), Hypothesis((1,), np.log(0.1))]
    after = shifted(beam, torch.tensor([1.0, 9.0]).log())
    assert np.exp([each.log_prob for each in after]) == pytest.approx([0.1, 0.3])
    assert shifted([], torch.zeros(0)) == []


def test_a_scored_buffer_keeps_its_best_when_it_is_refilled_and_when_it_grows():
    def longest_first(rows):
        return torch.from_numpy(rows[:, 0])

    buffers = Buffers([CONTEXT], 2, Featurizer([Length()]))
    found = [(0,), (0, 0, 0), *((i, i) for i in range(MAX_CANDIDATES - 2)), (0,) * 9]
    buffers[0].add(found[0], "search")
    buffers.surplus, buffers.score = Surplus({CONTEXT.id: found}), longest_first
    assert buffers.surplus.statistics(2)["unscored"] == 1
    buffers.keep_best_scoring(longest_first, Ranks())
    assert buffers[0].trajectories == [(0, 0, 0), (0, 0)]
    buffers.admit([Discovery(CONTEXT.id, each) for each in [(1,), (1, 1, 1, 1), (2, 2, 2)]])
    assert buffers[0].trajectories == [(0, 0, 0), (1, 1, 1, 1)]
    assert (buffers[0].origins, buffers[0].features().tolist()) == (
        ["search", "sample"],
        [[3], [4]],
    )
