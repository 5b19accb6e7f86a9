"""Turn a pilot's remarks on the weather into the coded groups of an airfield's log.

The log lists wind, visibility, precipitation and cloud in that order, and omits what nobody
mentioned. The verifier has only the green, amber or red that the club's risk sheet gave to the two
flights booked at the time. It is weak because a colour covers a wide band of points, and one hazard
can stand in for another. Each flight has its own points, which depend on pilot, aircraft and route.

The task and its data are model-written.
"""

import random
from itertools import pairwise

from drawn import DrawnTask

from rewardlearn import TextContext

Trajectory = tuple[str, ...]
Sheets = list[dict[str, int]]

GROUPS = (
    {
        "BREEZE": ("a light breeze", "the windsock barely lifting", "a gentle wind"),
        "CROSS": ("a crosswind", "wind across the runway", "a steady wind from the side"),
        "GUST": ("strong gusts", "a blustery wind", "the windsock whipping about"),
        "SHEAR": ("wind shear", "a sudden loss of airspeed on final"),
    },
    {
        "HZ": ("haze", "a hazy horizon", "dusty air"),
        "BR": ("mist", "misty fields"),
        "FU": ("smoke", "a bonfire drifting over the field"),
        "FG": ("fog", "a real pea souper", "thick fog"),
    },
    {
        "DZ": ("drizzle", "a fine spray on the screen"),
        "RA": ("steady rain", "rain", "a downpour"),
        "SN": ("snow", "big flakes coming down", "snow flurries"),
        "GR": ("hail", "ice bouncing off the wings"),
    },
    {
        "FEW": ("a few clouds", "the odd puff of cumulus"),
        "BKN": ("broken cloud", "a layer with some gaps"),
        "OVC": ("a solid overcast", "a grey lid with no gaps", "full cloud cover"),
        "CB": ("thunderclouds", "cumulonimbus", "an anvil building"),
    },
)
PLACE = {code: place for place, group in enumerate(GROUPS) for code in group}
SEVERITY = {code: level for group in GROUPS for level, code in enumerate(group)}
AMBER, RED = 10, 17
OPENINGS = ("", "", "tower, ", "just landed. ", "for the log: ", "back from the coast. ")
STARTS = ("we had ", "expect ", "i can report ", "we ran into ", "look out for ")
JOINS = (", ", " and ", " along with ", ". there was also ", ", plus ")
CLOSINGS = ("", "", "", " over.", " taxiing to the pumps.", " tell the next student.")


def draw(rng: random.Random) -> tuple[str, Trajectory]:
    """Draw remarks on two to four kinds of weather, in any order."""
    groups = rng.sample(GROUPS, rng.choice((2, 3, 3, 4)))
    codes = [rng.choice(list(group)) for group in groups]
    first, *rest = (rng.choice(GROUPS[PLACE[code]][code]) for code in codes)
    text = rng.choice(OPENINGS) + rng.choice(STARTS) + first
    text += "".join(rng.choice(JOINS) + phrase for phrase in rest)
    return f"{text}.{rng.choice(CLOSINGS)}", tuple(sorted(codes, key=PLACE.__getitem__))


def draw_sheets(rng: random.Random) -> Sheets:
    """Draw the points that each of two flights gives to each code."""
    return [{code: level + rng.randint(0, 6) for code, level in SEVERITY.items()} for _ in range(2)]


def colours(report: Trajectory, sheets: Sheets) -> list[str] | None:
    """Give the colour of each flight, or None if the groups are out of order."""
    if any(PLACE[one] >= PLACE[other] for one, other in pairwise(report)):
        return None
    totals = (sum(sheet[code] for code in report) for sheet in sheets)
    return ["green" if total < AMBER else "amber" if total < RED else "red" for total in totals]


class AirfieldWeather(DrawnTask):
    """Code a weather report, when only the risk colours of two flights are checked."""

    actions = tuple(PLACE)
    max_length = 4

    def __init__(self, seed: int = 0) -> None:
        self._sheets: dict[str, Sheets] = {}
        super().__init__("airfield_weather", seed, draw)

    def draw_check(self, context: TextContext, rng: random.Random) -> None:
        self._sheets[context.id] = draw_sheets(rng)

    def legal(self, context: TextContext, prefix: Trajectory) -> list[str]:
        return [code for code in PLACE if not prefix or PLACE[code] > PLACE[prefix[-1]]]

    def verify(self, context: TextContext, trajectory: Trajectory) -> bool:
        sheets = self._sheets[context.id]
        return colours(trajectory, sheets) == colours(self.gold(context), sheets)
