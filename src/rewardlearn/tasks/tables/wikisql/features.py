"""Features from the order in which WikiSQL's search ranks queries."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from rewardlearn.core.features import FeatureSet
from rewardlearn.core.task import Trajectory
from rewardlearn.errors import InputError
from rewardlearn.tasks.tables.question import Question
from rewardlearn.tasks.tables.wikisql.grammar import WikiSQLSpace
from rewardlearn.tasks.tables.wikisql.guide import plausibilities

SCALE = 4.0
"""Brings the plausibility of one expression to within about [-1, 1]."""


class SearchOrderFeatures(FeatureSet[Question]):
    """The plausibility by which the search ranks queries, for the readout and for the conditions.

    The higher the sum of the two, the earlier the search lists a query. The rank itself cannot be
    a feature, since it depends on the answer, and a failure has none.
    """

    names = ("readout_plausibility", "conditions_plausibility")

    def __call__(self, context: Question, trajectories: Sequence[Trajectory]) -> ArrayLike:
        if not isinstance(context, Question) or context.grammar is not WikiSQLSpace:
            raise InputError("the feature set wikisql_search_order needs task=wikisql")
        expressions = (candidate.expression for candidate in context.space.candidates)
        known = dict(zip(expressions, plausibilities(context), strict=True))
        return [
            [
                sum(known.get(each, 0.0) for each in part) / SCALE
                for part in (query[-1:], query[:-1])
            ]
            for query in trajectories
        ]
