"""Choose the contexts on which the search's next verifier calls are most likely to pay."""

import math
from collections.abc import Sequence

from rewardlearn.text.search.ledger import Ledger
from rewardlearn.text.tokens import tokenize

TRUSTED = 0.3
"""A context is solved once it has a success in which the reward has this much trust."""

PATIENCE = 4000
"""A context is hopeless after this many fruitless calls in a row, if most others are solved."""

GROUPS = 6


def is_solved(ledger: Ledger) -> bool:
    """Say whether a context has a trusted success, or nothing left to try."""
    return ledger.is_exhausted or ledger.trust >= TRUSTED


class Optimist:
    """Ranks the contexts that are neither solved nor hopeless by an upper bound on their promise.

    Contexts of a similar length are taken to be about as hard as each other, and share an estimate
    of how many calls it takes to solve one. Each context's own fruitless calls then count against
    it. So the budget goes to the frontier, which moves on to harder contexts as the scout learns.
    """

    def __init__(self, ledgers: Sequence[Ledger]) -> None:
        self._ledgers = ledgers
        by_length = sorted(ledgers, key=lambda each: len(tokenize(each.context.text)))
        self._groups = {each: GROUPS * i // len(ledgers) for i, each in enumerate(by_length)}
        self._solved, self._calls = [0.0] * GROUPS, [0.0] * GROUPS

    def record(self, ledger: Ledger, calls: int) -> None:
        """Note that ``calls`` were just spent on a context that was not solved before."""
        self._solved[self._groups[ledger]] += is_solved(ledger)
        self._calls[self._groups[ledger]] += calls

    def discount(self) -> None:
        """Let the evidence so far count for less, because the scout has learned since."""
        self._solved = [each / 4 for each in self._solved]
        self._calls = [each / 4 for each in self._calls]

    def ranking(self) -> list[Ledger]:
        """List the contexts that are worth more calls, the most promising first."""
        unsolved = [each for each in self._ledgers if not is_solved(each)]
        if 2 * len(unsolved) < len(self._ledgers):
            unsolved = [each for each in unsolved if each.misses < PATIENCE]
        return sorted(unsolved, key=self._calls_needed)

    def _calls_needed(self, ledger: Ledger) -> float:
        solved, calls = self._solved[self._groups[ledger]], self._calls[self._groups[ledger]]
        return calls / (solved + 1 + 2 * math.sqrt(solved + 1)) + ledger.misses
