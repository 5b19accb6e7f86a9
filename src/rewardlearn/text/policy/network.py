"""The layers of the text policy: an encoder, and one step of a decoder that attends and copies."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from rewardlearn.core.policy.layers import Bidirectional
from rewardlearn.text.policy.reading import PADDING, POINTERS, RESERVED, UNKNOWN, Readings

IMPOSSIBLE = -1e9
"""The logit of what is ruled out. Unlike minus infinity, it keeps every derivative finite."""

WORD_DROPOUT = 0.05
COPIED_WORD_DROPOUT = 0.3
"""Words that can be copied are often hidden in training, so that unseen ones are copied too."""

READING_HABIT = (-2.0, 4.0, 0.0, -1.0, -1.0, 0.0)
"""The first weights of `_location_scores`: look at the nearest words after the last focus."""

LANDMARKS = len(READING_HABIT)
DISTANCE_UNIT = 4


@dataclass(frozen=True)
class Memory:
    """What the decoder needs of ``C`` contexts, with ``J`` words, ``P`` parts and ``A`` choices.

    Attributes:
        words: ``[C, J, D]`` the encoded words.
        padding: ``[C, 1, J]`` zero at a word, and `IMPOSSIBLE` past the end.
        choices: ``[C, A, D]`` the embedding of each choice.
        inputs: ``[C, A, D]`` what the decoder is told after it has made a choice.
        copied: ``[C, A, J]`` the words that a choice copies.
        mentions: ``[C, H * J, P]`` as in `Readings`.
        parts: ``[C, A * K]`` the parts of each choice.
    """

    words: Tensor
    padding: Tensor
    choices: Tensor
    inputs: Tensor
    copied: Tensor
    mentions: Tensor
    parts: Tensor


@dataclass(frozen=True)
class State:
    """The decoder after ``W`` prefixes of each of ``C`` contexts.

    Attributes:
        hidden: ``[C, W, D]`` the recurrent state.
        focus: ``[C, W, J]`` the latest attention to each word.
        attended: ``[C, W, J]`` the sum of all attention so far.
        copied: ``[C, W, J]`` how often each word has been copied.
        inputs: ``[C, W, D]`` what the next step is told.
    """

    hidden: Tensor
    focus: Tensor
    attended: Tensor
    copied: Tensor
    inputs: Tensor


class Network(nn.Module):
    """A bidirectional LSTM over the words, and a GRU that chooses actions.

    The decoder sees the text only through attention, which knows where it last looked and what it
    has covered. That lets it learn to follow a text from a few hundred examples.
    """

    def __init__(self, vocabulary_size: int, hidden: int, dropout: float) -> None:
        super().__init__()
        width, self.dropout = 2 * hidden, dropout
        self.embedding = nn.Embedding(RESERVED + vocabulary_size, width, padding_idx=PADDING)
        self.embedding.weight.data *= 0.3
        self.marks = nn.Linear(2, width, bias=False)
        self.encoder = Bidirectional(nn.LSTM, width, hidden)
        self.copied_input = nn.Linear(width, width, bias=False)
        self.decoder = nn.GRUCell(width, width)
        self.query = nn.Linear(width, width + LANDMARKS)
        self.query.bias.data[width:] = torch.tensor(READING_HABIT)
        self.output = nn.Linear(2 * width, width)
        self.pointers = nn.Linear(width, POINTERS * (width + 1))

    def encode(self, readings: Readings) -> Memory:
        """Read the contexts, once for all of their trajectories."""
        dtype, words = self.embedding.weight.dtype, readings.words
        padding, mentions = words == PADDING, readings.mentions.to(dtype)
        is_copied = readings.mentions.any(3).any(1)
        if self.training:
            rate = torch.where(is_copied, COPIED_WORD_DROPOUT, WORD_DROPOUT)
            words = words.masked_fill((torch.rand_like(rate) < rate) & (words >= RESERVED), UNKNOWN)
        marks = torch.stack([is_copied, readings.is_number], dim=2).to(dtype)
        embedded = self._dropped(self.embedding(words) + self.marks(marks))
        encoded = self.encoder(embedded, padding) + embedded

        parts, shape = readings.choices.flatten(1), readings.choices.shape[1:]
        choices = _rows(self.embedding(readings.parts), parts).unflatten(1, shape).sum(2)
        copied = _rows(mentions.sum(1).mT, parts).unflatten(1, shape).sum(2)
        copied_words = copied @ encoded / copied.sum(2, keepdim=True).clamp(min=1)
        inputs = choices + self.copied_input(copied_words)
        mask = padding[:, None].to(dtype) * IMPOSSIBLE
        return Memory(encoded, mask, choices, inputs, copied, mentions.flatten(1, 2), parts)

    def start(self, memory: Memory) -> State:
        """Return the state of each context's empty prefix."""
        blank, nowhere = torch.zeros_like(memory.words[:, :1]), torch.zeros_like(memory.padding)
        return State(blank, nowhere, nowhere, nowhere, blank)

    def step(self, memory: Memory, state: State) -> tuple[Tensor, State]:
        """Return the ``[C, W, A]`` logits of the next choice, and the state to `advance` from."""
        flat = self.decoder(state.inputs.flatten(0, 1), state.hidden.flatten(0, 1))
        hidden = flat.view_as(state.hidden).to(state.hidden.dtype)
        query, gates = self.query(hidden).split([hidden.shape[2], LANDMARKS], dim=2)
        scores = query @ memory.words.mT + _location_scores(state, gates) + memory.padding
        focus = scores.softmax(2)
        read = focus @ memory.words
        output = self._dropped(self.output(torch.cat([hidden, read], dim=2)).tanh())
        logits = output @ memory.choices.mT
        if memory.mentions.shape[1]:
            logits = logits + self._copy_logits(memory, output, scores)
        return logits, State(hidden, focus, state.attended + focus, state.copied, read)

    def advance(self, memory: Memory, state: State, parents: Tensor, choices: Tensor) -> State:
        """Extend the ``[C, W]`` prefixes ``parents`` of a `step`'s state by ``choices``."""
        return State(
            _rows(state.hidden, parents),
            _rows(state.focus, parents),
            _rows(state.attended, parents),
            _rows(state.copied, parents) + _rows(memory.copied, choices),
            _rows(state.inputs, parents) + _rows(memory.inputs, choices),
        )

    def _copy_logits(self, memory: Memory, output: Tensor, attention_scores: Tensor) -> Tensor:
        """Give each part a bonus for the weight that its pointer puts on the part's mentions."""
        count, prefixes, words = attention_scores.shape
        pointers = self.pointers(output).view(count, prefixes, POINTERS, -1)
        pointers = pointers[:, :, : memory.mentions.shape[1] // words]
        queries, gains = pointers[..., 1:], pointers[..., :1]
        scores = (queries.flatten(1, 2) @ memory.words.mT).view(count, prefixes, -1, words)
        weights = (scores + attention_scores[:, :, None]).softmax(3) * (gains + 3).clamp(
            max=20
        ).exp()
        bonus: Tensor = (weights.flatten(2) @ memory.mentions).log1p()
        by_choice = bonus.gather(2, memory.parts[:, None].expand(-1, prefixes, -1))
        return by_choice.view(count, prefixes, memory.choices.shape[1], -1).sum(3)

    def _dropped(self, values: Tensor) -> Tensor:
        return dropout(values, self.dropout, self.training)


def _location_scores(state: State, gates: Tensor) -> Tensor:
    """Score each word by where it lies from the last focus, and by whether it has been used."""
    passed = state.focus.cumsum(2)
    position = torch.arange(passed.shape[2], device=passed.device) / DISTANCE_UNIT
    ahead = passed.cumsum(2) / DISTANCE_UNIT
    landmarks = (state.focus, passed, ahead, position, state.attended, state.copied)
    scores = torch.zeros_like(passed)
    for landmark, gate in zip(landmarks, gates.split(1, dim=2), strict=True):
        scores = scores + landmark * gate
    return scores


def _rows(values: Tensor, index: Tensor) -> Tensor:
    """``[C, M, D], [C, W] -> [C, W, D]``: pick rows within each context."""
    count, rows, _ = values.shape
    flat = (index + rows * torch.arange(count, device=index.device)[:, None]).flatten()
    return values.flatten(0, 1).index_select(0, flat).view(count, index.shape[1], values.shape[2])
