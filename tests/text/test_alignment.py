import itertools
import json
import math
import random

import numpy as np
import pytest
import torch

from rewardlearn import AlignmentFeatures, FeatureSet, InputError, TextContext
from rewardlearn.core.features import Descriptions, Featurizer
from rewardlearn.tasks.maze.task import MazeTask
from rewardlearn.testing import check_features
from rewardlearn.text.alignment.grammar import Grammar
from rewardlearn.text.alignment.model import FLOOR, REACH, AlignmentModel, Design
from rewardlearn.text.alignment.padding.margins import Margins
from rewardlearn.text.alignment.pairs import Lexicon, Pairs
from tests.text.tasks import Calls, Coins, FewCoins


def fitted(task, **arguments):
    features, contexts = AlignmentFeatures(**arguments), task.contexts("train")
    Featurizer([features], task).fit(list(zip(contexts, task.search(contexts), strict=True)))
    return features


def gold_at_1(features, task):
    contexts = task.contexts("val")
    pairs = zip(contexts, task.search(contexts), strict=True)
    return np.mean([found[features(c, found).argmax()] == task.gold(c) for c, found in pairs])


@pytest.fixture(scope="module")
def coins():
    return fitted(Coins(), steps=120)


def sum_over_alignments(model, lexicon, words, tokens):
    """Follow the model's story word by word, for every alignment."""
    ids = [lexicon.words.index(word) + 1 for word in words]
    rows = [lexicon.tokens.index(token) + 1 for token in tokens]
    copy, pull, brought, cost = (model.shared_traits + model.traits)[rows].T
    lifts, places, last = model.lifts(), torch.arange(len(rows)), len(rows) - 1
    ends, jumps = model.ends.softmax(2) + FLOOR, model.jumps.softmax(0) + FLOOR
    start, stop = (ends[k, 0, places] * ends[k, 1, last - places] for k in (0, 1))

    def cue(cues, j):
        before = cues[0, ids[j - 1]] if j else 0
        return before + (cues[1, ids[j + 1]] if j + 1 < len(ids) else 0)

    def filler_lift(j, written):
        """A word of a margin is weighed given the margin's words that are nearer to the end."""
        is_opening = not written or j < written[0]
        side = "opening" if is_opening else "closing" if j > written[-1] else None
        if not model.margins or side not in model.margins.sides:
            return lifts[-1, ids[j]]
        tables = (model.margins.tables[1 - is_opening] + model.filler_table).exp()
        kinds = tables / (tables @ model.frequencies)[:, None]
        outer = kinds[:, ids[:j] if is_opening else ids[j + 1 :]].prod(1)
        return outer @ kinds[:, ids[j]] / outer.sum()

    total = 0
    for alignment in itertools.product([None, *range(len(rows))], repeat=len(words)):
        chance, at, written = 1, None, [j for j, i in enumerate(alignment) if i is not None]
        for j, i in enumerate(alignment):
            filler = (model.filler + cue(model.filler_cues, j)).sigmoid()
            if i is None:
                chance *= filler * filler_lift(j, written) + FLOOR
                continue
            moves = (start if at is None else jumps[places - at + REACH]) * pull.exp()
            copies = (copy[i] + cue(model.copy_cues, j)).sigmoid()
            copied = (tokens[i] == words[j]) / lexicon.frequencies[ids[j]]
            lift = copies * copied + (1 - copies) * lifts[rows[i], ids[j]]
            chance, at = chance * (1 - filler) * moves[i] / moves.sum() * lift, i
        total += chance * (1 if at is None else stop[at] / stop.mean())
    length = torch.distributions.Poisson(model.base_words.exp() + brought.exp().sum())
    best, count = torch.distributions.Poisson(float(len(ids))), torch.tensor(float(len(ids)))
    return math.log(total) + length.log_prob(count) - best.log_prob(count) - cost.sum()


@pytest.mark.parametrize("margins", [(), ("closing",), ("opening", "closing")])
@torch.no_grad()
def test_the_score_is_the_sum_over_all_alignments_whatever_the_padding(margins):
    lexicon = Lexicon(["a", "b", "c"], ["a", "x", "y"], [0, 5, 3, 2], 0)
    model = AlignmentModel(lexicon, Design(margins=Margins(lexicon, margins) if margins else None))
    generator = torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        parameter.copy_(0.7 * torch.randn(parameter.shape, generator=generator))
    cases = [("abca", ["xay", "y"]), ("cb", ["ax"])]
    pairs = Pairs.of([Grammar().encode(lexicon, w, list(map(" ".join, own))) for w, own in cases])
    expected = [sum_over_alignments(model, lexicon, w, t).item() for w, own in cases for t in own]
    assert model(pairs, model.lifts()).total.tolist() == pytest.approx(expected, abs=1e-4)


