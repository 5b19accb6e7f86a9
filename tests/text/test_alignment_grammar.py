"""Readings with repeats, swaps and arguments, and finding out which of them a task needs."""

import itertools
import json
import math
import random

import numpy as np
import pytest
import torch

from rewardlearn import AlignmentFeatures, TextContext
from rewardlearn.core.features import Descriptions
from rewardlearn.text.alignment import discovery
from rewardlearn.text.alignment.cases import Case
from rewardlearn.text.alignment.cues import find_cues
from rewardlearn.text.alignment.fitting import Schedule
from rewardlearn.text.alignment.grammar import Grammar, actions_in, kept_whole
from rewardlearn.text.alignment.model import AlignmentModel, Design
from rewardlearn.text.alignment.pairs import Lexicon, Pairs
from rewardlearn.text.alignment.repeats import foldings
from rewardlearn.text.alignment.swaps import MARKS, Swap, orders

ACTIONS = "ABCD"
DESCRIPTIONS = Descriptions(lambda context: context.text, lambda _, each: " ".join(each))


def fitted(missions, rivals, **arguments):
    """Fit to a made-up language, in which a success is gold and the failures are its ``rivals``."""
    features = AlignmentFeatures(scale=1, token_cost=2, **arguments)
    features.descriptions = DESCRIPTIONS
    examples = [(TextContext(str(i), text), [gold]) for i, (text, gold) in enumerate(missions)]
    features.fit_with_failures(examples, lambda _, found, count: rivals(found[0]), seed=0)
    return features


def best(features, text, candidates):
    candidates = [tuple(each) for each in candidates]
    return "".join(candidates[features(TextContext("new", text), candidates).argmax()])


def ordered_missions(connectives):
    """``zo`` says that the second step is done first, and ``ki`` says nothing."""
    rng = random.Random(0)
    for _ in range(48):
        a, b, c = rng.sample(ACTIONS, 3)
        word = rng.choice(connectives)
        yield f"do{a} {word} do{b} ki do{c}", ((b, a, c) if word == "zo" else (a, b, c))


def reorderings(gold):
    return [*itertools.permutations(gold)][1:] + [(x, *gold[1:]) for x in ACTIONS if x != gold[0]]


@pytest.fixture(scope="module")
def swapping():
    return fitted(ordered_missions(["ki", "ki", "zo"]), reorderings, steps=60)


def test_it_learns_which_word_swaps_two_steps_even_in_a_new_place(swapping):
    every = list(itertools.permutations(ACTIONS))
    assert best(swapping, "doA ki doB ki doC ki doD", every) == "ABCD"
    assert best(swapping, "doA ki doB zo doC ki doD", every) == "ACBD"
    assert best(swapping, "doA zo doB ki doC zo doD", every) == "BADC"


def test_an_explanation_follows_the_order_of_the_text(swapping):
    found = swapping.explain(TextContext("new", "doA zo doB"), ("B", "A"))
    assert found.tokens == ["a", "(swap)", "b"]
    assert found.links.argmax(1).tolist() == [0, 1, 2]


def test_a_restored_grammar_gives_the_same_scores(swapping):
    twin, context = AlignmentFeatures(scale=1, token_cost=2), TextContext("new", "doA zo doB")
    twin.descriptions, both = DESCRIPTIONS, [("A", "B"), ("B", "A")]
    twin.load_state(json.loads(json.dumps(swapping.state())))
    assert np.array_equal(twin(context, both), swapping(context, both))


def test_every_part_of_a_grammar_is_stored():
    phrases, swaps = frozenset({(("a",), ("b", "c"))}), (Swap(1, 2, "before"),)
    grammar = Grammar(frozenset("A"), frozenset("+"), True, phrases, ("zo",), swaps)
    assert Grammar.restore(json.loads(json.dumps(grammar.state()))) == grammar


def test_texts_that_keep_the_order_get_the_plain_model():
    missions = list(ordered_missions(["ki", "mu"]))
    grown, plain = (fitted(missions, reorderings, steps=20, grammar=on) for on in (True, False))
    assert grown.state() == plain.state()


def test_it_learns_to_count_and_to_repeat_two_actions_together():
    rng, counts, missions = random.Random(0), {"": 1, "pa": 2, "ru": 3, "fe": 4}, []
    for _ in range(64):
        (a, b), (first, second) = rng.sample(ACTIONS, 2), rng.choices(list(counts), k=2)
        gold = a * counts[first] + b * counts[second]
        missions.append((f"{first} do{a} {second} do{b}", tuple(gold)))

    def recounts(gold):
        every = itertools.product(range(1, 5), repeat=2)
        return [each for i, j in every if (each := (gold[0],) * i + (gold[-1],) * j) != gold]

    features = fitted(missions, recounts, steps=100)
    runs = ["A" * i + "B" * j + "C" * k for i, j, k in itertools.product(range(1, 5), repeat=3)]
    assert best(features, "ru doA doB pa doC", runs) == "AAABCC"
    assert best(features, "ru doA doB", ["ABAB", "ABABAB", "ABABABAB"]) == "ABABAB"


