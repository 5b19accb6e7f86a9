"""A gated transformer that reads a command and writes actions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from rewardlearn import (
    Hypothesis,
    InputError,
    Policy,
    PolicyOutput,
    Trajectory,
    check_range,
    draw_actions,
    uniform_noise,
)
from rewardlearn_scan.layers import Attention, GatedLayer
from rewardlearn_scan.tokens import CODES, END, Prefix, blocks_of, prefix_tree
from rewardlearn_scan.world import MAX_ACTIONS, MAX_WORDS, Command

BLOCK = 64
"""Tokens attend within blocks of whole contexts. Smaller ones would cost more calls than work."""


@dataclass(frozen=True)
class _Inputs:
    """``M`` tokens: each context's words, then its prefixes.

    Attributes:
        codes: ``[M, fields]`` the rows that each token is embedded from.
        masks: For each block of tokens, which may see which.
        choices: ``[K, 3]`` every choice: its trajectory, its token and its action.
        count: The number of trajectories.
    """

    codes: Tensor
    masks: Sequence[Tensor]
    choices: Tensor
    count: int

    def attend(self, *projections: Tensor) -> Tensor:
        sizes = [len(mask) for mask in self.masks]
        blocks = (each.transpose(0, 1)[None].split(sizes, 2) for each in projections)
        mixed = [
            scaled_dot_product_attention(*block) for block in zip(*blocks, self.masks, strict=True)
        ]
        return torch.cat(mixed, 2)[0].transpose(0, 1)


class _Memory:
    """One layer's keys and values of the tokens so far, for each row that is being decoded."""

    def __init__(self, present: Tensor) -> None:
        self._visible, self._past = present[:, None, None], list[Tensor]()

    def read(self, *projections: Tensor) -> Tensor:
        """Attend among each command's words, and remember them."""
        shape = (len(self._visible), -1)
        queries, *self._past = (each.unflatten(0, shape).transpose(1, 2) for each in projections)
        return self._attend(queries).transpose(1, 2).flatten(0, 1)

    def extend(self, queries: Tensor, *new: Tensor) -> Tensor:
        """Attend from one more token of each row, and remember it."""
        self._past = [
            torch.cat([a, b[:, :, None]], 2) for a, b in zip(self._past, new, strict=True)
        ]
        self._visible = nn.functional.pad(self._visible, (0, 1), value=True)
        return self._attend(queries[:, :, None])[:, :, 0]

    def keep(self, rows: Tensor) -> None:
        """Keep only the memory of these rows. A row may be listed more than once."""
        self._visible, *self._past = (t.index_select(0, rows) for t in (self._visible, *self._past))

    def _attend(self, queries: Tensor) -> Tensor:
        keys, values = self._past
        return scaled_dot_product_attention(queries, keys, values, self._visible)


@dataclass(frozen=True)
class _Row:
    """A sequence being decoded, for the command at position ``owner``."""

    owner: int
    prefix: Prefix
    log_prob: float


_Step = tuple[int, int]
"""A row that goes on, and its next action."""


