"""Turn a resident's comment on the town budget into a ranked ballot.

The verifier has only the side that the resident took in two run-offs between two projects. It is
weak because two pairs say little about a ranking: a project that is in neither of them may go
anywhere or be left off. The pairs differ from one resident to the next.

The task and its data are model-written.
"""

import random

from drawn import DrawnTask

from rewardlearn import TextContext

Trajectory = tuple[str, ...]
RunOffs = list[tuple[str, str]]

PROJECTS = {
    "library": ("the library", "the reading room", "more books"),
    "cycling": ("the cycle lanes", "bike paths"),
    "play": ("the playground", "new swings", "the play area"),
    "trees": ("street trees", "the orchard", "tree planting"),
    "lights": ("better lighting", "the lamp posts"),
    "buses": ("the night bus", "the shuttle", "more buses"),
    "market": ("the market hall", "covered stalls"),
}
FIRST = ("my first choice is {}", "put {} at the top", "i want {} most", "above all we need {}")
NEXT = (", then {}", ", followed by {}", ". next comes {}", ", and after that {}")
FIRST_TWO = (
    "i would put {0} ahead of {1}",
    "{0} should come before {1}",
    "i like {1}, but i prefer {0}",
    "{1} can come second to {0}",
)
REFUSALS = ("not a penny for {}.", "leave {} off my ballot.", "we can do without {}.")
OPENINGS = ("", "", "dear council, ", "speaking as a parent, ", "after the meeting, ", "honestly, ")
CLOSINGS = ("", "", "", "thanks for asking.", "i have lived here for years.", "please listen.")


def draw(rng: random.Random) -> tuple[str, Trajectory]:
    """Draw a comment that ranks two to four projects, and may turn down another."""
    refused, *ranking = rng.sample(list(PROJECTS), 1 + rng.choice((2, 3, 3, 4)))
    names = [rng.choice(PROJECTS[project]) for project in ranking]
    if rng.random() < 0.35:
        text, rest = rng.choice(FIRST_TWO).format(*names), names[2:]
    else:
        text, rest = rng.choice(FIRST).format(names[0]), names[1:]
    sentences = [text + "".join(rng.choice(NEXT).format(name) for name in rest) + "."]
    if rng.random() < 0.25:
        refusal = rng.choice(REFUSALS).format(rng.choice(PROJECTS[refused]))
        sentences.insert(rng.randrange(2), refusal)
    text = rng.choice(OPENINGS) + " ".join([*sentences, rng.choice(CLOSINGS)])
    return text.strip(), tuple(ranking)


def draw_run_offs(rng: random.Random) -> RunOffs:
    """Draw two different pairs of projects."""
    return rng.sample([(one, other) for one in PROJECTS for other in PROJECTS if one < other], 2)


def votes(ballot: Trajectory, run_offs: RunOffs) -> list[str | None]:
    """Give the ballot's choice in each run-off, or None if it ranks neither project."""
    return [next((project for project in ballot if project in pair), None) for pair in run_offs]


class RankedBallots(DrawnTask):
    """Fill in a ballot, when only its votes in two run-offs are checked."""

    actions = tuple(PROJECTS)
    max_length = 4

    def __init__(self, seed: int = 0) -> None:
        self._run_offs: dict[str, RunOffs] = {}
        super().__init__("ranked_ballots", seed, draw)

    def draw_check(self, context: TextContext, rng: random.Random) -> None:
        self._run_offs[context.id] = draw_run_offs(rng)

    def legal(self, context: TextContext, prefix: Trajectory) -> list[str]:
        return [project for project in PROJECTS if project not in prefix]

    def verify(self, context: TextContext, trajectory: Trajectory) -> bool:
        run_offs = self._run_offs[context.id]
        return votes(trajectory, run_offs) == votes(self.gold(context), run_offs)
