"""Labels and the meta-gradient refine the alignment through ``reward=alignment``."""

import itertools
import random

import numpy as np
import pytest
import torch

import rewardlearn
from rewardlearn import AlignmentFeatures, TextContext, TextTask
from rewardlearn.core.features import Featurizer
from rewardlearn.testing import check_reward
from rewardlearn.text.alignment.grammar import Grammar
from rewardlearn.text.alignment.model import AlignmentModel, Design
from rewardlearn.text.alignment.pairs import Lexicon
from rewardlearn.text.alignment.reward import AlignmentReward
from rewardlearn.text.alignment.swaps import MARKS, Swap

MEANINGS = {"tea": "a", "jam": "b", "egg": "c", "ham": "d"}


class Orders(TextTask):
    """The verifier cannot tell ``a`` from ``b``, nor ``c`` from ``d``, so only labels can."""

    actions = tuple("abcd")
    max_length = 2

    def contexts(self, split):
        rng = random.Random(split)
        texts = [" ".join(rng.sample(list(MEANINGS), 2)) for _ in range(24)]
        return [TextContext(f"{split}-{i}", text) for i, text in enumerate(texts)]

    def verify(self, context, trajectory):
        return [each < "c" for each in trajectory] == [each < "c" for each in self.gold(context)]

    def gold(self, context):
        return tuple(MEANINGS[word] for word in context.text.split())


def trained(folder, **settings):
    features = [{"name": "alignment", "steps": 10, "scale": 1.0, "token_cost": 2.0}]
    return rewardlearn.train(task=Orders, features=features, strength=1, run_dir=folder, **settings)


def test_labels_teach_the_meanings_that_the_verifier_cannot_see(tmp_path):
    results = trained(tmp_path, meta={"trusted": 24}, steps=40).results
    refinement = results["reward"]["evidence"]["refinement"]
    assert refinement["before"] < 0.6
    assert (refinement["after"], refinement["is_kept"]) == (1, True)
    assert results["test"]["gold_match"] >= 0.75  # a guess among the successes has 0.25
    reopened = rewardlearn.load_run(tmp_path)
    assert reopened.model.reward.changes.any()


@pytest.mark.parametrize(("method", "is_changed"), [("frozen", False), ("merl", True)])
def test_the_meta_gradient_changes_the_alignment_and_failures_do_not(tmp_path, method, is_changed):
    run = trained(tmp_path, method=method, reward="alignment", meta={"every": 1}, steps=2)
    assert run.model.reward.changes.any() == is_changed


@torch.no_grad()
def test_the_slopes_are_the_derivatives_of_the_score():
    lexicon = Lexicon(["p", "q", "zo"], ["a", "b", *MARKS.values()], [0, 5, 3, 2], 0)
    model, generator = AlignmentModel(lexicon, Design()), torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        parameter.copy_(0.7 * torch.randn(parameter.shape, generator=generator))
    features = AlignmentFeatures(scale=1)
    Featurizer([features], Orders())
    features._adopt(Grammar(cues=("zo",), swaps=(Swap(1, 1, "between"),)), model)
    context, trajectories = TextContext("0", "p zo q p"), [("a", "b", "a"), ("b",), ("b", "a")]
    names, slopes = features.slopes(context, trajectories)

    def slope(values, place):
        values[place] += 0.01
        higher = features(context, trajectories)[:, 0]
        values[place] -= 0.02
        lower = features(context, trajectories)[:, 0]
        values[place] += 0.01
        return (higher - lower) / 0.02

    for (row, token), (column, word) in itertools.product(
        enumerate(lexicon.tokens[:2], 1), enumerate(lexicon.words, 1)
    ):
        by_lift = slope(features._lifts, (row, column)) * features._lifts[row, column].item()
        assert slopes[:, names.index((token, word))] == pytest.approx(by_lift, abs=2e-3)
        by_cost = slope(model.traits, (row, 3))
        assert slopes[:, names.index((token,))] == pytest.approx(by_cost, abs=2e-3)


def test_without_the_alignment_it_is_a_linear_reward():
    reward = AlignmentReward(["length", "turns"], init=2)
    check_reward(reward, feature_count=2)
    reward.changes.data.fill_(1)
    rows = reward.collate(TextContext("0", "tea"), [("a",)], np.array([[1, 3]], np.float32))
    assert reward(torch.from_numpy(rows)).tolist() == [8]
