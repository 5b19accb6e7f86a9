import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardlearn.core.groups import Groups

GROUPS = Groups.from_sizes([2, 1, 2])
MASK = torch.tensor([True, True, False, True, False])


def test_reductions_see_only_the_masked_values_of_their_context():
    values = torch.tensor([1.0, 3.0, 5.0, 2.0, 7.0]).log()
    assert GROUPS.softmax(values, MASK).tolist() == pytest.approx([0.25, 0.75, 0, 1, 0])
    assert GROUPS.logsumexp(values, MASK).exp().tolist() == pytest.approx([4, 0, 2])


def test_tiny_probabilities_do_not_underflow():
    values = torch.tensor([-5000.0, -5000.0, 0, -9000, 0])
    assert GROUPS.softmax(values, MASK).tolist() == [0.5, 0.5, 0, 1, 0]
    assert GROUPS.logsumexp(values, MASK)[0] == pytest.approx(-5000 + math.log(2))


@pytest.mark.parametrize("values", [[0.3, -1, 2, 0.5, 4], [1.0, 1, 1, 1, 1]])
def test_gradients_are_right_with_ties_and_with_an_empty_context(values):
    values = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda v: GROUPS.softmax(v, MASK), values)
    assert torch.autograd.gradcheck(lambda v: GROUPS.logsumexp(v, MASK).exp(), values)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-1e4, 1e4), st.booleans()), max_size=12))
def test_every_reduction_equals_a_loop_over_the_contexts(rows):
    index = torch.tensor([row[0] for row in rows], dtype=torch.long)
    values = torch.tensor([row[1] for row in rows], dtype=torch.float64, requires_grad=True)
    mask, groups = torch.tensor([row[2] for row in rows], dtype=torch.bool), Groups(index, 4)
    softmax, logsumexp = groups.softmax(values, mask), groups.logsumexp(values, mask)
    for context in range(4):
        seen = (index == context) & mask
        torch.testing.assert_close(groups.sum(values)[context], values[index == context].sum())
        torch.testing.assert_close(softmax[seen], values[seen].softmax(0))
        torch.testing.assert_close(logsumexp[context], values[seen].logsumexp(0))
        assert groups.max(values, mask)[context] == max(values[seen], default=-math.inf)
    assert not softmax[~mask].any()
    # The gradient of logsumexp is the softmax, even beside a context that is empty.
    (gradient,) = torch.autograd.grad(logsumexp[logsumexp.isfinite()].sum(), values)
    torch.testing.assert_close(gradient, softmax)
