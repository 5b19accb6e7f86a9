"""Turn a hobbyist's description of a passive filter into its parts list, from input to output.

The verifier has one bench reading, the output level at a single frequency, which must agree within
3 dB. It is weak because many circuits lose about the same amount at one frequency, and because a
part may do next to nothing there. Each reading has its own frequency, source and load.

The task and its data are model-written.
"""

import math
import random

from drawn import DrawnTask

from rewardlearn import TextContext

Trajectory = tuple[str, ...]
Bench = tuple[float, float, float]

PARTS = {
    "R220": ("a 220 ohm resistor", "220 ohms", "a red-red-brown resistor"),
    "R1k": ("a 1k resistor", "one kilohm", "a brown-black-red resistor"),
    "C100n": ("a 100 nanofarad capacitor", "a 100n cap", "a tenth of a microfarad"),
    "C470n": ("a 470 nanofarad capacitor", "a 470n cap"),
    "L150m": ("a 150 millihenry inductor", "a 150 mh coil", "a 150 mh choke"),
}
VALUES = {"R220": 220, "R1k": 1e3, "C100n": 1e-7, "C470n": 4.7e-7, "L150m": 0.15}
WIRINGS = {
    "series": ("{} in series", "{} in the signal path", "{} in line", "a run through {}"),
    "shunt": ("{} to ground", "{} across the line", "{} down to earth", "a shunt made of {}"),
}
OPENINGS = ("", "", "for the fuzz pedal, ", "on the breadboard ", "tone control, take two: ")
STARTS = ("start with ", "from the input there is ", "i have ", "the signal first meets ")
JOINS = (", then ", ", followed by ", ", and after it ", ". next comes ")
CLOSINGS = ("", "", "", " that feeds the amp.", " keep the leads short.", " all from the junk box.")
TOLERANCE = 3.0


def draw(rng: random.Random) -> tuple[str, Trajectory]:
    """Draw a ladder of two or three parts, each wired in series or to ground."""
    ladder: list[str] = []
    text = rng.choice(OPENINGS) + rng.choice(STARTS)
    for stage in range(rng.choice((2, 2, 3))):
        part, wiring = rng.choice(list(PARTS)), rng.choice(list(WIRINGS))
        name = rng.choice(PARTS[part])
        if stage:
            text += rng.choice(JOINS)
            if part == ladder[-2] and rng.random() < 0.5:
                name = "another of the same"
        text += rng.choice(WIRINGS[wiring]).format(name)
        ladder += [part, wiring]
    return f"{text}.{rng.choice(CLOSINGS)}", tuple(ladder)


def draw_bench(rng: random.Random) -> Bench:
    """Draw a frequency in hertz, and the resistances of the source and the load."""
    return 300 * 20 ** rng.random(), rng.choice((150, 300, 600)), rng.choice((300, 600, 2000))


def loss(ladder: Trajectory, bench: Bench) -> float | None:
    """Give the loss from source to load in decibels, or None if the list is malformed."""
    if len(ladder) % 2:
        return None
    hertz, source, load = bench
    s = 2j * math.pi * hertz
    volts, amps = complex(1), complex(1 / load)
    for part, wiring in zip(ladder[-2::-2], ladder[::-2], strict=True):
        if part not in PARTS or wiring not in WIRINGS:
            return None
        value = VALUES[part]
        impedance = {"R": complex(value), "C": 1 / (s * value), "L": s * value}[part[0]]
        if wiring == "series":
            volts += amps * impedance
        else:
            amps += volts / impedance
    return 20 * math.log10(abs(volts + amps * source))


class LadderCircuits(DrawnTask):
    """List a filter's parts, when only its level at one frequency is checked."""

    actions = (*PARTS, *WIRINGS)
    max_length = 6

    def __init__(self, seed: int = 0) -> None:
        self._benches: dict[str, Bench] = {}
        super().__init__("ladder_circuits", seed, draw)

    def draw_check(self, context: TextContext, rng: random.Random) -> None:
        self._benches[context.id] = draw_bench(rng)

    def legal(self, context: TextContext, prefix: Trajectory) -> list[str]:
        return list(WIRINGS if len(prefix) % 2 else PARTS)

    def verify(self, context: TextContext, trajectory: Trajectory) -> bool:
        bench = self._benches[context.id]
        found, measured = loss(trajectory, bench), loss(self.gold(context), bench)
        return found is not None and measured is not None and abs(found - measured) <= TOLERANCE
