"""Turn the rules text of a playing card into the script that a game engine runs.

The verifier is the card's one regression test, which plays it on a saved table and asserts two of
the six counters. It is weak because the other counters go unchecked, because effects can cancel,
and because an effect may do nothing on that table. Each card has its own table and assertions.

The task and its data are model-written.
"""

import random

from drawn import DrawnTask

from rewardlearn import TextContext

Trajectory = tuple[str, ...]
Test = tuple[dict[str, int], list[str]]

COUNTERS = ("life", "cards", "coins", "rival life", "rival cards", "rival coins")
FULL_LIFE = 6
EFFECTS = {
    "draw": ("draw a card", "take the top card of your deck", "add a card to your hand"),
    "discard": ("discard a card", "throw away one of your cards"),
    "heal": ("gain a life", "heal a wound", "recover one health"),
    "strike": ("deal one damage", "hit your rival", "your opponent loses a life"),
    "earn": ("gain a coin", "take a coin from the bank", "collect one gold"),
    "steal": ("steal a coin", "take a coin from your rival", "pick your opponent's pocket"),
    "disarm": ("your opponent discards a card", "knock a card out of your rival's hand"),
    "swap": ("swap hands", "trade your cards for your opponent's"),
    "bleed": ("lose a life", "suffer a wound", "deal one damage to yourself"),
}
OPENINGS = ("", "", "when played, ", "spell: ", "rare. ", "on your turn, ", "ambush! ", "relic: ")
JOINS = (", then ", " and ", ". next, ", ". after that, ")
REPEATS = (" twice", ", and do so again", " two times")
FLAVOUR = ("", "", "", " the crows remember.", " fortune has a price.", " no life is long enough.")


def draw(rng: random.Random) -> tuple[str, Trajectory]:
    """Draw a card of two to four effects, of which one may be repeated or come first."""
    effects = rng.sample(list(EFFECTS), rng.choice((2, 2, 3, 3, 4)))
    phrases = [rng.choice(EFFECTS[effect]) for effect in effects]
    if len(effects) == 2 and rng.random() < 0.25:
        text = f"{phrases[1]}, but first {phrases[0]}"
    else:
        if len(effects) < 4 and rng.random() < 0.25:
            index = rng.randrange(len(effects))
            phrases[index] += rng.choice(REPEATS)
            effects.insert(index, effects[index])
        text = phrases[0] + "".join(rng.choice(JOINS) + phrase for phrase in phrases[1:])
    return f"{rng.choice(OPENINGS)}{text}.{rng.choice(FLAVOUR)}", tuple(effects)


def draw_test(rng: random.Random) -> Test:
    """Draw a table, and the counters that are asserted."""
    table = {
        name: rng.randint(2, FULL_LIFE) if name.endswith("life") else rng.randint(0, 4)
        for name in COUNTERS
    }
    return table, rng.sample(COUNTERS, 2)


def play(script: Trajectory, test: Test) -> list[int]:
    """Play a card, and give the asserted counters."""
    table = dict(test[0])
    changes = {
        "draw": ("cards", 1),
        "discard": ("cards", -1),
        "strike": ("rival life", -1),
        "earn": ("coins", 1),
        "disarm": ("rival cards", -1),
        "bleed": ("life", -1),
    }
    for effect in script:
        if effect in changes:
            counter, change = changes[effect]
            table[counter] = max(0, table[counter] + change)
        elif effect == "heal":
            table["life"] = min(FULL_LIFE, table["life"] + 1)
        elif effect == "swap":
            table["cards"], table["rival cards"] = table["rival cards"], table["cards"]
        elif effect == "steal" and table["rival coins"]:
            table["rival coins"] -= 1
            table["coins"] += 1
    return [table[counter] for counter in test[1]]


class CardEffects(DrawnTask):
    """Script a card, when only two counters on one table are checked."""

    actions = tuple(EFFECTS)
    max_length = 4

    def __init__(self, seed: int = 0) -> None:
        self._tests: dict[str, Test] = {}
        super().__init__("card_effects", seed, draw)

    def draw_check(self, context: TextContext, rng: random.Random) -> None:
        self._tests[context.id] = draw_test(rng)

    def verify(self, context: TextContext, trajectory: Trajectory) -> bool:
        test = self._tests[context.id]
        return play(trajectory, test) == play(self.gold(context), test)
