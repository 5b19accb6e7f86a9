"""Turn a plain description of a shield into its blazon, the heralds' formal wording.

A blazon names the colour of the field, then a band and its colour, then a charge and its colour.
The band or the charge may be missing. The verifier paints the blazon as a grey thumbnail of nine
cells and compares it with a thumbnail of the real shield, within a tolerance. It is weak because
colours of a like brightness look the same in grey, and shapes of a like size blur together.

The task and its data are model-written.
"""

import functools
import random

from drawn import DrawnTask

from rewardlearn import TextContext

Trajectory = tuple[str, ...]

TOLERANCE = 0.11
BRIGHTNESS = {
    "argent": 0.95,
    "or": 0.85,
    "vert": 0.40,
    "gules": 0.34,
    "azure": 0.28,
    "purpure": 0.24,
    "sable": 0.08,
}
METALS = ("argent", "or")
# The share of each cell that a shape covers, row by row from the top.
BANDS = {
    "chief": (0.9, 0.9, 0.9, 0, 0, 0, 0, 0, 0),
    "fess": (0, 0, 0, 0.8, 0.8, 0.8, 0, 0, 0),
    "pale": (0, 0.8, 0, 0, 0.8, 0, 0, 0.8, 0),
    "cross": (0, 0.5, 0, 0.5, 0.7, 0.5, 0, 0.5, 0),
    "bend": (0.6, 0.1, 0, 0.1, 0.7, 0.1, 0, 0.1, 0.6),
    "saltire": (0.5, 0.1, 0.4, 0.1, 0.7, 0.1, 0.4, 0.1, 0.5),
}
CHARGES = {"lion": 0.6, "eagle": 0.65, "tower": 0.55, "mullet": 0.4, "crescent": 0.35}
WORDS = {
    "argent": ("silver", "white"),
    "or": ("gold", "yellow"),
    "vert": ("green", "emerald"),
    "gules": ("red", "crimson", "scarlet"),
    "azure": ("blue", "cobalt"),
    "purpure": ("purple", "violet"),
    "sable": ("black", "jet"),
    "chief": ("strip along the top", "upper third"),
    "fess": ("horizontal band", "belt across the middle"),
    "pale": ("vertical band", "upright stripe"),
    "cross": ("cross", "plus sign"),
    "bend": ("diagonal band", "sash"),
    "saltire": ("diagonal cross", "letter x"),
    "lion": ("lion", "big cat"),
    "eagle": ("eagle", "bird of prey"),
    "tower": ("tower", "castle keep"),
    "mullet": ("star", "spur rowel"),
    "crescent": ("moon", "crescent"),
}
FIGURES = ("one {colour} {shape}", "one {colour} {shape}", "one {shape} painted {colour}")
FRAMES = (
    "the {field} shield bears {figures}",
    "{figures} on a ground of {field}",
    "the background is {field}, with {figures}",
    "against {field} you can see {figures}",
)
OPENINGS = ("", "", "over the gate, ", "in the chapel window, ", "on the old tomb, ")


def draw(rng: random.Random) -> tuple[str, Trajectory]:
    """Draw a description and its blazon. A band is a metal on a colour, or the reverse."""
    field = rng.choice(list(BRIGHTNESS))
    contrasting = [name for name in BRIGHTNESS if (name in METALS) != (field in METALS)]
    blazon, figures = [field], []
    for kind in rng.choice([(BANDS,), (CHARGES,), (BANDS, CHARGES), (BANDS, CHARGES)]):
        shape = rng.choice(list(kind))
        choices = [name for name in BRIGHTNESS if name not in blazon]
        colour = rng.choice(contrasting if len(blazon) == 1 else choices)
        blazon += [shape, colour]
        figure = rng.choice(FIGURES)
        figures.append(
            figure.format(colour=rng.choice(WORDS[colour]), shape=rng.choice(WORDS[shape]))
        )
    if rng.random() < 0.25:
        figures.reverse()
    text = rng.choice(FRAMES).format(field=rng.choice(WORDS[field]), figures=" and ".join(figures))
    return rng.choice(OPENINGS) + text, tuple(blazon)


@functools.cache
def thumbnail(blazon: Trajectory) -> tuple[float, ...]:
    """Paint a complete blazon as nine grey cells."""
    cells = [BRIGHTNESS[blazon[0]]] * 9
    for shape, colour in zip(blazon[1::2], blazon[2::2], strict=True):
        cover = BANDS.get(shape) or (0, 0, 0, 0, CHARGES[shape], 0, 0, 0, 0)
        for i, share in enumerate(cover):
            cells[i] += share * (BRIGHTNESS[colour] - cells[i])
    return tuple(cells)


class Heraldry(DrawnTask):
    """Blazon a shield, when only a grey thumbnail of it is checked."""

    actions = (*BRIGHTNESS, *BANDS, *CHARGES)
    max_length = 5

    def __init__(self, seed: int = 0) -> None:
        super().__init__("heraldry", seed, draw)

    def legal(self, context: TextContext, prefix: Trajectory) -> list[str]:
        if len(prefix) % 2 == 0:
            return list(BRIGHTNESS)
        if len(prefix) == 1:
            return [*BANDS, *CHARGES]
        return list(CHARGES) if prefix[-2] in BANDS else []

    def verify(self, context: TextContext, trajectory: Trajectory) -> bool:
        if len(trajectory) % 2 == 0 or any(
            action not in self.legal(context, trajectory[:i]) for i, action in enumerate(trajectory)
        ):
            return False
        cells = zip(thumbnail(tuple(trajectory)), thumbnail(self.gold(context)), strict=True)
        return all(abs(painted - real) <= TOLERANCE for painted, real in cells)
