import pytest
import torch
from rewardlearn_example.features import Repetition
from rewardlearn_example.objective import Tempered

from rewardlearn import Batch, Context, Groups
from rewardlearn.testing import check_features, check_objective


def test_the_parts_keep_their_contracts():
    check_features(Repetition(), task="maze")
    check_objective(Tempered())


def test_repetition():
    assert Repetition()(Context("x"), [(0, 0, 1, 0), ()]) == [[0.25, 0.25], [0, 0]]


@pytest.mark.parametrize(("beta", "first"), [(0, 1 / 2), (0.5, 2 / 3), (1, 4 / 5)])
def test_tempered_goes_from_iml_to_mml(beta, first):
    yes = torch.tensor([True, True])
    batch = Batch([Context("x")], [[(0,), (1,)]], Groups.from_sizes([2]), yes, yes, yes.long())
    weight = Tempered(beta)(torch.tensor([0.4, 0.1]).log(), torch.zeros(2), batch)
    assert weight.tolist() == pytest.approx([first, 1 - first])
