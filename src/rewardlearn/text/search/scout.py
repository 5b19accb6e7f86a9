"""The policy that guides a tree search, and learns from what the search finds."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from rewardlearn.core.features import Descriptions
from rewardlearn.core.groups import Groups
from rewardlearn.core.policy import predicting
from rewardlearn.core.priors.acceptance import Acceptance
from rewardlearn.core.seeding import derive_seed, seeded
from rewardlearn.core.task import Trajectory
from rewardlearn.text.alignment.features import AlignmentFeatures
from rewardlearn.text.context import TextContext
from rewardlearn.text.policy.policy import TextPolicy
from rewardlearn.text.rules import ActionRules, Path
from rewardlearn.text.search.edits import neighbours
from rewardlearn.text.search.ledger import Ledger

TOKEN_COST = 2.0
"""What an action costs in a text task's reward, in nats. A learned cost favours padding."""

ALIGNMENT_STEPS = 120
POLICY_STEPS = 100
BATCH_SIZE = 32
LEARNING_RATE = 0.01
SHORTLIST = 8
"""The scout trains on this many of a context's trajectories: those that the reward scores best."""

SUCCESS_BONUS = 2.0
GUESS_WEIGHT = 0.2
"""How much a context counts in the scout's training if none of its successes is trusted."""

POLISH_STEPS, POLISH_EDITS, POLISH_CALLS = 6, 200, 4
"""Each step of polishing scores this many edits, and has the best few of them verified."""

TEMPERATURE = 1.5
"""The scout is trained on few contexts and is too sure of itself, so its choices are flattened."""

CELLS_AT_ONCE = 400_000
"""Bounds memory: the prefixes that are decoded together, times their words and actions."""


@dataclass(frozen=True)
class Lesson:
    """A context's best trajectories, their scores, and how often the scout trains on them."""

    context: TextContext
    paths: list[Path]
    scores: NDArray[np.float32]
    weight: float


