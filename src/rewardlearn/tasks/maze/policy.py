"""A sequence-to-sequence policy that reads an instruction and never sees the maze."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rewardlearn.core.positionwise import PositionwisePolicy
from rewardlearn.errors import check_range
from rewardlearn.tasks.maze.instruction import WORDS, Instruction
from rewardlearn.tasks.maze.world import ARROWS


class MazePolicy(PositionwisePolicy[Instruction]):
    """A GRU encoder and a GRU decoder with dot-product attention.

    Args:
        hidden: The width of both.
    """

    def __init__(self, hidden: int = 64) -> None:
        super().__init__()
        check_range("hidden", hidden, 1)
        self.embedding = nn.Embedding(len(WORDS), 16)
        self.encoder = nn.GRU(16, hidden, batch_first=True)
        self.decoder = nn.GRU(1, hidden, batch_first=True)
        self.output = nn.Linear(2 * hidden, len(ARROWS))

    def logits(self, contexts: Sequence[Instruction]) -> Tensor:
        lengths = np.array([len(context.words) for context in contexts])
        present = np.arange(lengths.max()) < lengths[:, None]
        words = np.zeros(present.shape, np.int64)
        words[present] = [word for context in contexts for word in context.words]

        memory, _ = self.encoder(self.embedding(torch.from_numpy(words).to(self.device)))
        last = torch.from_numpy(lengths - 1).to(self.device)
        summary = memory.take_along_dim(last[:, None, None], dim=1).transpose(0, 1).contiguous()
        clock = memory.new_zeros(len(contexts), contexts[0].max_moves, 1)
        states, _ = self.decoder(clock, summary)

        padding = torch.from_numpy(~present).to(self.device)[:, None, :]
        attention = (states @ memory.transpose(1, 2)).masked_fill(padding, -math.inf).softmax(-1)
        logits: Tensor = self.output(torch.cat([states, attention @ memory], dim=-1))
        return logits
