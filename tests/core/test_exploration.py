import torch

from rewardlearn.core.exploration import Explorer, discoveries
from rewardlearn.core.objectives import MAPO, RER
from rewardlearn.core.seeding import draw_actions, uniform_noise
from tests.toy import EVERY_TRAJECTORY, SumTask, TablePolicy, Target, buffer_of


def explorer():
    torch.manual_seed(0)
    return Explorer(SumTask(), TablePolicy())


def test_mapo_samples_only_outside_the_buffer():
    buffer = buffer_of(Target("c", 2), [(0, 2), (1, 1)])
    selections = explorer().select([buffer], MAPO(samples=200), seed=0)
    assert len(selections[0].samples) == 200
    assert not any(sample.trajectory in buffer for sample in selections[0].samples)
    assert {found.trajectory for found in discoveries(selections)} == {(2, 0)}


def test_rejection_gives_up_when_the_buffer_holds_everything():
    buffer = buffer_of(Target("c", 2), EVERY_TRAJECTORY)
    assert explorer().select([buffer], MAPO(), seed=0)[0].samples == []


def test_reinforce_neither_rejects_nor_reads_the_buffer():
    selection = explorer().select([buffer_of(Target("c", 2), EVERY_TRAJECTORY)], RER(5), seed=0)[0]
    assert (len(selection.samples), len(selection.buffered)) == (5, 0)


def test_draws_depend_on_the_seed_and_the_context_but_not_on_the_batch():
    first, second = Target("first", 2), Target("second", 2)
    together = explorer().draw([first, second], 20, seed=0)
    assert together[0] != together[1]
    assert explorer().draw([second], 20, seed=0) == together[1:]
    assert explorer().draw([second], 20, seed=1) != together[1:]


def test_noise_is_uniform_even_for_neighbouring_seeds():
    noise = uniform_noise(range(100), 1000)
    assert (noise.histc(10, 0, 1) - 10_000).abs().max() < 400
    assert (noise.corrcoef() - torch.eye(100)).abs().max() < 0.15


def test_extreme_noise_never_picks_an_impossible_action():
    log_prob = torch.tensor([0, 0.3, 0, 0.7, 0]).log()
    noise = torch.tensor([2.0**-53, 1 - 2.0**-53], dtype=torch.float64)
    assert draw_actions(log_prob, noise).tolist() == [1, 3]
