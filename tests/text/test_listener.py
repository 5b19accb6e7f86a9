"""The listener, as a part of the alignment features of a text task."""

import itertools
import json
import random
import zlib
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from rewardlearn import AlignmentFeatures, TextContext, TextTask
from rewardlearn.core.features import Descriptions, Featurizer
from rewardlearn.text.alignment.fitting import Schedule
from rewardlearn.text.alignment.listener import fitting
from rewardlearn.text.alignment.listener.lessons import Lesson

SIDES = {"my left": "L", "my right": "R", "your left": "R", "your right": "L", "the middle": "M"}


class Mirror(TextTask):
    """No word means a side by itself, and the verifier looks at only one step of a dance."""

    actions = ("L", "M", "R")
    max_length = 3

    def __init__(self, count=200):
        rng, self.calls, self.dances, self.watched = random.Random(0), [], {}, {}
        for i in range(count):
            phrases = rng.choices(list(SIDES), k=rng.randint(1, 3))
            self.calls.append(TextContext(str(i), " then ".join(phrases)))
            self.dances[str(i)] = tuple(map(SIDES.get, phrases))
            self.watched[str(i)] = rng.randrange(len(phrases))

    def contexts(self, split):
        return self.calls

    def verify(self, context, trajectory):
        dance, step = self.dances[context.id], self.watched[context.id]
        return len(trajectory) == len(dance) and trajectory[step] == dance[step]


def fitted(task, steps=60, **arguments):
    features = AlignmentFeatures(steps, scale=1, token_cost=2, grammar=False, **arguments)
    Featurizer([features], task).fit(list(zip(task.calls, task.search(task.calls), strict=True)))
    return features


def share_of_gold_first(features, task):
    found = zip(task.calls, task.search(task.calls), strict=True)
    return np.mean([own[features(c, own).argmax()] == task.dances[c.id] for c, own in found])


@pytest.fixture(scope="module")
def features():
    return fitted(Mirror())


def test_it_learns_meanings_that_depend_on_the_word_before(features):
    assert share_of_gold_first(features, Mirror()) > 0.95
    assert share_of_gold_first(fitted(Mirror(), listener=False), Mirror()) < 0.8


def test_a_stored_listener_scores_exactly_the_same(features):
    task, restored = Mirror(), AlignmentFeatures(scale=1, token_cost=2)
    restored.descriptions = Descriptions.of(task)
    restored.load_state(json.loads(json.dumps(features.state())))
    every = task.trajectories_for_listener(task.calls[0])
    assert np.array_equal(restored(task.calls[0], every), features(task.calls[0], every))


@pytest.mark.parametrize("text", ["your left then my left", "", "words never seen"])
def test_any_trajectory_has_a_score_that_depends_on_no_other(features, text):
    context, odd = TextContext("new", text), [("R", "L"), (), ("hop", 3), ("L", "M") * 100]
    alone = np.concatenate([features(context, [each]) for each in odd])
    assert np.isfinite(alone).all()
    assert features(context, odd) == pytest.approx(alone, abs=1e-3)


def test_it_is_dropped_if_it_fails_on_held_out_contexts():
    class Hashed(Mirror):
        def verify(self, context, trajectory):
            return zlib.crc32(ascii((context.id, trajectory)).encode()) % 7 == 0

    assert fitted(Hashed(), steps=20).state()["listener"] is None


def test_it_is_dropped_if_the_alignment_does_as_well():
    every = [("a",), ("b",)]
    lesson = Lesson(
        words=["word"],
        successes=every[:1],
        failures=every[1:],
        log_prior=np.float32([0]),
        allowed=lambda: every,
        near_misses=lambda _: [],
        alignment=lambda some: np.float32([20 * (each == every[0]) for each in some]),
    )
    misled = replace(lesson, alignment=lambda some: -lesson.alignment(some))
    schedule, rng = Schedule(20, 0.1, 1.0), np.random.default_rng(0)
    assert fitting.fit_listener([lesson] * 150, schedule, rng) is None
    assert fitting.fit_listener([misled] * 150, schedule, rng).alignment_weight < 0.1


class OneIsLong(Mirror):
    max_length = 9

    def legal(self, context, prefix):
        return self.actions if len(prefix) < 3 else ["M"] * (context.id == "7")


