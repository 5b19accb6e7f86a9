"""Small text tasks, and a way to make their searches short."""

import random
import re

from rewardlearn import TextContext, TextTask
from rewardlearn.text.search import scout, search

NAMES = {1: "one", 2: "two", 3: "three", 4: "four"}


class Coins(TextTask):
    """Pay with the coins that are named. Only the total is checked, and it ignores the order."""

    actions = tuple(NAMES)
    max_length = 3
    sizes = {"train": 80, "val": 20, "test": 40}

    def __init__(self):
        self.calls = []

    def contexts(self, split):
        ids = [f"{split}-{i}" for i in range(self.sizes[split])]
        return [TextContext(id, self.text(self.coins(id))) for id in ids]

    def text(self, coins):
        return "pay " + " and ".join(NAMES[coin] for coin in coins)

    def coins(self, id):
        rng = random.Random(id)
        return tuple(rng.choices(list(NAMES), k=rng.randint(2, self.max_length)))

    def verify(self, context, trajectory):
        self.calls.append((context.id, trajectory))
        return sum(trajectory) == sum(self.coins(context.id))

    def gold(self, context):
        return self.coins(context.id)


class FewCoins(Coins):
    sizes = {"train": 8, "val": 4, "test": 4}
    defaults = {"steps": 2, "features": [{"name": "alignment", "steps": 4}]}


class ManyCoins(FewCoins):
    """Has 5,460 trajectories, which is too many to try."""

    max_length = 6
    search_budget = 8 * 400


class Calls(TextTask):
    """Call the people who are not to be skipped. No name occurs in two contexts."""

    max_length = 2

    def contexts(self, split):
        return [TextContext(f"{split}-{i}", self._text(f"{split}-{i}")) for i in range(60)]

    def _text(self, id):
        rng = random.Random(id)
        verbs = rng.sample(["call", "skip", rng.choice(["call", "skip"])], 3)
        return ", ".join(f"{verb} P{rng.randrange(10**9)}" for verb in verbs)

    def actions(self, context):
        return sorted(re.findall(r"P\d+", context.text))

    def legal(self, context, prefix):
        return [name for name in self.actions(context) if name not in prefix]

    def verify(self, context, trajectory):
        return trajectory == self.gold(context)

    def gold(self, context):
        return tuple(re.findall(r"call (P\d+)", context.text))


def shorten_search(monkeypatch):
    monkeypatch.setattr(search, "ROUNDS", 2)
    monkeypatch.setattr(scout, "ALIGNMENT_STEPS", 4)
    monkeypatch.setattr(scout, "POLICY_STEPS", 3)
