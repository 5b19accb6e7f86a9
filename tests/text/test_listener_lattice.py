"""The lattice's sums, against a plain enumeration of what each word names."""

import itertools
import math
import random
from collections import Counter

import pytest
import torch

from rewardlearn.text.alignment.listener.lattice import Lattice, log_sums

ACTIONS, WORDS = 3, 4


def sum_in_order(path, named, unsaid):
    total = 0.0
    for words in itertools.product([None, *range(WORDS)], repeat=len(path)):
        used = [each for each in words if each is not None]
        if used == sorted(set(used)):
            pairs = zip(path, words, strict=True)
            total += math.prod(unsaid[a] if j is None else named[a][j] for a, j in pairs)
    return total


def sum_in_any_order(path, named, unsaid):
    total = 0.0
    for actions in itertools.product([None, *range(ACTIONS)], repeat=WORDS):
        said = Counter(each for each in actions if each is not None)
        if said <= Counter(path):
            odds = [named[a][j] for j, a in enumerate(actions) if a is not None]
            odds += [unsaid[a] ** n / math.factorial(n) for a, n in (Counter(path) - said).items()]
            total += math.prod(odds)
    return total


def random_batch(seed):
    """Give three contexts' paths, which differ in number and length, and their odds."""
    rng, generator = random.Random(seed), torch.Generator().manual_seed(seed)
    paths = []
    for longest in rng.sample([1, 3, 5], 3):
        drawn = (rng.choices(range(ACTIONS), k=rng.randint(0, longest)) for _ in range(12))
        paths.append(list(dict.fromkeys(map(tuple, drawn))))
    named = torch.randn(3, ACTIONS, WORDS, generator=generator).exp()
    return paths, named, torch.rand(3, ACTIONS, generator=generator)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_ordered", [True, False])
def test_each_path_gets_the_sum_over_all_ways_of_naming_it(seed, is_ordered):
    paths, named, unsaid = random_batch(seed)
    lattices = [Lattice.of_each(own, is_ordered=is_ordered) for own in paths]
    plain = sum_in_order if is_ordered else sum_in_any_order
    expected = [
        plain(path, named[i].tolist(), unsaid[i].tolist())
        for i, own in enumerate(paths)
        for path in own
    ]
    found = log_sums(lattices, named, unsaid, is_ordered=is_ordered).exp()
    assert found.tolist() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_ordered", [True, False])
def test_the_small_lattice_has_the_same_total(seed, is_ordered):
    paths, named, unsaid = random_batch(seed)
    plain = sum_in_order if is_ordered else sum_in_any_order
    for i, own in enumerate(paths):
        distinct = own if is_ordered else {tuple(sorted(path)) for path in own}
        expected = sum(plain(path, named[i].tolist(), unsaid[i].tolist()) for path in distinct)
        lattice = Lattice.of_all(own, is_ordered=is_ordered)
        found = log_sums([lattice], named[i : i + 1], unsaid[i : i + 1], is_ordered=is_ordered)
        assert found.exp().sum().item() == pytest.approx(expected, rel=1e-4)


def test_paths_without_rules_need_one_edge_for_each_action_and_place():
    paths = [path for n in range(1, 6) for path in itertools.product(range(4), repeat=n)]
    assert Lattice.of_all(paths, is_ordered=True).size == 4 * 5


@pytest.mark.parametrize("is_ordered", [True, False])
def test_any_sequence_of_actions_is_summed_without_a_list(is_ordered):
    _, named, unsaid = random_batch(0)
    paths = [path for n in (1, 2, 3) for path in itertools.product(range(ACTIONS), repeat=n)]
    plain = sum_in_order if is_ordered else sum_in_any_order
    distinct = paths if is_ordered else {tuple(sorted(path)) for path in paths}
    expected = sum(plain(path, named[0].tolist(), unsaid[0].tolist()) for path in distinct)
    found = log_sums([Lattice.of_any(ACTIONS, 3)], named[:1], unsaid[:1], is_ordered=is_ordered)
    assert found.exp().sum().item() == pytest.approx(expected, rel=1e-4)
