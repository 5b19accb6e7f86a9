"""The feature set ``wikisql_search_order``."""

import numpy as np
import pytest

from rewardlearn import Context, InputError
from rewardlearn.tasks.tables.wikisql.features import SearchOrderFeatures
from rewardlearn.tasks.tables.wikisql.task import WikiSQLTask


def test_the_features_add_up_to_the_order_in_which_the_search_lists_successes(wikisql_dir):
    task, features = WikiSQLTask(wikisql_dir), SearchOrderFeatures()
    questions = task.contexts("train")
    found = zip(questions, task.search(questions), strict=True)
    gaps = np.concatenate([np.diff(np.sum(features(*each), axis=1)) for each in found if each[1]])
    assert gaps.max() <= 1e-9
    assert gaps.min() < 0


def test_another_task_is_refused():
    with pytest.raises(InputError, match="needs task=wikisql"):
        SearchOrderFeatures()(Context("0"), [("up",)])
