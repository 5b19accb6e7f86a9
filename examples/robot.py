"""Learn to command a robot among 12^8 programs, when only part of its final state is checked."""

import functools
import random

import rewardlearn

PHRASES = {
    "step": ["go ahead", "move forward", "advance"],
    "back": ["reverse", "move backward"],
    "jump": ["leap ahead", "hop over a square"],
    "left": ["turn to port", "turn anticlockwise"],
    "right": ["turn to starboard", "turn clockwise"],
    "flip": ["turn around", "face the other way"],
    "climb": ["go up a floor", "take the stairs"],
    "sink": ["go down a floor", "take the slide"],
    "grab": ["pick up a crate", "load one"],
    "drop": ["put down a crate", "unload one"],
    "light": ["press the switch", "toggle the lamp"],
    "ring": ["sound the bell", "give a signal"],
}
STRIDES = {"step": 1, "back": -1, "jump": 2}
TURNS = {"left": 1j, "right": -1j, "flip": -1}


def final_state(program):
    """Read the robot's five gauges: its square, floor, load, lamp and number of signals."""
    square, heading, count = 0, 1, program.count
    for action in program:
        square += heading * STRIDES.get(action, 0)
        heading *= TURNS.get(action, 1)
    floor, load = count("climb") - count("sink"), count("grab") - count("drop")
    return square, floor, load, count("light") % 2, count("ring")


@functools.cache
def mission(id):
    """Draw an instruction, the program that it means, and the state that this ends in."""
    rng = random.Random(id)
    program = tuple(rng.choices(list(PHRASES), k=rng.randint(2, 8)))
    text = rng.choice(PHRASES[program[0]])
    for action in program[1:]:
        text += rng.choice([", ", " and ", ", then "]) + rng.choice(PHRASES[action])
    return text, program, final_state(program)


@functools.cache
def inspected(id):
    """Draw the four gauges that are read after one mission."""
    return random.Random(f"check{id}").sample(range(5), 4)


class Robot(rewardlearn.TextTask):
    """Long missions are hard to solve by chance, and a success may skip what is not inspected."""

    actions = tuple(PHRASES)
    max_length = 8

    def contexts(self, split):
        ids = [f"{split}-{i}" for i in range({"train": 400, "val": 100, "test": 300}[split])]
        return [rewardlearn.TextContext(id, mission(id)[0]) for id in ids]

    def verify(self, context, trajectory):
        state, wanted = final_state(trajectory), mission(context.id)[2]
        return all(state[gauge] == wanted[gauge] for gauge in inspected(context.id))

    def gold(self, context):
        return mission(context.id)[1]


if __name__ == "__main__":
    print(rewardlearn.train(task=Robot).summary)
