"""Turn a coach's note into a swimming session, as a list of distances and strokes.

The verifier has only the summary from the swimmer's watch, which gives the total distance and the
kinds of arm movement that it sensed. It is weak because a total hides the order and the number of
the blocks, and because the watch cannot tell apart two strokes that move the arms in a like way.

The task and its data are model-written.
"""

import random

from drawn import DrawnTask

from rewardlearn import TextContext

Trajectory = tuple[int | str, ...]

DISTANCES = {
    50: ("50", "50 metres of", "two lengths of"),
    100: ("100", "100 metres of", "four lengths of"),
    150: ("150", "150 metres of", "six lengths of"),
    200: ("200", "200 metres of", "eight lengths of"),
    300: ("300", "300 metres of", "twelve lengths of"),
}
STROKES = {
    "free": ("freestyle", "front crawl", "crawl"),
    "fly": ("butterfly", "fly", "dolphin stroke"),
    "back": ("backstroke", "back crawl", "swimming on your back"),
    "breast": ("breaststroke", "frog stroke"),
    "kick": ("kick", "legs only", "work with the board"),
}
ARMS = {"free": "in turn", "back": "in turn", "fly": "paired", "breast": "paired", "kick": "still"}
OPENINGS = ("", "today: ", "lane 2: ", "juniors, ", "be in the water by 7. ", "masters group: ")
STARTS = ("start with ", "swim ", "give me ", "do ")
JOINS = (", then ", ", followed by ", " and go into ", ". get your breath, then ")
CUES = ("", "", "", "", " nice and long", " with tidy turns", " at a steady pace")


def draw(rng: random.Random) -> tuple[str, Trajectory]:
    """Draw a note of two or three blocks, which may refer back to a distance or a stroke."""
    session: list[int | str] = []
    text = rng.choice(OPENINGS) + rng.choice(STARTS)
    for block in range(rng.choice((2, 2, 3))):
        distance, stroke = rng.choice(list(DISTANCES)), rng.choice(list(STROKES))
        how_far, how = rng.choice(DISTANCES[distance]), rng.choice(STROKES[stroke])
        if block:
            text += rng.choice(JOINS)
            if distance == session[-2] and rng.random() < 0.5:
                how_far = "as far again of"
            elif stroke == session[-1] and rng.random() < 0.5:
                how = "the same stroke"
        text += f"{how_far} {how}{rng.choice(CUES)}"
        session += [distance, stroke]
    return text, tuple(session)


def summary(session: Trajectory) -> tuple[int, set[str]] | None:
    """Give the metres and the arm movements of a session, or None if it is malformed."""
    if len(session) % 2:
        return None
    metres, movements = 0, set()
    for distance, stroke in zip(session[::2], session[1::2], strict=True):
        if not isinstance(distance, int) or not isinstance(stroke, str):
            return None
        metres += distance
        movements.add(ARMS[stroke])
    return metres, movements


class SwimSets(DrawnTask):
    """Write out a session, when only its total distance and arm movements are checked."""

    actions = (*DISTANCES, *STROKES)
    max_length = 6

    def __init__(self, seed: int = 0) -> None:
        super().__init__("swim_sets", seed, draw)

    def legal(self, context: TextContext, prefix: Trajectory) -> list[int | str]:
        return list(STROKES if len(prefix) % 2 else DISTANCES)

    def verify(self, context: TextContext, trajectory: Trajectory) -> bool:
        return summary(trajectory) == summary(self.gold(context))
