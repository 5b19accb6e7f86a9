import math

import pytest
import torch

from rewardlearn.core.exploration import Explorer
from rewardlearn.core.features import Featurizer
from rewardlearn.core.groups import Groups
from rewardlearn.core.learning.contrastive import (
    contrastive_loss,
    fit_contrastive,
    gather_contrasts,
)
from rewardlearn.core.ranks import Ranks
from rewardlearn.core.rewards import LinearReward, MLPReward
from tests.toy import Shape, SumTask, TablePolicy, Target, buffer_of


def test_the_loss_is_the_successes_share_of_the_softmax():
    score, success = torch.tensor([1.0, 2, 3, 5]).log(), torch.tensor([True, True, False, True])
    loss = contrastive_loss(score, success, Groups.from_sizes([3, 1]))
    assert loss.item() == pytest.approx(math.log(2) / 2)


@pytest.mark.parametrize("reward_type", [LinearReward, MLPReward])
def test_failures_are_sampled_where_the_task_gives_none(reward_type):
    torch.manual_seed(0)
    featurizer = Featurizer([Shape()])
    buffers = [buffer_of(Target("c", 0), [(0, 0)], featurizer)]
    contrasts = gather_contrasts(
        buffers, Explorer(SumTask(), TablePolicy()), featurizer, 3000, 0, Ranks()
    )
    assert contrasts.success.tolist() == [True] + [False] * 8

    reward = reward_type(featurizer.names)
    fit_contrastive(reward, contrasts, 50, torch.optim.Adam(reward.parameters(), 0.1, eps=1e-5))
    scores = reward(contrasts.features)
    assert scores[0] > scores[1:].max() + 1
