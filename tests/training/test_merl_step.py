"""The real training step of MeRL, against autograd through an unrolled step of SGD."""

import pytest
import torch
from torch.func import functional_call

import rewardlearn
from rewardlearn import MML, BufferDataModule
from tests.plain_objects import merl, trainer_for
from tests.toy import Ordered, Shape

LOOKAHEAD_LR = 0.5


def unrolled_gradient(policy, reward, data, clip_norm):
    """Write Algorithm 1 out for MML under the posterior weighting, one context at a time."""

    def log_prob(table, buffer):
        inputs = policy.collate([buffer.context], [buffer.trajectories])
        return functional_call(policy, {"table": table}, (inputs,)).log_prob

    losses = []
    for buffer in data.train:
        own = log_prob(policy.table, buffer)
        score = reward(torch.from_numpy(buffer.features()).double())
        losses.append(-(own.detach() + score).softmax(0) @ own)
    (gradient,) = torch.autograd.grad(torch.stack(losses).mean(), policy.table, create_graph=True)
    if clip_norm:
        assert gradient.norm() > clip_norm
        gradient = gradient * clip_norm / gradient.norm()
    ahead = policy.table - LOOKAHEAD_LR * gradient
    val_loss = -torch.stack([log_prob(ahead, buffer).logsumexp(0) for buffer in data.val]).mean()
    return torch.autograd.grad(val_loss, reward.weight)[0]


@pytest.mark.parametrize(
    ("estimator", "clip_norm", "passes", "tolerance"),
    [("exact", None, 1, 1e-10), ("exact", 0.05, 2, 1e-10), ("forward", 0.05, 1, 1e-2)],
)
def test_the_reward_descends_the_unrolled_gradient(estimator, clip_norm, passes, tolerance):
    options = {"estimator": estimator, "clip_norm": clip_norm, "lookahead_lr": LOOKAHEAD_LR}
    module = merl(MML(), entropy=0, meta_lr=1, reward_optimizer=torch.optim.SGD, **options)
    module.reward.load_weights({"rising": 0.3, "first": -0.7})
    sizes = {"batch_size": 4 // passes, "accumulate_grad_batches": passes, "start_samples": 200}
    data = BufferDataModule(Ordered(), [Shape()], grow=False, **sizes)
    data.fill(module.policy)
    before = module.reward.weight.detach().clone()
    expected = unrolled_gradient(module.policy, module.reward, data, clip_norm)

    trainer_for(1).fit(module, datamodule=data)

    assert expected.abs().min() > 1e-4
    torch.testing.assert_close(before - module.reward.weight, expected, rtol=tolerance, atol=0)


def test_the_meta_gradient_alone_learns_which_successes_validation_wants():
    settings = {"task": Ordered, "objective": "mml", "contrastive": False, "steps": 60}
    settings |= {"optimizer": {"lr": 0.05}, "meta": {"lr": 0.3}}
    learned, frozen = (rewardlearn.train(**settings, method=m).results for m in ("merl", "frozen"))
    assert learned["reward"]["weights"]["rising"] > 1
    assert learned["test"]["accuracy"] == 1 > frozen["test"]["accuracy"]
