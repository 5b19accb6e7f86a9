"""Learn to follow instructions for a dial, when only its final position is checked."""

import functools
import random

import rewardlearn

MOVES = {"up": lambda x: x + 1, "down": lambda x: x - 1, "double": lambda x: 2 * x}
PHRASES = {
    "up": ["raise it", "go one higher", "add a notch"],
    "down": ["lower it", "go one back", "take off a notch"],
    "double": ["make it twice as much", "go as far again"],
}


@functools.cache
def intended(id):
    """Draw the moves of one instruction. They depend on its id alone."""
    rng = random.Random(id)
    return tuple(rng.choices(list(MOVES), k=rng.randint(2, 5)))


def position(moves):
    """Turn the dial, which has 7 positions and starts at 1."""
    x = 1
    for move in moves:
        x = MOVES[move](x) % 7
    return x


class Dial(rewardlearn.TextTask):
    """One trajectory in seven ends in the right place, so nearly every success is lucky."""

    actions = tuple(MOVES)
    max_length = 5

    def contexts(self, split):
        rng, count = random.Random(split), {"train": 300, "val": 100, "test": 300}[split]
        return [
            rewardlearn.TextContext(
                id, ", then ".join(rng.choice(PHRASES[move]) for move in intended(id))
            )
            for id in (f"{split}-{i}" for i in range(count))
        ]

    def verify(self, context, trajectory):
        return position(trajectory) == position(self.gold(context))

    def gold(self, context):
        return intended(context.id)


if __name__ == "__main__":
    print(rewardlearn.train(task=Dial).summary)