class Scout:
    """A policy and an alignment reward that serve the search alone.

    The run's own policy starts afresh on what the scout finds, so every method has the same start.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        rules: ActionRules,
        descriptions: Descriptions,
        acceptance: Acceptance,
    ) -> None:
        self._log_weights = acceptance.log_weights
        with seeded(derive_seed("scout")):
            self._policy = TextPolicy(vocabulary, rules)
        self._optimizer = torch.optim.AdamW(self._policy.parameters(), LEARNING_RATE, fused=True)
        # It is refitted in every round, so it does without grammar, margins and listener.
        self._reward = AlignmentFeatures(
            ALIGNMENT_STEPS, lr=0.15, scale=1.0, token_cost=TOKEN_COST, grammar=False
        )
        self._reward.descriptions, self._has_learned = descriptions, False

    def propose(self, ledgers: Sequence[Ledger], width: int, seed: int) -> Iterable[list[Path]]:
        """Yield ``width`` distinct paths for each context, or all that it has if they are fewer."""
        generator = torch.Generator().manual_seed(seed)
        size = max(len(each.menu) + len(each.context.text) // 4 for each in ledgers)
        at_once = max(1, CELLS_AT_ONCE // (width * size))
        for start in range(0, len(ledgers), at_once):
            contexts = [each.context for each in ledgers[start : start + at_once]]
            with predicting(self._policy):
                decoded = self._policy.decode(contexts, StochasticBeam(width, generator))
            yield from ([path for path, _ in own] for own in decoded)

    def learn(self, ledgers: Sequence[Ledger], calls: int, seed: int) -> None:
        """Refit the reward to all that has been found, and train the policy on what it favours.

        In between, each context is polished, with at most so many verifier ``calls``.
        """
        solved = [each for each in ledgers if each.successes]
        if not solved:
            return
        failures = {each.context.id: _trajectories(each, each.failures) for each in solved}
        examples = [(each.context, _trajectories(each, each.successes)) for each in solved]
        self._reward.fit_with_failures(
            examples,
            lambda context, *_: failures[context.id],
            seed,
            lambda _, successes: self._log_weights(successes),
        )
        self._has_learned, rng = True, random.Random(seed)
        tried = [each for each in ledgers if each.calls]
        lessons = [self.polish(each, calls, rng) for each in tried]
        weights = [each.weight for each in lessons]
        with seeded(seed), torch.enable_grad():
            for _ in range(POLICY_STEPS):
                self._step(rng.choices(lessons, weights, k=min(BATCH_SIZE, len(lessons))))

    def polish(self, ledger: Ledger, calls: int, rng: random.Random) -> Lesson:
        """Edit a context's best trajectory while the reward rises, and verify the best edits.

        The reward learns what words mean from fewer contexts than the policy does, so it can lead
        from a lucky success, or from a failure, to the trajectory that was meant.
        """
        lesson = self.judge(ledger)
        path, rules = lesson.paths[0], self._policy.rules
        if ledger.is_exhausted or not self._has_learned or path == ledger.settled:
            return lesson
        for _ in range(min(POLISH_STEPS, calls // POLISH_CALLS)):
            edits = [path, *neighbours(rules, ledger.context, path, POLISH_EDITS, rng)]
            scores = self._reward(ledger.context, _trajectories(ledger, edits))[:, 0]
            best = [edits[i] for i in np.argsort(-scores, kind="stable")[:POLISH_CALLS]]
            ledger.try_paths(best)
            if best[0] == path:
                ledger.settled = path if path in ledger.successes else None
                break
            path = best[0]
        return self.judge(ledger)

    def judge(self, ledger: Ledger) -> Lesson:
        """Set the ledger's trust, and return the trajectories that best explain its context.

        If a failure explains the context better than any success does, those are probably lucky,
        and the failure is probably nearer to what was meant. So failures can be lessons too, which
        leads the scout on to the contexts that it cannot yet solve.
        """
        paths, count = [*ledger.successes, *ledger.failures], len(ledger.successes)
        trajectories = _trajectories(ledger, paths)
        scores = self._reward(ledger.context, trajectories)[:, 0]
        if count:  # specificity ranks the successes, and leaves the best one's score as it is
            specificity = self._log_weights(trajectories[:count])
            scores[:count] += specificity - specificity[(scores[:count] + specificity).argmax()]
        ledger.trust = math.exp(scores[:count].max(initial=-math.inf) - scores.max())
        ledger.best = int(scores[:count].argmax()) if count else -1
        scores[:count] += SUCCESS_BONUS
        best = np.argsort(-scores, kind="stable")[:SHORTLIST]
        weight = GUESS_WEIGHT + ledger.trust
        return Lesson(ledger.context, [paths[i] for i in best], scores[best], weight)

    def _step(self, batch: Sequence[Lesson]) -> None:
        """Take a step of maximum marginal likelihood, under the reward's posterior."""
        contexts, paths = [each.context for each in batch], [each.paths for each in batch]
        log_prob = self._policy(self._policy.collate_paths(contexts, paths)).log_prob
        score = torch.from_numpy(np.concatenate([each.scores for each in batch]))
        groups = Groups.from_sizes([len(each) for each in paths])
        everything = torch.ones_like(score, dtype=torch.bool)
        (-groups.logsumexp(log_prob + score, everything).mean()).backward()
        clip_grad_norm_(self._policy.parameters(), 1.0)
        self._optimizer.step()
        self._optimizer.zero_grad()


class StochasticBeam:
    """Samples leaves of the policy's tree without replacement (Kool et al., 2019).

    Each prefix has a key: its log-probability plus Gumbel noise, which is drawn so that a prefix's
    key is the largest among its children's. Keeping the best keys at each level then keeps the
    ancestors of the best leaves. Unlike independent samples, no leaf is drawn twice, so a wide
    beam digs into the alternatives that a confident policy would hardly ever try.
    """

    def __init__(self, width: int, generator: torch.Generator) -> None:
        self._width, self._generator = width, generator
        self._log_prob = self._keys = torch.zeros(1, 1)

    def __call__(self, log_prob: Tensor) -> tuple[Tensor, Tensor]:
        totals = self._log_prob[:, :, None] + (log_prob / TEMPERATURE).log_softmax(2)
        uniform = torch.rand(totals.shape, generator=self._generator).clamp(min=1e-20)
        noisy = totals - (-uniform.log()).log()
        shortfall = noisy - noisy.amax(2, keepdim=True)
        keys = -torch.logaddexp(-self._keys[:, :, None], (-shortfall.expm1()).log() - noisy)
        keys = keys.masked_fill(totals == -math.inf, -math.inf).flatten(1)
        self._keys, best = keys.topk(min(self._width, keys.shape[1]))
        self._log_prob = totals.flatten(1).gather(1, best)
        return best // log_prob.shape[2], best % log_prob.shape[2]


def _trajectories(ledger: Ledger, paths: Iterable[Path]) -> list[Trajectory]:
    return [ledger.menu.trajectory(path) for path in paths]
