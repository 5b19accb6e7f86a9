"""Turn a request to edit a photograph into the list of operations that does it.

The verifier reads only the header of the exported file: its width, its height, whether it has
colour and whether it has transparency. It is weak because it never looks at the pixels. It cannot
tell a left turn from a right turn, it misses mirroring and filters altogether, and it rarely
notices the order of the operations.

The task and its data are model-written.
"""

import functools
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from drawn import DrawnTask

from rewardlearn import TextContext

Trajectory = tuple[str, ...]


@dataclass(frozen=True)
class Header:
    """The facts that an image file states about itself."""

    width: int = 1600
    height: int = 1200
    colour: bool = True
    alpha: bool = False


OPERATIONS: dict[str, Callable[[Header], Header]] = {
    "rotate_cw": lambda h: replace(h, width=h.height, height=h.width),
    "rotate_ccw": lambda h: replace(h, width=h.height, height=h.width),
    "halve": lambda h: replace(h, width=h.width // 2, height=h.height // 2),
    "upscale": lambda h: replace(h, width=h.width * 2, height=h.height * 2),
    "square": lambda h: replace(h, width=min(h.width, h.height), height=min(h.width, h.height)),
    "border": lambda h: replace(h, width=h.width + 40, height=h.height + 40),
    "caption": lambda h: replace(h, height=h.height + 120),
    "desaturate": lambda h: replace(h, colour=False),
    "cutout": lambda h: replace(h, alpha=True),
    "mirror": lambda h: h,
    "sharpen": lambda h: h,
}
PHRASES = {
    "rotate_cw": ("turn it to the right", "give it a quarter turn clockwise", "tip it right"),
    "rotate_ccw": ("turn it to the left", "give it a quarter turn anticlockwise", "tip it left"),
    "halve": ("shrink it by half", "make it smaller", "scale it down"),
    "upscale": ("blow it up", "make it twice as big", "scale it up"),
    "square": ("crop it square", "trim it to equal sides", "cut it to fit a profile tile"),
    "border": ("put a frame around it", "add a white margin", "give it a thin edge"),
    "caption": ("add a strip for the title", "put the date underneath", "label it below"),
    "desaturate": ("make it black and white", "drain the colour", "go monochrome"),
    "cutout": ("remove the background", "cut out the subject", "make the backdrop transparent"),
    "mirror": ("flip it", "swap left and right", "show it as in a mirror"),
    "sharpen": ("make it crisper", "bring out the detail", "fix the soft focus"),
}
SUBJECTS = ("the wedding shot", "our dog", "the harbour at dusk", "my passport photo", "the cake")
OPENINGS = ("here is {}: ", "for {}, ", "open {} and ", "i attached {}. please ")
JOINS = (", then ", " and ", ". next, ", ", and after that ")
ENDINGS = ("", "", ". thanks", ". it is for the newsletter", ". no rush")


def draw(rng: random.Random) -> tuple[str, Trajectory]:
    """Draw a request and its operations, none of which undoes another."""
    while True:
        steps = rng.sample(list(OPERATIONS), rng.choice((1, 2, 2, 3, 3, 4)))
        if not ({"rotate_cw", "rotate_ccw"} <= set(steps) or {"halve", "upscale"} <= set(steps)):
            break
    phrases = [rng.choice(PHRASES[step]) for step in steps]
    afterthought = ""
    if len(steps) > 1 and rng.random() < 0.15:
        afterthought = f", but first {phrases.pop(0)}"
    body = phrases[0] + "".join(rng.choice(JOINS) + phrase for phrase in phrases[1:])
    opening = rng.choice(OPENINGS).format(rng.choice(SUBJECTS))
    return opening + body + afterthought + rng.choice(ENDINGS), tuple(steps)


@functools.cache
def export(steps: Trajectory) -> Header:
    """Work out the header of the edited photograph."""
    return OPERATIONS[steps[-1]](export(steps[:-1])) if steps else Header()


class PhotoEdits(DrawnTask):
    """Edit a photograph, when only the header of the result is checked."""

    actions = tuple(OPERATIONS)
    max_length = 4

    def __init__(self, seed: int = 0) -> None:
        super().__init__("photo_edits", seed, draw)

    def verify(self, context: TextContext, trajectory: Trajectory) -> bool:
        return export(tuple(trajectory)) == export(self.gold(context))