def test_it_learns_what_the_words_mean_from_totals_and_keeps_their_order(coins):
    assert gold_at_1(coins, Coins()) >= 0.9
    explained = coins.explain(TextContext("new", "pay four and one"), (4, 1))
    assert explained.links[[1, 3]].argmax(1).tolist() == [0, 1]
    assert explained.links.sum(1).max() <= 1.001


def test_it_finds_that_the_mazes_instructions_run_backwards():
    task = MazeTask(train=60, val=20)
    assert gold_at_1(fitted(task, steps=100, failures=16), task) >= 0.9


@pytest.mark.parametrize("seed", [5, 6, 9])  # on these, the backward model wins the first steps
def test_it_reads_forwards_where_the_verifier_ignores_order(seed):
    rng, letters = random.Random(seed), "abcdefgh"
    meant = [rng.sample(letters, 4) for _ in range(24)]
    examples = [
        (TextContext(str(i), " ".join(f"say{each}" for each in own)), [tuple(rng.sample(own, 4))])
        for i, own in enumerate(meant)
    ]

    def failures(context, successes, count):
        drawn = (tuple(rng.sample(letters, 4)) for _ in range(16))
        return [each for each in drawn if set(each) != set(successes[0])]

    features = AlignmentFeatures(steps=60, token_cost=2)
    features.descriptions = Descriptions(lambda context: context.text, lambda _, t: " ".join(t))
    features.fit_with_failures(examples, failures, seed)
    back, _, forward = features._model.jumps[REACH - 1 : REACH + 2]
    assert forward > back


@pytest.mark.parametrize("believed", [0, 1])
def test_a_prior_decides_between_two_meanings_that_fit_equally_well(believed):
    meanings = {"tea": [("a",), ("b",)], "jam": [("b",), ("a",)]}
    examples = [(TextContext(f"{w}{i}", w), meanings[w]) for w in meanings for i in range(4)]
    features = AlignmentFeatures(steps=20, token_cost=2)
    features.descriptions = Descriptions(lambda context: context.text, lambda _, t: " ".join(t))
    log_prior = np.where(np.arange(2) == believed, 0, -3)
    features.fit_with_failures(examples, lambda *_: [("c",)], 0, lambda *_: log_prior)
    assert {features(*example).argmax() for example in examples} == {believed}


def test_it_learns_which_unseen_names_are_to_be_copied():
    features, context = fitted(Calls(), steps=60), TextContext("new", "skip Ann, call Bob, skip Cy")
    assert features(context, [("Ann",), ("Bob",), ("Cy",), ("Ann", "Bob")]).argmax() == 1


def test_a_fixed_token_cost_is_not_learned_away():
    features, context = fitted(FewCoins(), steps=4, token_cost=2), TextContext("new", "pay four")
    free = AlignmentFeatures(token_cost=0)
    free.descriptions = features.descriptions
    free.load_state(features.state())
    payments = [(4,), (1, 1, 2)]
    costs = (free(context, payments) - features(context, payments))[:, 0] / features.scale
    assert costs.tolist() == pytest.approx([2, 6], abs=1e-4)


def test_a_restored_state_gives_the_same_scores(coins):
    twin, context = AlignmentFeatures(), TextContext("new", "pay two and something else")
    twin.descriptions = coins.descriptions
    twin.load_state(json.loads(json.dumps(coins.state())))
    assert np.array_equal(twin(context, [(2, 1), (3,)]), coins(context, [(2, 1), (3,)]))


def test_empty_and_very_long_texts_have_finite_scores(coins):
    for text in ("", "?!", "four " * 3000):
        assert np.isfinite(coins(TextContext("new", text), [(), (4,), (4, 1) * 2000])).all()


def test_it_passes_the_checks_for_plugins_and_is_not_standardised():
    check_features(AlignmentFeatures(steps=4), FewCoins())
    task = FewCoins()
    featurizer = Featurizer([AlignmentFeatures(steps=4)], task)
    featurizer.fit([(each, [task.gold(each)]) for each in task.contexts("train")])
    assert (featurizer.mean.tolist(), featurizer.scale.tolist()) == ([0], [1])


def test_without_a_task_it_says_what_is_missing():
    with pytest.raises(InputError, match="no task to describe"):
        AlignmentFeatures()(TextContext("0", "text"), [(1,)])


def test_a_feature_set_gets_descriptions_and_rejected_trajectories():
    class Spy(FeatureSet):
        names = ("spy",)

        def fit_with_failures(self, examples, failures, seed):
            self.failures = failures(*examples[0], 5)

        def __call__(self, context, trajectories):
            return np.zeros((len(trajectories), 1))

    task, spy = FewCoins(), Spy()
    context = task.contexts("train")[0]
    Featurizer([spy], task).fit([(context, [task.gold(context)])])
    assert len(set(spy.failures)) == 5
    assert not any(task.verify(context, each) for each in spy.failures)
    methods = task.describe_context, task.describe, task.trajectories_for_listener
    assert spy.descriptions == Descriptions(*methods)
