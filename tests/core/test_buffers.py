import pytest

from rewardlearn import FeatureSet, InputError
from rewardlearn.core.features import Featurizer
from tests.toy import Shape, Target, buffer_of

CONTEXT = Target("c", 0)


class Length(FeatureSet):
    names, bounded = ("length",), False

    def __init__(self):
        self.seen = []

    def __call__(self, context, trajectories):
        self.seen += trajectories
        return [[len(trajectory)] for trajectory in trajectories]


def test_a_full_buffer_drops_its_longest_and_keeps_features_aligned():
    length = Length()
    buffer = buffer_of(CONTEXT, [(1, 1, 1), (1,), (1,), (2, 2)], Featurizer([length]), capacity=3)
    assert buffer.features().tolist() == [[3], [1], [2]]
    buffer.add((3, 3, 3), "sample")
    buffer.add((4,), "sample")
    assert buffer.trajectories == [(1,), (2, 2), (4,)]
    assert buffer.origins == ["test", "test", "sample"]
    assert buffer.features().tolist() == [[1], [2], [1]]
    assert length.seen == [(1, 1, 1), (1,), (2, 2), (4,)]  # each was computed once


def test_only_unbounded_features_are_standardised():
    class Constant(Length):
        names, bounded = ("constant",), True

        def __call__(self, context, trajectories):
            return [[0.5]] * len(trajectories)

    featurizer = Featurizer([Constant(), Length()])
    featurizer.fit([(CONTEXT, [(1,)]), (CONTEXT, []), (CONTEXT, [(1,) * 5])])
    assert featurizer(CONTEXT, [(1,), (1,) * 7]).tolist() == [[0.5, -1], [0.5, 2]]


@pytest.mark.parametrize(
    ("rows", "message"), [([[1, 2]], "shape"), ([[float("nan")]], "'length' is not finite")]
)
def test_a_faulty_feature_set_is_named(rows, message):
    class Faulty(Length):
        def __call__(self, context, trajectories):
            return rows

    with pytest.raises(InputError, match=message):
        Featurizer([Faulty()])(CONTEXT, [(1,)])


def test_feature_names_must_be_distinct():
    with pytest.raises(InputError, match="'rising'"):
        Featurizer([Shape(), Shape()])