@pytest.mark.parametrize("task", [Mirror(149), OneIsLong()])
def test_it_is_not_tried_on_few_contexts_or_if_any_trajectory_is_too_long(task, monkeypatch):
    monkeypatch.setattr(fitting, "ListenerModel", lambda *_, **__: pytest.fail("it was tried"))
    features = AlignmentFeatures(steps=1, failures=0, grammar=False)
    Featurizer([features], task).fit([(each, [task.dances[each.id]]) for each in task.calls])
    assert features.state()["listener"] is None


def test_models_without_order_are_left_out_where_they_would_be_slow(monkeypatch):
    """Seven slots of three options are 3,279 trajectories, and 86,016 edges without order."""
    slots = [[f"{slot}{option}" for option in "abc"] for slot in range(7)]
    every = [each for n in range(1, 8) for each in itertools.product(*slots[:n])]
    lesson = Lesson(
        words=["word"],
        successes=every[:1],
        failures=[],
        log_prior=np.float32([0]),
        allowed=lambda: every,
        near_misses=lambda _: [],
        alignment=lambda some: np.zeros(len(some)),
    )
    orders = []
    monkeypatch.setattr(fitting, "_descend", lambda model, *_: orders.append(model.is_ordered))
    fitting.fit_listener([lesson] * 150, Schedule(1, 0.1, 1.0), np.random.default_rng(0))
    assert set(orders) == {True}


def test_a_model_that_mostly_fails_gets_no_weight(monkeypatch):
    descend = fitting._descend

    def only_if_guided(model, lessons, schedule, guided_share, rng):
        if guided_share and model.is_ordered:
            descend(model, lessons, schedule, guided_share, rng)

    monkeypatch.setattr(fitting, "_descend", only_if_guided)
    features = fitted(Mirror())
    assert [each["is_ordered"] for each in features.state()["listener"]["models"]] == [True]
    assert share_of_gold_first(features, Mirror()) > 0.9


class Roomy(Mirror):
    """Every other context allows far too many trajectories to list."""

    max_length = 12

    def __init__(self):
        super().__init__()
        self.rejected = defaultdict(list)

    def legal(self, context, prefix):
        return self.actions if len(prefix) < 3 or int(context.id) % 2 else []

    def failures(self, context, successes, count, rng):
        self.rejected[context.id].append(super().failures(context, successes, count, rng))
        return [*self.rejected[context.id][-1], ("M",) * 12]

    def search(self, contexts):
        short = [each for n in (1, 2, 3) for each in itertools.product(self.actions, repeat=n)]
        return [[each for each in short if self.verify(context, each)] for context in contexts]


@pytest.fixture(scope="module")
def roomy():
    task = Roomy()
    return task, fitted(task)


def test_it_learns_where_trajectories_are_too_many_to_list(roomy):
    task, features = roomy
    assert share_of_gold_first(features, task) > 0.95


def test_only_held_out_contexts_without_a_list_are_asked_for_new_failures(roomy):
    task, _ = roomy
    again = {id: asked for id, asked in task.rejected.items() if len(asked) > 1}
    assert 0 < len(again) < fitting.HELD_OUT
    assert all(int(id) % 2 for id in again)


def test_the_alignment_judges_in_full_what_the_listener_does_not_read(roomy):
    task, features = roomy
    context = TextContext("1", " then ".join(["the middle"] * 10))
    rivals = [("M",) * 10, ("M",) * 8 + ("L", "R")]
    alone = AlignmentFeatures(scale=1, token_cost=2)
    alone.descriptions = Descriptions.of(task)
    alone.load_state(features.state() | {"listener": None})
    leads = [-np.diff(each(context, rivals)[:, 0]) for each in (features, alone)]
    assert features.state()["listener"]["alignment_weight"] < 0.9
    assert leads[0] == pytest.approx(leads[1], abs=1e-3)


def test_without_a_list_or_failures_it_is_not_tried_and_costs_no_call():
    task = Roomy()
    assert fitted(task, steps=1, failures=0).state()["listener"] is None
    assert not task.rejected


def test_a_second_request_for_failures_makes_new_random_choices():
    class AsksTwice(AlignmentFeatures):
        def fit_with_failures(self, examples, failures, seed):
            self.given = [failures(*examples[1], 20) for _ in range(2)]

    task, features = Roomy(), AsksTwice()
    Featurizer([features], task).fit(list(zip(task.calls, task.search(task.calls), strict=True)))
    assert features.given[0] != features.given[1]
