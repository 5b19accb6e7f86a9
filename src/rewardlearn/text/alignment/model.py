"""A word-alignment hidden Markov model of a context, given a trajectory (Vogel et al., 1996)."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize, one_hot, pad, softplus

from rewardlearn.text.alignment.padding.margins import Margins
from rewardlearn.text.alignment.pairs import Lexicon, Pairs
from rewardlearn.text.alignment.repeats import ONCE, count_of
from rewardlearn.text.alignment.swaps import MARKS

REACH = 5
"""Jumps of this many tokens or more share a parameter, as do such distances from an end."""

FLOOR = 1e-4
"""Is added to each chance, so that nothing is impossible."""

ORDERLINESS = 7.0
"""The logit with which an unfitted model expects the tokens in order, and none of them skipped."""

COUNT_COST = 0.5
"""A count costs this much for each nat of its size, so that of two that fit the smaller wins."""

RESCALE_EVERY = 3
"""The forward algorithm's numbers stay within float32's range for this many words."""


@dataclass(frozen=True)
class Design:
    """What all the models of one fit have in common.

    Attributes:
        token_cost: The cost of every token, or None to learn each token's.
        margins: What each model's margins start from, or None if it has none.
    """

    token_cost: float | None = None
    margins: Margins | None = None


@dataclass(frozen=True)
class Scores:
    """The two parts of the scores of ``N`` trajectories.

    Attributes:
        log_lift: ``[N]`` ``log p(context | trajectory)``, less a constant for each context.
        cost: ``[N]`` the summed costs of the tokens, which stand for a prior over trajectories.
    """

    log_lift: Tensor
    cost: Tensor

    @property
    def total(self) -> Tensor:
        """``[N]`` the scores."""
        return self.log_lift - self.cost


class AlignmentModel(nn.Module):
    """Scores how well each trajectory explains the words of its context.

    The context is written word by word, while a pointer moves over the trajectory's tokens. A word
    is either filler, or the pointer jumps and the token under it writes the word: from a learned
    table, or by copying itself. The chances of filler and of a copy depend on the neighbouring
    words, so that "call Ann" can differ from "skip Ann". The number of words is Poisson, and each
    token adds to its mean. Filler at the ends of the text may have tables of its own (`Margins`).

    To be exact, the pointer moves over the blocks of a reading (see `Grammar`), and a block
    writes by the product of its tokens' tables. A trajectory's chance is the sum over its readings.

    Every probability of a word is divided by the word's usual frequency. That is its *lift*.

    Args:
        lexicon: The words and tokens that have parameters of their own.
        design: The tokens' cost, and the margins.
        backwards: Whether the pointer starts out moving from the last token to the first.
    """

    frequencies: Tensor
    is_layout: Tensor
    counts: Tensor

    def __init__(self, lexicon: Lexicon, design: Design, *, backwards: bool = False) -> None:
        super().__init__()
        self.lexicon, self.design = lexicon, design
        self.register_buffer("frequencies", torch.from_numpy(lexicon.frequencies), persistent=False)
        # These marks stand for no action, but for a way of telling, whose cost is always learned.
        is_layout = [False, *(each in (ONCE, *MARKS.values()) for each in lexicon.tokens)]
        self.register_buffer("is_layout", torch.tensor(is_layout), persistent=False)
        counts = torch.tensor([0, *map(count_of, lexicon.tokens)])
        self.register_buffer("counts", counts, persistent=False)
        tokens, words = len(lexicon.tokens) + 1, len(lexicon.words) + 1
        self.table = nn.Parameter(torch.zeros(tokens, words))
        self.filler_table = nn.Parameter(torch.zeros(1, words))
        # What the word before and the word after add to the logits of filler and of a copy.
        self.filler_cues = nn.Parameter(torch.zeros(2, words))
        self.copy_cues = nn.Parameter(torch.zeros(2, words))
        self.filler = nn.Parameter(torch.zeros(()))
        self.base_words = nn.Parameter(torch.zeros(()))
        # A token's traits are its logit of copying, its pull on the pointer, the words that it
        # brings, and its cost. They are offsets from shared ones, which serve rare tokens.
        self.shared_traits = nn.Parameter(torch.tensor([-1.0, 0.0, 0.7, 1.2]))
        self.traits = nn.Parameter(torch.zeros(tokens, 4))
        jumps, ends = torch.zeros(2 * REACH + 1), torch.zeros(2, 2, REACH + 1)
        jumps[REACH] = jumps[REACH - 1 if backwards else REACH + 1] = ORDERLINESS
        ends[0, int(backwards), 0] = ends[1, int(not backwards), 0] = ORDERLINESS
        # `ends` is where the pointer starts and stops, by distance from the first and last token.
        self.jumps, self.ends = nn.Parameter(jumps), nn.Parameter(ends)
        self.margins = deepcopy(design.margins)

    @property
    def is_backwards(self) -> bool:
        """Whether the pointer tends to move from the last token to the first."""
        return bool(self.jumps[REACH - 1] > self.jumps[REACH + 1])

    def word_parameters(self) -> list[nn.Parameter]:
        """List the parameters that say what words mean, and not how the pointer moves."""
        return [self.table, self.copy_cues, self.base_words, self.shared_traits]

    def mirrored(self) -> Self:
        """Return the model that reads each trajectory from its other end."""
        twin = deepcopy(self)
        twin.jumps.data, twin.ends.data = twin.jumps.data.flip(0), twin.ends.data.flip(1)
        return twin

    @torch.no_grad()
    def extended(
        self, tokens: Iterable[str], orderliness: float, *, only_meanings: bool = False
    ) -> "AlignmentModel":
        """Return a copy that knows more ``tokens``, and whose pointer starts afresh.

        Args:
            tokens: The tokens to add.
            orderliness: Multiplies the logits that the pointer starts with. It keeps its direction.
            only_meanings: Whether all else starts afresh too, apart from the table of words.
        """
        lexicon = self.lexicon.extended(tokens)
        twin = AlignmentModel(lexicon, self.design, backwards=self.is_backwards)
        for (name, new), old in zip(twin.named_parameters(), self.parameters(), strict=True):
            if name in ("jumps", "ends"):
                new.mul_(orderliness)
            elif name == "table" or not only_meanings:
                new.view(-1)[: old.numel()] = old.flatten()
        return twin

    @torch.no_grad()
    def let_write(self, tokens: Iterable[str], words: Iterable[str]) -> None:
        """Have those of ``tokens`` that have parameters start out likely to write ``words``."""
        rows = [
            self.lexicon.tokens.index(each) + 1 for each in tokens if each in self.lexicon.tokens
        ]
        for column in (self.lexicon.words.index(word) + 1 for word in words):
            self.table[rows, column] = -self.frequencies[column].log()

    def lifts(self) -> Tensor:
        """Return each word's lift under each token, and in the last row as filler."""
        return self._normalised(torch.cat([self.table, self.filler_table]))

    def forward(self, pairs: Pairs, lifts: Tensor) -> Scores:
        """Score each trajectory, summing over all its readings and alignments."""
        scores = self.score_readings(pairs, lifts)
        if pairs.owners.count == len(pairs.readings):
            return scores
        total, chances = _summed(scores.total, pairs)
        cost = pairs.owners.sum(chances * scores.cost)
        return Scores(total + cost, cost)

    def score_readings(self, pairs: Pairs, lifts: Tensor) -> Scores:
        """Score each reading, summing over all alignments."""
        return self._score(pairs, *self._emissions(pairs, lifts))

    @torch.enable_grad()
    def posterior(self, pairs: Pairs, lifts: Tensor) -> tuple[Tensor, Tensor]:
        """Give the chances ``[M]`` of each reading, and ``[J, M, I]`` that a block wrote a word."""
        emissions, fillers = self._emissions(pairs, lifts)
        emissions = emissions.detach().requires_grad_()
        total, chances = _summed(self._score(pairs, emissions, fillers).total, pairs)
        [slope] = torch.autograd.grad(total.sum(), emissions)
        return chances, (slope * emissions).detach()

    def links(self, pairs: Pairs, lifts: Tensor) -> Tensor:
        """Return the ``[J, R]`` chances that a row's token wrote a word, in the only reading.

        A block's chance is shared among its tokens, by how well each would write the word alone.
        """
        rows = pairs.blocks[:, pairs.readings[0]]
        alone = (lifts[pairs.tokens, pairs.words] + pairs.copies + FLOOR) * pairs.present
        shares = normalize(_take(alone, rows), p=1, dim=1) * self.posterior(pairs, lifts)[1]
        return torch.zeros_like(alone).index_add(1, rows.flatten(), shares.flatten(1))

    def uses(self, pairs: Pairs, lifts: Tensor) -> tuple[Tensor, Tensor]:
        """Count, in expectation, what each of one context's ``N`` trajectories uses.

        Returns:
            ``[N, R]`` how often it has each row's token, and ``[N, R, J]`` how often a block with
            that token writes each word.
        """
        chances, links = self.posterior(pairs, lifts)
        blocks, words = pairs.blocks.shape[1], len(links)
        both = torch.cat([chances[None, :, None].expand_as(links[:1]), links]).flatten(1).T
        places = (pairs.owners.index[:, None] * blocks + pairs.readings).flatten()
        by_block = both.new_zeros(pairs.owners.count * blocks, 1 + words).index_add(0, places, both)
        members = one_hot(pairs.blocks, len(pairs.tokens)).sum(0).T * pairs.present[0, :, None]
        counts = members @ by_block.view(-1, blocks, 1 + words)
        return counts[:, :, 0], counts[:, :, 1:]

    def _traits(self, pairs: Pairs) -> Tensor:
        copy, pull, words, cost = _take((self.shared_traits + self.traits).T, pairs.tokens)
        counts = self.counts[pairs.tokens]
        cost = torch.where(counts > 0, self.shared_traits[3], cost)
        if self.design.token_cost is not None:
            cost = torch.full_like(cost, self.design.token_cost)
        # A mark's own cost stays above zero, or the fit would favour what few failures have.
        own = softplus(_take(self.traits[:, 3], pairs.tokens))
        cost = torch.where(
            counts > 0, cost + own + COUNT_COST * (counts / 2).clamp(min=1).log(), cost
        )
        cost = torch.where(self.is_layout[pairs.tokens], own, cost)
        return torch.stack([copy, pull.clamp(-4, 4).exp(), words.clamp(max=6).exp(), cost])

    def _emissions(self, pairs: Pairs, lifts: Tensor) -> tuple[Tensor, Tensor]:
        """Weigh each word of each reading.

        Returns:
            ``[J, M, I]`` its weight as written by a block, and ``[3, J, M, 1]`` as filler: before
            the first word that a block writes, after the last such word, and between those.
        """
        before, after = (
            _take(torch.stack([self.filler_cues, self.copy_cues], 1), pairs.words) * pairs.present
        )
        cues = pad(before, (0, 0, 1, -1)) + pad(after, (0, 0, -1, 1))
        own_copy, pull, _, _ = self._traits(pairs)
        filler, copy = (self.filler + cues[0]).sigmoid(), (own_copy + cues[1]).sigmoid()
        as_filler = _take(lifts[-1], pairs.words)[None]
        if self.margins:
            at_ends = self.margins(pairs, self.filler_table, self.frequencies)
            as_filler = torch.cat([at_ends, as_filler])
        filled = torch.where(pairs.present > 0, filler * as_filler + FLOOR, 1)
        share = (1 - filler) * pairs.present * pull
        copied = _take(share * copy * pairs.copies, pairs.blocks).sum(1)
        recalled = _take(share * (1 - copy), pairs.blocks).sum(1)
        written = copied + recalled * self._block_lifts(pairs, lifts)
        fillers = _take(filled, _first_rows(pairs)[:, None]).expand(3, -1, -1, -1)
        return _take(written, pairs.readings), fillers

    def _block_lifts(self, pairs: Pairs, lifts: Tensor) -> Tensor:
        """Return ``[J, B]`` the words' lifts under the product of each block's tokens' tables."""
        words, tokens = _take(pairs.words, pairs.blocks[0]), pairs.tokens[pairs.blocks]
        if len(tokens) == 1:
            return _take(lifts.flatten(), tokens[0] * lifts.shape[1] + words)
        is_token = pairs.present[0, pairs.blocks]
        table = embedding_bag(tokens.T, self.table, mode="sum", per_sample_weights=is_token.T)
        lifts = self._normalised(table)
        return _take(lifts.flatten(), torch.arange(len(lifts)) * lifts.shape[1] + words)

    def _normalised(self, table: Tensor) -> Tensor:
        boost = (table - table.detach().amax(1, keepdim=True)).exp()
        return boost / (boost @ self.frequencies)[:, None]

    def _score(self, pairs: Pairs, emissions: Tensor, fillers: Tensor) -> Scores:
        position = torch.arange(pairs.readings.shape[1])
        from_last = pairs.lengths[:, None] - 1 - position
        is_token = from_last >= 0
        traits = _take(self._traits(pairs)[1:] * pairs.present[0], pairs.blocks).sum(1)
        pull, words, cost = _take(traits, pairs.readings)

        distance = (position - position[:, None]).clamp(-REACH, REACH)
        jumps = _take(self.jumps.softmax(0) + FLOOR, distance + REACH)
        by_first, by_last = (self.ends.softmax(2) + FLOOR).unbind(1)
        by_first = _take(by_first, position.clamp(max=REACH))[:, None]
        start, stop = by_first * _take(by_last, from_last.clamp(0, REACH))
        start = start / (start * pull).sum(1, keepdim=True)
        stop = stop / (stop * is_token).sum(1, keepdim=True) * pairs.lengths[:, None]
        leaving = 1 / (pull @ jumps.T)

        # The forward algorithm. `waiting` is the chance that every word so far has been filler,
        # and `done` is the chance that the pointer has stopped for good.
        chance, waiting = torch.zeros_like(pull), pull.new_ones(len(pull), 1)
        done, scales = torch.zeros_like(waiting), []
        weights = zip(emissions, *fillers, strict=True)
        for j, (emission, opening, closing, between) in enumerate(weights, start=1):
            arriving = torch.addmm(waiting * start, chance * leaving, jumps)
            chance, waiting = torch.addcmul(chance * between, arriving, emission), waiting * opening
            if self.margins:
                done = done * closing + (arriving * emission * stop).sum(1, keepdim=True)
            if j % RESCALE_EVERY == 0:
                scales.append(chance.sum(1, keepdim=True) + waiting + done)
                chance, waiting, done = chance / scales[-1], waiting / scales[-1], done / scales[-1]
        if not self.margins:  # closing words are like other filler, so it need not stop earlier
            done = (chance * stop).sum(1, keepdim=True)
        scales.append(done + waiting)

        mean, seen = (
            self.base_words.exp() + words.sum(1),
            _take(pairs.present.sum(0), _first_rows(pairs)),
        )
        length = seen * (mean / seen).log() - mean + seen
        return Scores(torch.cat(scales, 1).log().sum(1) + length, cost.sum(1))


def _summed(scores: Tensor, pairs: Pairs) -> tuple[Tensor, Tensor]:
    """Sum each trajectory's readings in log space, and give each reading's detached share."""
    total = pairs.owners.logsumexp(scores, torch.ones_like(scores, dtype=torch.bool))
    return total, (scores - pairs.owners.spread(total)).detach().exp()


def _first_rows(pairs: Pairs) -> Tensor:
    """Return a row of each reading's context."""
    return pairs.blocks[0, pairs.readings[:, 0]]


def _take(values: Tensor, index: Tensor) -> Tensor:
    """Index the last dimension. Unlike ``values[..., index]``, its gradient is reproducible."""
    return values.index_select(-1, index.flatten()).view(*values.shape[:-1], *index.shape)
