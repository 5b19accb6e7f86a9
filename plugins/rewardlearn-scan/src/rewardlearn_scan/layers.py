"""The layer of the gated Transformer-XL, GTrXL (Parisotto et al., 2019)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Mixes ``[M, heads, size]`` queries, keys and values. It knows which token may see which."""


class GRUGate(nn.Module):
    """Joins a stream ``x`` and a sublayer's output ``y`` as a GRU cell would, in place of a sum.

    The update gate starts lowered by ``bias``, so that a new layer is close to the identity.
    """

    def __init__(self, width: int, bias: float) -> None:
        super().__init__()
        self.bias = bias
        self.of_y = nn.Linear(width, 3 * width)
        self.of_x = nn.Linear(width, 2 * width, bias=False)
        self.of_reset = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Map two ``[M, width]`` tensors to one."""
        reset_y, update_y, new_y = self.of_y(y).chunk(3, -1)
        reset_x, update_x = self.of_x(x).chunk(2, -1)
        reset, update = (reset_x + reset_y).sigmoid(), (update_x + update_y - self.bias).sigmoid()
        new = (new_y + self.of_reset(reset * x)).tanh()
        return torch.lerp(x, new.to(x.dtype), update.to(x.dtype))


class GatedLayer(nn.Module):
    """Attention, then a feed-forward net. Each has a norm before it, and a ReLU and gate after."""

    def __init__(self, width: int, heads: int, gate_bias: float) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.after_attention, self.after_feed = GRUGate(width, gate_bias), GRUGate(width, gate_bias)

    def forward(self, stream: Tensor, attention: Attention) -> Tensor:
        """Update a ``[M, width]`` stream of tokens."""
        queries, keys, values = self.project(stream).unflatten(1, (3, self.heads, -1)).unbind(1)
        attended = self.mix(attention(queries, keys, values).flatten(1))
        stream = self.after_attention(stream, attended.relu())
        updated: Tensor = self.after_feed(stream, self.feed(stream).relu())
        return updated
