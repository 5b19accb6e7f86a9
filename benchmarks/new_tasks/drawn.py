"""The base of the tasks whose contexts are drawn at random."""

import random
from collections.abc import Callable
from typing import Any

from rewardlearn import TextContext, TextTask

SIZES = {"train": 400, "val": 100, "test": 200}


class DrawnTask(TextTask):
    """Draws texts and their gold until every split is full. No text is used twice."""

    def __init__(
        self, name: str, seed: int, draw: Callable[[random.Random], tuple[str, tuple[Any, ...]]]
    ) -> None:
        self._contexts: dict[str, list[TextContext]] = {}
        self._gold: dict[str, tuple[Any, ...]] = {}
        seen: set[str] = set()
        for split, size in SIZES.items():
            rng = random.Random(f"{name}-{seed}-{split}")
            contexts = self._contexts[split] = []
            while len(contexts) < size:
                text, gold = draw(rng)
                if text not in seen:
                    seen.add(text)
                    contexts.append(TextContext(f"{split}-{len(contexts)}", text))
                    self._gold[contexts[-1].id] = gold
                    self.draw_check(contexts[-1], rng)

    def draw_check(self, context: TextContext, rng: random.Random) -> None:
        """Draw what the verifier needs to know about a new context, which by default is nothing."""

    def contexts(self, split: str) -> list[TextContext]:
        return self._contexts[split]

    def gold(self, context: TextContext) -> tuple[Any, ...]:
        return self._gold[context.id]
