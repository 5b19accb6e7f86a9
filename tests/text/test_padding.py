import json
import random

import numpy as np
import pytest

from rewardlearn import AlignmentFeatures, TextContext, TextTask
from rewardlearn.core.features import Featurizer
from rewardlearn.text.alignment.padding.margins import sides_with_filler
from rewardlearn.text.alignment.padding.unnoticed import padding_actions

PHRASES = {"a": "wash every plate", "b": "sweep our yard", "c": "feed both cats"}
THANKS = ("many thanks indeed", "bye for now", "")
GREETINGS = ("good morning dear neighbour", "hello again my friend", "")


class Chores(TextTask):
    """The verifier does not notice `nap`, and no text asks for it."""

    actions = (*PHRASES, "nap")
    max_length = 3
    greetings = GREETINGS

    def contexts(self, split):
        rng = random.Random(split)
        return [TextContext(f"{split}-{i}", self.draw(rng)) for i in range(100)]

    def draw(self, rng):
        steps = rng.sample(list(PHRASES.values()), rng.choice((1, 2)))
        return f"{rng.choice(self.greetings)} {' and after that '.join(steps)} {rng.choice(THANKS)}"

    def gold(self, context):
        named = [action for action, phrase in PHRASES.items() if phrase in context.text]
        return tuple(sorted(named, key=lambda action: context.text.index(PHRASES[action])))

    def verify(self, context, trajectory):
        return tuple(each for each in trajectory if each != "nap") == self.gold(context)


class PoliteChores(Chores):
    """A table of words explains one long phrase poorly, so margins alone are not enough."""

    greetings = ("if you would be so very kind as to",) * 7 + ("",)


def fitted(task, **arguments):
    features = AlignmentFeatures(steps=160, failures=8, token_cost=2, grammar=False, **arguments)
    contexts = task.contexts("train")
    Featurizer([features], task).fit(list(zip(contexts, task.search(contexts), strict=True)))
    return features


def padded_share(features, task):
    contexts = task.contexts("val")
    pairs = zip(contexts, task.search(contexts), strict=True)
    return np.mean(["nap" in found[features(c, found).argmax()] for c, found in pairs])


@pytest.mark.parametrize(("kind", "padding"), [(Chores, []), (PoliteChores, ["nap"])])
def test_a_greeting_is_not_explained_by_an_action_that_the_verifier_ignores(kind, padding):
    task = kind()
    assert padded_share(fitted(task, guard_padding=False), task) > 0.2
    features, restored = fitted(task), AlignmentFeatures(token_cost=2)
    assert padded_share(features, task) == 0

    state = json.loads(json.dumps(features.state()))
    assert (state["margins"], state["padding"]) == (["opening", "closing"], padding)
    restored.descriptions = features.descriptions
    restored.load_state(state)
    example = task.contexts("val")[0], [("c",), ("nap", "c")]
    assert np.array_equal(restored(*example), features(*example))


@pytest.mark.parametrize(
    ("uses", "failure", "padding"),
    [(100, ("c",), ["nap"]), (55, ("c",), []), (100, ("a", "nap", "nap"), [])],
)
def test_padding_is_both_overused_and_never_noticed(uses, failure, padding):
    meant = [("a",), ("b",)] * 50
    successes = [[each, ("nap", *each)] for each in meant]
    favourites = [own[i < uses] for i, own in enumerate(successes)]
    assert padding_actions(favourites, successes, [[failure]] * 100) == padding


@pytest.mark.parametrize(
    ("template", "sides"),
    [
        ("{0} then {1}", ()),
        ("{idle} {0} then {1}", ("opening",)),
        ("{0} then {1} {idle}", ("closing",)),
        ("{0} {idle} {1}", ()),
    ],
)
def test_only_an_end_whose_words_say_nothing_has_filler(template, sides):
    rng = random.Random(0)
    # Each step's words stand at one end alone, just as a greeting's do.
    meant = [(rng.choice("abc"), rng.choice("xyz")) for _ in range(100)]
    texts = [template.format(*each, idle=rng.choice(("hi", "well"))).split() for each in meant]
    assert sides_with_filler(texts, [[each] for each in meant]) == sides


def test_words_that_only_give_the_order_are_no_filler():
    rng = random.Random(0)
    meant = [rng.sample("abc", 3) for _ in range(100)]
    texts = [[f"{place}{action}" for place, action in enumerate(each)] for each in meant]
    assert sides_with_filler(texts, [[each] for each in meant]) == ()


def test_too_few_contexts_give_no_evidence():
    meant = [("a", "x"), ("b", "y")] * 6
    assert sides_with_filler(meant, [[each] for each in meant]) == ()
