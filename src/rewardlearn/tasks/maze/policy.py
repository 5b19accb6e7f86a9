"""A sequence-to-sequence policy that reads an instruction and never sees the maze."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rewardlearn.core.policy.layers import Bidirectional, run_rnn
from rewardlearn.core.policy.positionwise import PositionwisePolicy
from rewardlearn.errors import check_range
from rewardlearn.tasks.maze.instruction import MAX_MOVES, WORDS, Instruction
from rewardlearn.tasks.maze.world import ARROWS

EMBEDDING = 16


class MazePolicy(PositionwisePolicy[Instruction]):
    """A bidirectional GRU encoder, and a GRU decoder with dot-product attention.

    The decoder sees the instruction only through attention. Started from the encoder's last
    state, it learns the training mazes by heart instead.

    Args:
        hidden: The width of each direction of the encoder; the decoder has twice that.
    """

    def __init__(self, hidden: int = 16) -> None:
        super().__init__()
        check_range("hidden", hidden, 1)
        self.words = nn.Embedding(len(WORDS), EMBEDDING)
        self.positions = nn.Embedding(MAX_MOVES, EMBEDDING)
        self.encoder = Bidirectional(nn.GRU, EMBEDDING, hidden)
        self.decoder = nn.GRU(EMBEDDING, 2 * hidden, batch_first=True)
        self.output = nn.Linear(4 * hidden, len(ARROWS))

    def logits(self, contexts: Sequence[Instruction]) -> Tensor:
        lengths = np.array([len(context.words) for context in contexts])
        present = np.arange(lengths.max()) < lengths[:, None]
        words = np.zeros(present.shape, np.int64)
        words[present] = [word for context in contexts for word in context.words]
        padding = torch.from_numpy(~present).to(self.device)

        memory = self.encoder(self.words(torch.from_numpy(words).to(self.device)), padding)
        states = run_rnn(self.decoder, self.positions.weight[None, : contexts[0].max_moves])
        states = states.expand(len(contexts), -1, -1)
        attention = (states @ memory.mT).masked_fill(padding[:, None], -math.inf).softmax(-1)
        logits: Tensor = self.output(torch.cat([states, attention @ memory], dim=-1))
        return logits
