"""A layer that policies share."""

import torch
from torch import Tensor, nn


class Bidirectional(nn.Module):
    """A bidirectional RNN that padding cannot affect.

    It reverses each sequence within its own length, because packed sequences would give up the
    fused CPU kernels.
    """

    def __init__(self, rnn: type[nn.GRU | nn.LSTM], inputs: int, hidden: int) -> None:
        super().__init__()
        self.rightwards = rnn(inputs, hidden, batch_first=True)
        self.leftwards = rnn(inputs, hidden, batch_first=True)

    def forward(self, sequences: Tensor, padding: Tensor) -> Tensor:
        """Map ``[B, T, inputs]`` to ``[B, T, 2 * hidden]``; ``padding`` is true past each end."""
        batch, steps = padding.shape
        position = torch.arange(steps, device=padding.device)
        mirrored = torch.where(padding, position, (~padding).sum(1, keepdim=True) - 1 - position)
        rows = (mirrored + steps * torch.arange(batch, device=padding.device)[:, None]).flatten()

        def reverse(tensor: Tensor) -> Tensor:
            return tensor.flatten(0, 1).index_select(0, rows).view(batch, steps, -1)

        leftwards = reverse(self.leftwards(reverse(sequences))[0])
        return torch.cat([self.rightwards(sequences)[0], leftwards], dim=-1)
