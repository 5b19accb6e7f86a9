"""A policy that can write only what the grammar allows: scoring, sampling and beam search."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from rewardlearn.core.policy import Hypothesis, Policy, PolicyOutput
from rewardlearn.core.seeding import choose, uniform_noise
from rewardlearn.core.task import Trajectory
from rewardlearn.errors import InputError, check_range
from rewardlearn.tasks.tables.policy.encoding import (
    RESERVED_WORDS,
    EncodedQuestion,
    QuestionBatch,
    collate_questions,
    encode_question,
)
from rewardlearn.tasks.tables.policy.network import Decoder, Encoder
from rewardlearn.tasks.tables.policy.tree import (
    Choices,
    Edges,
    Node,
    PrefixTree,
    build_tree,
    child,
    roots,
)
from rewardlearn.tasks.tables.question import Question


@dataclass(frozen=True)
class _Inputs:
    questions: QuestionBatch
    tree: PrefixTree


class TablePolicy(Policy[Question]):
    """A BiLSTM over the question, and a GRU that picks one legal expression at a time.

    Args:
        vocabulary: The words that get an embedding of their own.
        embedding: The size of a word's embedding.
        hidden: The size of every other vector; even, because two directions share it.
        dropout: The rate of dropout.
    """

    def __init__(
        self, vocabulary: Sequence[str], embedding: int = 48, hidden: int = 96, dropout: float = 0.1
    ) -> None:
        super().__init__()
        check_range("embedding", embedding, 1)
        check_range("hidden", hidden, 2)
        check_range("dropout", dropout, 0, 0.9)
        if hidden % 2:
            raise InputError(f"hidden must be even, not {hidden}")
        self._word_ids = {word: i for i, word in enumerate(vocabulary, start=RESERVED_WORDS)}
        self._encoded: WeakKeyDictionary[Question, EncodedQuestion] = WeakKeyDictionary()
        self.encoder = Encoder(RESERVED_WORDS + len(vocabulary), embedding, hidden, dropout)
        self.decoder = Decoder(hidden, dropout)

    def collate(
        self, contexts: Sequence[Question], trajectories: Sequence[Sequence[Trajectory]]
    ) -> _Inputs:
        questions = self._batch(contexts)
        return _Inputs(questions, build_tree(contexts, trajectories, questions.width, self.device))

    def forward(self, inputs: _Inputs) -> PolicyOutput:
        reading, tree = self.encoder(inputs.questions), inputs.tree
        states = [reading.start]
        for edges in tree.levels:
            states.append(self.decoder.advance(reading, states[-1], edges))
        log_prob = self.decoder(reading, torch.cat(states), tree.choices)
        entropy = -(log_prob.exp() * log_prob.masked_fill(tree.choices.illegal, 0)).sum(-1)
        chosen = log_prob.flatten().index_select(0, tree.node * log_prob.shape[1] + tree.choice)
        zeros = chosen.new_zeros(tree.count)
        return PolicyOutput(
            zeros.index_add(0, tree.program, chosen),
            zeros.index_add(0, tree.program, entropy.index_select(0, tree.node)),
        )

    def sample(
        self, contexts: Sequence[Question], count: int, seeds: Sequence[int]
    ) -> list[list[Trajectory]]:
        longest = max(question.space.max_expressions for question in contexts)
        noise = uniform_noise(seeds, longest * count).view(-1, longest, count)
        samples: list[list[Trajectory]] = [[()] * count for _ in contexts]
        # Draws that agree so far share a node, so a confident policy samples almost for free.
        draws_at = [list(range(count)) for _ in contexts]

        def extend(nodes: Sequence[Node], log_prob: Tensor) -> list[Node]:
            nonlocal draws_at
            picks = choose(log_prob, noise[[n.question for n in nodes], len(nodes[0].program)])
            level, draws_below = [], []
            for at, (node, draws, row) in enumerate(
                zip(nodes, draws_at, picks.tolist(), strict=True)
            ):
                by_choice: dict[int, list[int]] = {}
                for draw in draws:
                    by_choice.setdefault(row[draw], []).append(draw)
                for choice, sharing in by_choice.items():
                    longer = child(contexts[node.question], node, at, choice)
                    if longer.state is None:
                        for draw in sharing:
                            samples[node.question][draw] = longer.program
                    else:
                        level.append(longer)
                        draws_below.append(sharing)
            draws_at = draws_below
            return level

        self._decode(contexts, extend)
        return samples

    def beam_search(self, contexts: Sequence[Question], width: int) -> list[list[Hypothesis]]:
        finished: list[list[Hypothesis]] = [[] for _ in contexts]
        totals = [0.0] * len(contexts)

        def extend(nodes: Sequence[Node], log_prob: Tensor) -> list[Node]:
            nonlocal totals
            best, choices = log_prob.topk(min(width, log_prob.shape[1]))
            options: dict[int, list[tuple[float, int, int]]] = {}
            for at, (values, picks) in enumerate(zip(best.tolist(), choices.tolist(), strict=True)):
                options.setdefault(nodes[at].question, []).extend(
                    [
                        (-totals[at] - v, at, c)
                        for v, c in zip(values, picks, strict=True)
                        if v > -math.inf
                    ]
                )
            level, totals = [], []
            for question, ranked in options.items():
                for cost, at, choice in sorted(ranked)[:width]:
                    longer = child(contexts[question], nodes[at], at, choice)
                    if longer.state is None:
                        finished[question].append(Hypothesis(longer.program, -cost))
                    else:
                        level.append(longer)
                        totals.append(-cost)
            return level

        self._decode(contexts, extend)
        return [sorted(found, key=lambda h: -h.log_prob)[:width] for found in finished]

    def _decode(
        self, questions: Sequence[Question], extend: Callable[[Sequence[Node], Tensor], list[Node]]
    ) -> None:
        """Grow a tree level by level; ``extend`` picks the next from this one's probabilities."""
        batch, device = self._batch(questions), self.device
        reading = self.encoder(batch)
        nodes, states = roots(questions), reading.start
        while True:
            choices = Choices.at(questions, nodes, batch.width, device)
            nodes = extend(nodes, self.decoder(reading, states, choices))
            if not nodes:
                return
            states = self.decoder.advance(reading, states, Edges.into(nodes, batch.width, device))

    def _batch(self, questions: Sequence[Question]) -> QuestionBatch:
        for question in questions:
            if question not in self._encoded:
                self._encoded[question] = encode_question(question, self._word_ids)
        return collate_questions([self._encoded[q] for q in questions], next(self.parameters()))
