import torch

from rewardlearn.core.batch import Sample, Selection
from rewardlearn.core.buffers import Discovery
from rewardlearn.core.features import Featurizer
from rewardlearn.core.ranking import TopFilter
from tests.toy import Shape, Target, buffer_of


def filter_and_buffer(trajectories):
    """The score is half of the first action."""
    featurizer = Featurizer([Shape()])
    top = TopFilter(lambda rows: torch.from_numpy(rows)[:, 1], featurizer)
    return top, buffer_of(Target("x", 0), trajectories, featurizer)


def test_the_top_is_kept_with_its_ties_and_the_buffer_stays_whole():
    top, buffer = filter_and_buffer([(0, 2), (1, 1), (1, 0)])
    assert top.shortlist(buffer).trajectories == [(1, 1), (1, 0)]
    assert top.shortlist(buffer).features().tolist() == [[0, 0.5], [0, 0.5]]
    assert len(buffer) == 3
    buffer.add((2, 0), "sample")
    assert top.shortlist(buffer).trajectories == [(2, 0)]


def test_an_outranked_sample_fails_and_only_a_better_one_is_admitted():
    top, buffer = filter_and_buffer([(1, 1)])
    drawn = [(0, 2), (1, 2), (2, 0)]
    selection = Selection(top.shortlist(buffer), [Sample(each, True) for each in drawn])
    assert [sample.success for sample in top.demote(selection).samples] == [False, True, True]
    assert top.admit([Discovery("x", each) for each in drawn]) == [Discovery("x", (2, 0))]


def test_any_success_is_admitted_to_an_empty_buffer():
    top, buffer = filter_and_buffer([])
    top.shortlist(buffer)
    assert top.admit([Discovery("x", (0, 0))]) == [Discovery("x", (0, 0))]
