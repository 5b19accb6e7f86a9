"""Learn to work word problems on a calculator, when only the final number is checked."""

import operator
import random
import re

import rewardlearn

KEYS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
EVENTS = {
    "+": ["She buys {} more.", "A friend gives her {}.", "She finds another {}."],
    "-": ["She loses {}.", "She gives {} to a friend.", "{} of them are stolen."],
    "*": ["A year later she has {} times as many.", "She trades each one for {} new ones."],
    "/": ["She makes {} equal piles and keeps one.", "She swaps every {} for a single one."],
}
ASIDES = ["Her brother is {} years old.", "She lives at number {}.", "The shop opens at {}."]


def calculate(keys):
    """Press keys such as ``(7, "+", 3, "*", 2)`` from left to right."""
    total = keys[0]
    for key, number in zip(keys[1::2], keys[2::2], strict=True):
        total = KEYS[key](total, number)
    return total


def make_problem(rng):
    """Return a story, and the keys that work it out. Three of its numbers are beside the point."""
    drawn = rng.sample(range(1, 10), 6)
    asides, keys, story = drawn[:3], [drawn[3]], []
    for number in drawn[4:]:
        key = rng.choice(list(KEYS))
        keys += [key, number]
        story.append(rng.choice(EVENTS[key]).format(number))
        if calculate(keys) < 1 or calculate(keys) % 1 or (number == 1 and key in "*/"):
            return make_problem(rng)
    for aside, number in zip(ASIDES, asides, strict=True):
        story.insert(rng.randint(0, len(story)), aside.format(number))
    name, things = rng.choice(["Ada", "Mei", "Zoe"]), rng.choice(["coins", "cards"])
    opening = f"{name} has {keys[0]} {things}."
    return " ".join([opening, *story, "How many does she have now?"]), tuple(keys)


class WordProblems(rewardlearn.TextTask):
    """Any keys that give the right number pass, so many successes are lucky."""

    max_length = 5

    def __init__(self):
        self.splits, self.solutions = {}, {}
        for split, count in {"train": 100, "val": 100, "test": 300}.items():
            problems = {
                f"{split}-{i}": make_problem(random.Random(f"{split}-{i}")) for i in range(count)
            }
            self.splits[split] = [
                rewardlearn.TextContext(id, text) for id, (text, _) in problems.items()
            ]
            self.solutions |= {id: keys for id, (_, keys) in problems.items()}
        self.answers = {id: calculate(keys) for id, keys in self.solutions.items()}

    def contexts(self, split):
        return self.splits[split]

    def actions(self, context):
        return [*KEYS, *map(int, re.findall(r"\d+", context.text))]

    def verify(self, context, trajectory):
        return len(trajectory) % 2 == 1 and calculate(trajectory) == self.answers[context.id]

    def legal(self, context, prefix):  # optional: numbers and operators take turns
        unused = [each for each in self.actions(context) if each not in KEYS and each not in prefix]
        return list(KEYS) if len(prefix) % 2 and unused else unused

    def gold(self, context):  # optional: for the metrics, the oracle and meta.trusted
        return self.solutions[context.id]


if __name__ == "__main__":
    print(rewardlearn.train(task=WordProblems).summary)