class GatedTransformerPolicy(Policy[Command]):
    """One stack of GTrXL layers that reads a command's words and then writes its actions.

    Words see one another. An action sees the words and the actions before it.

    Args:
        vocabulary: The words of the commands; any other is read as unknown.
        width: The size of a token.
        layers: The number of layers.
        heads: The attention heads of each, which must divide ``width``.
        gate_bias: How far the gates start from letting a layer's output in.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        width: int = 48,
        layers: int = 2,
        heads: int = 2,
        gate_bias: float = 1.0,
    ) -> None:
        super().__init__()
        for name, count in {"width": width, "layers": layers, "heads": heads}.items():
            check_range(name, count, 1)
        if width % heads:
            raise InputError(f"{heads} heads do not divide a width of {width}")
        # The rows: those of prefixes, of places from a command's start and end, a blank, the words.
        self._blank = CODES + 2 * MAX_WORDS
        self._rows = {word: i for i, word in enumerate(vocabulary, self._blank + 1)}
        self.embedding = nn.Embedding(self._blank + 1 + len(vocabulary), width, self._blank)
        with torch.no_grad():
            self.embedding.weight *= 0.1
        self.layers = nn.ModuleList(GatedLayer(width, heads, gate_bias) for _ in range(layers))
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, END + 1))

    def collate(
        self, contexts: Sequence[Command], trajectories: Sequence[Sequence[Trajectory]]
    ) -> _Inputs:
        codes, seen_by, choices, sizes, start, count = [], [], [], [], 0, 0
        for command, group in zip(contexts, trajectories, strict=True):
            tree, words = prefix_tree(tuple(group)), len(command.words)
            root, end = start + words, start + words + len(tree.ends)
            codes += [self._word_codes(command, words), tree.codes]
            seen_by += [np.tile([start, end], (words, 1)), np.c_[root:end, root + tree.ends]]
            choices.append(tree.choices.reshape(-1, 3) + np.array([count, root, 0]))
            sizes.append(end - start)
            start, count = end, count + len(group)
        blocks = blocks_of(sizes, BLOCK)
        tokens = torch.arange(start, device=self.device)[:, None].split(blocks)
        spans = self._tensor(seen_by).split(blocks)
        masks = [(s[:, 0] <= t) & (t < s[:, 1]) for t, s in zip(tokens, spans, strict=True)]
        return _Inputs(self._tensor(codes), masks, self._tensor(choices), count)

    def forward(self, inputs: _Inputs) -> PolicyOutput:
        log_prob = self._log_prob(inputs.codes, [inputs.attend] * len(self.layers))
        entropy = -(log_prob.exp() * log_prob).sum(1)
        owner, token, action = inputs.choices.unbind(1)
        chosen = log_prob.flatten().index_select(0, token * (END + 1) + action)
        zeros = log_prob.new_zeros(inputs.count)
        return PolicyOutput(
            zeros.index_add(0, owner, chosen),
            zeros.index_add(0, owner, entropy.index_select(0, token)),
        )

    def sample(
        self, contexts: Sequence[Command], count: int, seeds: Sequence[int]
    ) -> list[list[Trajectory]]:
        noise = uniform_noise(seeds, count * MAX_ACTIONS).view(-1, MAX_ACTIONS)

        def draw(rows: Sequence[_Row], log_prob: Tensor) -> list[_Step]:
            own = noise[[row.owner for row in rows], len(rows[0].prefix.actions), None]
            return list(enumerate(draw_actions(log_prob, own)[:, 0].tolist()))

        ended = self._decode([each for each in contexts for _ in range(count)], draw)
        drawn = [only.trajectory for (only,) in ended]
        return [drawn[start : start + count] for start in range(0, len(drawn), count)]

    def beam_search(self, contexts: Sequence[Command], width: int) -> list[list[Hypothesis]]:
        room = [width] * len(contexts)

        def best(rows: Sequence[_Row], log_prob: Tensor) -> list[_Step]:
            steps: list[_Step] = []
            table = log_prob.tolist()
            for owner, own in groupby(range(len(rows)), lambda i: rows[i].owner):
                options = [
                    (-rows[i].log_prob - p, i, a) for i in own for a, p in enumerate(table[i])
                ]
                kept = [(i, action) for _, i, action in sorted(options)[: room[owner]]]
                room[owner] -= sum(action == END for _, action in kept)
                steps += kept
            return steps

        return [sorted(beam, key=lambda h: -h.log_prob) for beam in self._decode(contexts, best)]

    def _decode(
        self, commands: Sequence[Command], select: Callable[[Sequence[_Row], Tensor], list[_Step]]
    ) -> list[list[Hypothesis]]:
        """Extend sequences by the steps that ``select`` takes, and give those that ended."""
        lengths = torch.tensor([len(each.words) for each in commands])
        longest = int(lengths.max())
        present = (torch.arange(longest) < lengths[:, None]).to(self.device)
        memories = [_Memory(present) for _ in self.layers]
        words = self._tensor([self._word_codes(each, longest) for each in commands])
        self._log_prob(words, [memory.read for memory in memories])

        rows = [_Row(owner, Prefix(), 0.0) for owner in range(len(commands))]
        ended: list[list[Hypothesis]] = [[] for _ in commands]
        while rows:
            codes = self._tensor([np.array([row.prefix.codes() for row in rows])])
            log_prob = self._log_prob(codes, [memory.extend for memory in memories])
            table, going_on, parents = log_prob.tolist(), [], []
            for i, action in select(rows, log_prob):
                prefix = rows[i].prefix if action == END else rows[i].prefix.then(action)
                row = _Row(rows[i].owner, prefix, rows[i].log_prob + table[i][action])
                if action == END or len(prefix.actions) == MAX_ACTIONS:
                    ended[row.owner].append(Hypothesis(prefix.actions, row.log_prob))
                else:
                    going_on.append(row)
                    parents.append(i)
            rows = going_on
            for memory in memories:
                memory.keep(torch.tensor(parents, dtype=torch.long, device=self.device))
        return ended

    def _log_prob(self, codes: Tensor, attentions: Sequence[Attention]) -> Tensor:
        stream = self.embedding(codes).sum(1)
        for layer, attention in zip(self.layers, attentions, strict=True):
            stream = layer(stream, attention)
        logits: Tensor = self.output(stream)
        return logits.log_softmax(-1, dtype=self.dtype)

    def _word_codes(self, command: Command, length: int) -> np.ndarray:
        codes, count = np.full((length, len(Prefix().codes())), self._blank), len(command.words)
        codes[:count, 0] = [self._rows.get(word, self._blank) for word in command.words]
        codes[:count, 1] = CODES + np.arange(count)
        codes[:count, 2] = CODES + MAX_WORDS + np.arange(count)[::-1]
        return codes

    def _tensor(self, arrays: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.concatenate(arrays)).to(self.device, torch.long)
