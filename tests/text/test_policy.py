import pytest
import torch

from rewardlearn import InputError, TextContext, TextPolicy, train
from rewardlearn.core.seeding import seeded
from rewardlearn.testing import check_meta_gradient, check_policy
from tests.text.tasks import Calls, FewCoins


def policy_for(task):
    with seeded(0):
        return TextPolicy(task.vocabulary(), task.action_rules, hidden=8).eval()


@pytest.mark.parametrize("task", [FewCoins(), Calls()], ids=["fixed actions", "copied actions"])
def test_it_passes_the_checks_for_plugins(task):
    check_policy(policy_for(task), task)
    check_meta_gradient(policy_for(task), task)


@pytest.mark.parametrize(("task", "count"), [(FewCoins(), 4 + 16 + 64), (Calls(), 3 + 6)])
def test_a_wide_beam_holds_each_allowed_trajectory_and_their_probabilities_sum_to_one(task, count):
    policy, contexts = policy_for(task), task.contexts("val")[:2]
    beams = [[each.trajectory for each in beam] for beam in policy.beam_search(contexts, 100)]
    assert [len(set(beam)) for beam in beams] == [len(beam) for beam in beams] == [count] * 2
    totals = policy(policy.collate(contexts, beams)).log_prob.exp().view(2, count).sum(1)
    assert totals.tolist() == pytest.approx([1, 1], abs=1e-4)


def test_contexts_with_other_actions_do_not_affect_each_other():
    policy = policy_for(Calls())
    short, long = TextContext("a", "P1"), TextContext("b", "call P1, skip P2, call P3, skip P4")
    together = policy.beam_search([short, long], 3)
    assert [each.trajectory for each in together[0]] == [("P1",)]
    alone = policy.beam_search([long], 3)[0]
    assert [h.log_prob for h in together[1]] == pytest.approx([h.log_prob for h in alone], abs=1e-5)
    assert policy.sample([short, long], 5, [1, 2])[1] == policy.sample([long], 5, [2])[0]
    assert policy(policy.collate([short, long], [[], [("P2",)]])).log_prob.shape == (1,)


def test_it_runs_in_half_and_in_double_precision():
    task = Calls()
    policy, contexts = policy_for(task), task.contexts("val")[:2]
    inputs = policy.collate(contexts, [[task.gold(each)] for each in contexts])
    exact = policy(inputs).log_prob.tolist()
    with torch.autocast("cpu", torch.bfloat16):
        assert policy(inputs).log_prob.tolist() == pytest.approx(exact, abs=0.1)
    assert policy.double()(inputs).log_prob.tolist() == pytest.approx(exact, abs=1e-4)


def test_it_learns_to_copy_names_that_it_has_never_seen():
    run = train(task=Calls, method="oracle", steps=60)
    assert run.results["test"]["gold_match"] > 0.9
    [[best]] = run.model.policy.beam_search([TextContext("new", "skip P5, call P7, skip P1")], 1)
    assert best.trajectory == ("P7",)


@pytest.mark.parametrize(
    ("trajectory", "fault"),
    [(("P3",), "not among its actions"), (("P1", "P1"), "legal rules that out"), ((), "1 to max")],
)
def test_a_trajectory_outside_the_rules_is_refused(trajectory, fault):
    with pytest.raises(InputError, match=fault):
        policy_for(Calls()).collate([TextContext("a", "call P1, skip P2")], [[trajectory]])


def test_it_is_refused_for_a_task_that_is_not_text():
    with pytest.raises(InputError, match="is for a TextTask"):
        train(task={"name": "maze", "train": 2, "val": 2, "test": 2}, policy="text")