def test_an_argument_shares_a_block_with_its_action_and_repeats_with_it():
    lexicon, grammar = Lexicon([], [], [0], 0), Grammar(bound=frozenset("+?"), folds=True)
    example = grammar.encode(lexicon, [""], ["a + a + a + b"])
    assert grammar.steps("? a + b c ? +") == (("?",), ("a", "+"), ("b",), ("c", "?", "+"))
    assert example.unrolled(0).spellings == ["a", "+", "x 3", "b"]


@pytest.mark.parametrize(("pattern", "is_tried"), [("{0} {1} {0} +", True), ("{0} {1} + +", False)])
def test_arguments_are_not_tried_if_a_whole_trajectory_would_be_one_block(
    pattern, is_tried, monkeypatch
):
    texts = [pattern.format(*each) for each in itertools.product("AB", "?*")]
    cases = [Case(["same"], texts[i:] + texts[:i], successes=1) for i in range(4)]
    schedule, rng = Schedule(2, 0.1, 0.9), np.random.default_rng(0)
    monkeypatch.setattr(discovery, "HANDICAP", math.inf)  # so that any trial is kept
    fit = discovery.grow(discovery.fit_plain(cases, schedule, 2, rng), schedule, rng)
    assert bool(fit.grammar.bound) == is_tried


def test_actions_that_would_look_alike_stay_whole_but_combinations_are_split():
    grammar = Grammar(kept_whole(actions_in([["[a-z] [A-Z] {2}"]] * 3)))
    assert grammar.tokens("[A-Z] {2} [a-z] new_one") == ["[A-Z]", "2", "[a-z]", "new", "one"]
    assert not kept_whole({f"{verb}_{noun}" for verb in "abc" for noun in "xyz"})
    assert not actions_in([[" ".join(map(str, range(100)))]] * 3)


def test_every_folding_unfolds_to_its_trajectory():
    rng, phrases = random.Random(0), frozenset({(("a",), ("b",))})
    for _ in range(200):
        steps = tuple((rng.choice("aab"),) for _ in range(rng.randint(1, 14)))
        found = foldings(steps, phrases)
        assert len(set(found)) == len(found) > 0
        assert {sum((unit * times for unit, times in each), ()) for each in found} == {steps}


@pytest.mark.parametrize(("length", "most"), [*itertools.product(range(1, 7), range(3))])
def test_the_orders_are_those_in_which_no_step_moves_further_than_one_place(length, most):
    def is_allowed(order):
        moves = abs(np.array(order) - np.arange(length))
        return moves.max() <= 1 and moves.sum() <= 2 * most

    told = [tuple(row[row >= 0].tolist()) for row in orders(length, (Swap(1, 1),), most)]
    assert sorted(told) == list(filter(is_allowed, itertools.permutations(range(length))))


@torch.no_grad()
def test_a_score_is_the_sum_over_its_readings_whatever_else_is_in_the_batch():
    lexicon = Lexicon(["p", "q", "zo"], ["a", "b", "x 2", *MARKS.values()], [0, 5, 3, 2], 0)
    model, generator = AlignmentModel(lexicon, Design()), torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        parameter.copy_(0.7 * torch.randn(parameter.shape, generator=generator))
    grammar = Grammar(folds=True, cues=("zo",), swaps=(Swap(1, 1, "between"),))
    cases = [(["p", "zo", "q"], ["a a b", "b"]), (["q", "p"], ["a b a b", "a"])]
    expected = []
    for words, texts in cases:
        for text in texts:
            own = grammar.encode(lexicon, words, [text]).reordered()
            alone = (Pairs.of([own.unrolled(i)]) for i in range(len(own.readings)))
            expected.append(math.log(sum(model(each, model.lifts()).total.exp() for each in alone)))
    pairs = Pairs.of([grammar.encode(lexicon, *each) for each in cases])
    assert model(pairs, model.lifts()).total.tolist() == pytest.approx(expected, abs=1e-4)


def test_words_that_have_nothing_to_do_with_the_marks_are_not_cues():
    rng, vocabulary = random.Random(0), list(map(str, range(60)))
    for _ in range(20):
        contexts = [rng.sample(vocabulary, 8) for _ in range(100)]
        assert not find_cues(contexts, [rng.random() < 0.3 for _ in contexts], vocabulary)
