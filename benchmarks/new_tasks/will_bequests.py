"""Turn a client's wishes into the schedule of a will: each gift and its heir, in the order given.

The verifier has only the estate's tax bill, in whole thousands. It is weak because a sum hides who
got what, heirs may pay the same rate, and a gift to an exempt heir costs nothing. Each estate has
its own valuations and rates, and a tax-free allowance that the gifts use up in their order.

The task and its data are model-written.
"""

import random

from drawn import DrawnTask

from rewardlearn import TextContext

Trajectory = tuple[str, ...]
Estate = dict[str, int]

ASSETS = {
    "house": ("the house", "my home", "the cottage"),
    "savings": ("my savings", "the money in the bank", "my deposit account"),
    "shares": ("my shares", "the portfolio", "my stocks"),
    "land": ("the farmland", "the fields", "the paddock"),
    "art": ("the paintings", "my art collection"),
    "boat": ("the boat", "my yacht"),
}
HEIRS = {
    "spouse": ("my wife", "my husband", "my spouse"),
    "child": ("my daughter", "my son", "our only child"),
    "sibling": ("my brother", "my sister", "my twin"),
    "friend": ("my oldest friend", "my friend next door", "my old school pal"),
    "charity": ("the hospice", "the animal shelter", "a good cause"),
}
GIFTS = (
    "i leave {asset} to {heir}",
    "{asset} should go to {heir}",
    "please pass {asset} on to {heir}",
    "{heir} is to have {asset}",
    "let {heir} inherit {asset}",
)
FURTHER_GIFTS = (", along with {asset}", ", and {asset} as well")
JOINS = (". ", ", and ", "; ", ". also, ")
OPENINGS = ("", "", "when i am gone, ", "being of sound mind, ", "i have thought it over. ")
CLOSINGS = ("", "", "", "", " no flowers, please.", " {} has the keys.", " {} knows my wishes.")
RATES = (0, 20, 40)
ALLOWANCES = (0, 0, 20, 40)


def draw(rng: random.Random) -> tuple[str, Trajectory]:
    """Draw one or two gifts, and perhaps a remark about somebody who need not inherit."""
    schedule: list[str] = []
    text = rng.choice(OPENINGS)
    for asset in rng.sample(list(ASSETS), rng.choice((1, 2, 2, 2, 2))):
        name = rng.choice(ASSETS[asset])
        if schedule and rng.random() < 0.15:
            heir = schedule[-1]
            text += rng.choice(FURTHER_GIFTS).format(asset=name)
        else:
            heir = rng.choice([each for each in HEIRS if each not in schedule])
            text += rng.choice(JOINS) if schedule else ""
            text += rng.choice(GIFTS).format(asset=name, heir=rng.choice(HEIRS[heir]))
        schedule += [asset, heir]
    bystander = rng.choice(("my solicitor", "my niece", "the vicar"))
    return f"{text}.{rng.choice(CLOSINGS).format(bystander)}", tuple(schedule)


def draw_estate(rng: random.Random) -> Estate:
    """Draw the assets' values and the allowance in thousands, and the heirs' rates in percent."""
    values = {asset: 10 * rng.randint(1, 8) for asset in ASSETS}
    values["allowance"] = rng.choice(ALLOWANCES)
    return values | {heir: rng.choice(RATES) for heir in HEIRS}


def tax(schedule: Trajectory, estate: Estate) -> int | None:
    """Give the tax in thousands, or None if the schedule is malformed."""
    assets, heirs = schedule[::2], schedule[1::2]
    if len(set(assets) & set(ASSETS)) != len(assets) or len(heirs) != len(assets):
        return None
    if not set(heirs) <= set(HEIRS):
        return None
    due, allowance = 0, estate["allowance"]
    for asset, heir in zip(assets, heirs, strict=True):
        free = min(allowance, estate[asset])
        allowance -= free
        due += (estate[asset] - free) * estate[heir]
    return due // 100


class WillBequests(DrawnTask):
    """Draw up the gifts of a will, when only the tax on them is checked."""

    actions = (*ASSETS, *HEIRS)
    max_length = 4

    def __init__(self, seed: int = 0) -> None:
        self._estates: dict[str, Estate] = {}
        super().__init__("will_bequests", seed, draw)

    def draw_check(self, context: TextContext, rng: random.Random) -> None:
        self._estates[context.id] = draw_estate(rng)

    def legal(self, context: TextContext, prefix: Trajectory) -> list[str]:
        return list(HEIRS) if len(prefix) % 2 else [each for each in ASSETS if each not in prefix]

    def verify(self, context: TextContext, trajectory: Trajectory) -> bool:
        estate = self._estates[context.id]
        return tax(trajectory, estate) == tax(self.gold(context), estate)
