"""The network: read a question and its table once, then score expressions step by step."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rewardlearn.core.layers import Bidirectional
from rewardlearn.tasks.tables.policy import encoding
from rewardlearn.tasks.tables.policy.encoding import QuestionBatch
from rewardlearn.tasks.tables.policy.tree import Choices, Edges


@dataclass(frozen=True)
class Reading:
    """The encoder's output for ``B`` questions, in vectors of ``H`` numbers.

    Attributes:
        tokens: ``[B, T, H]``.
        padding: ``[B, T]`` true past a question's end.
        candidates: ``[B, width, H]``.
        start: ``[B, H]`` the decoder's first state.
    """

    tokens: Tensor
    padding: Tensor
    candidates: Tensor
    start: Tensor


def _attend(logits: Tensor, tokens: Tensor, padding: Tensor) -> Tensor:
    return logits.masked_fill(padding[:, None], -math.inf).softmax(-1) @ tokens


def _scatter(rows: Tensor, slots: Tensor, batch: int, depth: int) -> Tensor:
    """Lay flat ``rows`` into a ``[batch, depth, H]`` grid of zeros."""
    grid = rows.new_zeros(batch * depth, rows.shape[1])
    return grid.index_copy(0, slots, rows).view(batch, depth, -1)


class Encoder(nn.Module):
    """Makes a vector for each token, from those each column, and from both each candidate."""

    def __init__(self, words: int, embedding: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.words = nn.Embedding(words, embedding, padding_idx=encoding.PADDING)
        with torch.no_grad():
            self.words.weight *= 0.3
        self.tokens = Bidirectional(nn.LSTM, embedding + encoding.TOKEN_FACTS, hidden // 2)
        self.header = nn.Linear(embedding + encoding.COLUMN_FACTS, hidden)
        self.relation_bias = nn.Parameter(torch.tensor([2.0, 0.0]))
        self.column = nn.Linear(3 * hidden, hidden)
        self.mention = nn.Linear(2 * hidden, hidden)
        self.codes = nn.Linear(encoding.CODES, hidden)
        self.candidate = nn.Linear(hidden, hidden)
        self.start = nn.Linear(hidden, hidden)
        self.dropout = nn.Dropout(dropout)

    def forward(self, batch: QuestionBatch) -> Reading:
        padding = batch.words == encoding.PADDING
        words = self.dropout(self.words(batch.words))
        tokens = self.tokens(torch.cat([words, batch.token_facts], dim=-1), padding)
        columns = self._columns(batch, tokens, padding)

        ends = tokens.flatten(0, 1).index_select(0, batch.mention)
        mentions = self.mention(ends.view(-1, self.mention.in_features))
        candidates = columns.flatten(0, 1).index_select(0, batch.column)
        agreement = mentions * candidates.index_select(0, batch.with_mention)
        candidates = candidates.index_add(0, batch.with_mention, mentions + agreement)
        candidates = self.candidate((candidates + self.codes(batch.codes)).tanh())

        summary = tokens.masked_fill(padding[..., None], 0).sum(1) / (~padding).sum(1, keepdim=True)
        grid = _scatter(candidates, batch.slot, len(tokens), batch.width)
        return Reading(tokens, padding, grid, self.start(summary).tanh())

    def _columns(self, batch: QuestionBatch, tokens: Tensor, padding: Tensor) -> Tensor:
        lengths = (batch.headers != encoding.PADDING).sum(-1, keepdim=True).clamp(min=1)
        names = self.dropout(self.words(batch.headers).sum(2) / lengths)
        headers = self.header(torch.cat([names, batch.column_facts], dim=-1)).tanh()
        attended = _attend(
            headers @ tokens.mT + batch.relations @ self.relation_bias, tokens, padding
        )
        named = batch.relations[..., 0]
        matched = (named / named.sum(-1, keepdim=True).clamp(min=1)) @ tokens
        columns: Tensor = self.column(torch.cat([headers, attended, matched], dim=-1))
        return columns


class Decoder(nn.Module):
    """A GRU over the chosen expressions, which attends to the question and scores candidates."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.cell = nn.GRUCell(hidden, hidden)
        self.query = nn.Linear(2 * hidden, hidden)
        self.dropout = nn.Dropout(dropout)

    def advance(self, reading: Reading, states: Tensor, edges: Edges) -> Tensor:
        """Make the states of a level of nodes from the ``states`` of the level above."""
        chosen = reading.candidates.flatten(0, 1).index_select(0, edges.slot)
        following: Tensor = self.cell(chosen, states.index_select(0, edges.parent))
        return following

    def forward(self, reading: Reading, states: Tensor, choices: Choices) -> Tensor:
        """Return the ``[M, width]`` log-probabilities at ``M`` nodes; ``-inf`` where illegal."""
        batch, slots = len(reading.tokens), choices.slot
        logits = _scatter(states, slots, batch, choices.depth) @ reading.tokens.mT
        attended = _attend(logits, reading.tokens, reading.padding).flatten(0, 1)
        joined = torch.cat([states, attended.index_select(0, slots)], dim=-1)
        queries = _scatter(self.query(self.dropout(joined)).tanh(), slots, batch, choices.depth)
        logits = (queries @ reading.candidates.mT).flatten(0, 1).index_select(0, slots)
        return logits.masked_fill(choices.illegal, -math.inf).log_softmax(-1)
