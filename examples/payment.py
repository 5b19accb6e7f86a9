"""Teach a policy to pay with the coins it is asked for, when only the total is checked."""

import itertools
import random
from dataclasses import dataclass

import torch
from torch import nn

import rewardlearn


@dataclass(frozen=True)
class Order(rewardlearn.Context):
    """All that the policy and the features see."""

    coins: tuple[int, ...]


class Payment(rewardlearn.Task):
    """Any three coins with the right total pass, so most successes are lucky."""

    def contexts(self, split):
        rng, count = random.Random(split), {"train": 60, "val": 60, "test": 300}[split]
        return [Order(f"{split}-{i}", tuple(rng.choices(range(6), k=3))) for i in range(count)]

    def verify(self, context, trajectory):
        return sum(trajectory) == sum(context.coins)

    def search(self, contexts):  # optional: without it, the untrained policy is sampled
        payments = list(itertools.product(range(6), repeat=3))
        return [[each for each in payments if self.verify(order, each)] for order in contexts]

    def gold(self, context):  # optional: for the metrics, the oracle and meta.trusted
        return context.coins


class Cashier(rewardlearn.PositionwisePolicy):
    """Scores each of 6 coins at each of 3 positions."""

    def __init__(self, hidden: int = 64):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(18, hidden), nn.Tanh(), nn.Linear(hidden, 18))

    def logits(self, contexts):
        coins = torch.tensor([context.coins for context in contexts], device=self.device)
        asked = nn.functional.one_hot(coins, 6).flatten(1).to(self.dtype)
        return self.layers(asked).view(-1, 3, 6)


class Hunches(rewardlearn.FeatureSet):
    """Guesses at what marks a purposeful success. Training finds out which are right."""

    names = ("as_asked", "even_coins", "large_coins")

    def __call__(self, context, trajectories):
        paid, asked = torch.tensor(trajectories), torch.tensor(context.coins)
        return torch.stack([paid == asked, paid % 2 == 0, paid > 3], dim=1).float().mean(dim=2)


if __name__ == "__main__":
    run = rewardlearn.train(
        task=Payment, policy=Cashier, features=[Hunches], method="merl", steps=300
    )
    print(run.summary)
