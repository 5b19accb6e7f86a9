"""Teach a policy to pay with the coins it is asked for, when only the total is checked."""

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
    """Any four coins with the right total pass, so most successes are lucky."""

    def contexts(self, split):
        rng, count = random.Random(split), {"train": 60, "val": 60, "test": 300}[split]
        return [Order(f"{split}-{i}", tuple(rng.choices(range(6), k=4))) for i in range(count)]

    def verify(self, context, trajectory):
        return sum(trajectory) == sum(context.coins)

    def gold(self, context):  # optional, and read only by the metrics
        return context.coins


class Cashier(rewardlearn.PositionwisePolicy):
    """Scores each of 6 coins at each of 4 positions."""

    def __init__(self, hidden: int = 64):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(24, hidden), nn.Tanh(), nn.Linear(hidden, 24))

    def logits(self, contexts):
        coins = torch.tensor([context.coins for context in contexts], device=self.device)
        return self.layers(nn.functional.one_hot(coins, 6).flatten(1).float()).view(-1, 4, 6)


class Hunches(rewardlearn.FeatureSet):
    """Guesses at what marks a purposeful success. MeRL finds out which are right."""

    names = ("in_place", "in_reverse", "even_coins")

    def __call__(self, context, trajectories):
        paid, asked = torch.tensor(trajectories), torch.tensor(context.coins)
        guesses = torch.stack([paid == asked, paid == asked.flip(0), paid % 2 == 0], dim=1)
        return guesses.float().mean(dim=2)


if __name__ == "__main__":
    run = rewardlearn.train(
        task=Payment, policy=Cashier, features=[Hunches], method="merl", contrastive=False,
        steps=400, optimizer={"lr": 0.01}, meta={"lr": 0.1},
    )  # fmt: skip
    print(run.summary)
