"""The search on functions, with no policy to train."""

import multiprocessing
import os
import random
import signal
import time
from dataclasses import replace
from multiprocessing.connection import wait

import pytest

from rewardlearn import TrainingError
from rewardlearn.borl.proposers import GaussianProcess, History, Proposal, propose_at_random
from rewardlearn.borl.search import Search
from rewardlearn.launch.interruptions import stopping_on_signals
from rewardlearn.storage.trials import TrialRecord


def bowl(point, seed=0):
    return -sum((x - 0.4) ** 2 for x in point)


def search_of(trial, dimensions=2, workers=1, seed=0):
    zero = [0.0] * dimensions
    template = TrialRecord(stage="s", number=0, origin="", seed=seed, parameters=zero, metric="m")
    return Search(trial, template, 2.0, workers, {}, lambda record: None, workers)


def test_the_gaussian_process_beats_random_search():
    def best(proposer, seed):
        search = search_of(bowl, dimensions=3, seed=seed)
        search.explore([], proposer, 16)
        return max(trial.value for trial in search.records.values())

    assert (
        best(GaussianProcess(initial=6), 0) > -0.2 > max(best(propose_at_random, s) for s in (0, 1))
    )


def test_a_pending_point_is_not_proposed_again():
    points = [[x / 2] for x in (-2, -1, 0, 2)]
    history = History(4, 1, points, list(map(bowl, points)), [], seed=0)
    first = GaussianProcess(0)(history).point
    second = GaussianProcess(0)(History(4, 1, points, history.values, [first], seed=0)).point
    assert abs(first[0] - second[0]) > 0.02


def test_equal_outcomes_and_a_failed_fit_fall_back_on_sobol(monkeypatch):
    monkeypatch.setattr("rewardlearn.borl.surrogate.best_candidate", lambda *_: 1 / 0)
    flat, sloped = search_of(lambda *_: 0.5), search_of(bowl)
    for search in (flat, sloped):
        search.explore([], GaussianProcess(initial=2), 4)
        assert len({tuple(trial.parameters) for trial in search.records.values()}) == 4
    assert (flat.records[3].origin, flat.records[3].note) == ("sobol", None)
    assert "the GP fit failed: ZeroDivisionError" in sloped.records[3].note


@pytest.mark.parametrize("workers", [1, 3])
def test_a_failed_trial_is_recorded_and_the_search_goes_on(workers):
    def trial(point, seed):
        if point[0] == 9 and workers > 1:
            os._exit(3)
        return bowl(point) / (point[0] != 9)

    search = search_of(trial, workers=workers)
    search.explore([Proposal([9, 0], "start")], propose_at_random, 6)
    assert ("exit code 3" if workers > 1 else "ZeroDivisionError") in search.records[0].error
    assert search.choose(6, finalists=2, seeds=1)[0].number > 0
    assert sorted(search.records) == list(range(8))


def test_a_search_whose_trials_all_fail_stops_early():
    search = search_of(lambda *_: 1 / 0)
    with pytest.raises(TrainingError, match="the first 5 trials failed: ZeroDivisionError"):
        search.explore([], propose_at_random, 100)


def test_parallel_trials_are_proposed_with_the_others_pending():
    seen = []

    def proposer(history):
        seen.append((len(history.points), len(history.pending)))
        return propose_at_random(history)

    search_of(bowl, workers=3).explore([], proposer, 5)
    assert seen == [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2)]


def test_reruns_unmask_a_lucky_trial():
    def trial(point, seed):
        lucky = point[0] == 1 and seed == 0
        return point[0] + 5 * lucky + random.Random(seed).random() / 10

    search = search_of(trial)
    search.explore([Proposal([x, 0], "start") for x in (0, 1, 2)], propose_at_random, 3)
    winner, mean = search.choose(3, finalists=2, seeds=3)
    assert (winner.number, mean) == (2, pytest.approx(2.05, abs=0.05))
    assert len({trial.seed for trial in search.records.values()}) == 4


def test_continuing_repeats_a_trial_whose_worker_died_and_reruns_the_new_finalist():
    def search_to_the_end(trial, records):
        search = replace(search_of(trial, workers=2), records=records)
        search.explore([Proposal([0.0, 0.0], "zero"), Proposal([1.0, 0.0], "start")], None, 2)
        return search.choose(2, finalists=1, seeds=1)[0].number, search.records

    winner, records = search_to_the_end(lambda point, seed: point[0] and os._exit(9), {})
    assert (winner, records[1].value) == (0, None)
    winner, records = search_to_the_end(lambda point, seed: point[0], records)
    assert (winner, records[1].value, records[2].rerun_of) == (1, 1.0, 1)


def test_a_signal_during_a_fork_stops_the_search_and_its_workers():
    pending = [signal.SIGTERM]
    # A fork hook cannot be removed, so this one acts only once.
    os.register_at_fork(after_in_parent=lambda: pending and signal.raise_signal(pending.pop()))
    search = search_of(lambda point, seed: time.sleep(30), workers=2)
    with pytest.raises(SystemExit) as stop, stopping_on_signals():
        search.explore([], propose_at_random, 4)
    assert (stop.value.code, search.records) == (128 + signal.SIGTERM, {})
    trials = [each for each in multiprocessing.active_children() if "trial" in each.name]
    assert all(wait([each.sentinel], 0) for each in trials)
