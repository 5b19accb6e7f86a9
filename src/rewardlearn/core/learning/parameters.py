"""A module's trainable parameters, and their gradients, as one flat vector."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

MANY_PARAMETERS = 2**22
"""From this many on, a copy of a gradient costs more than a hook on each parameter does."""


class FlatParameters:
    """Moves between a module's named parameters and a vector that is easy to clip and reduce."""

    def __init__(self, module: nn.Module) -> None:
        self.named = {name: p for name, p in module.named_parameters() if p.requires_grad}
        self.count = sum(p.numel() for p in self.named.values())

    def zeros(self) -> Tensor:
        """Return a flat gradient of zeros."""
        return next(iter(self.named.values())).new_zeros(self.count)

    def vector(self) -> Tensor:
        """Copy the parameters, detached."""
        return torch.cat([p.detach().flatten() for p in self.named.values()])

    @torch.no_grad()
    def load(self, vector: Tensor) -> None:
        """Overwrite the parameters."""
        for name, piece in self.split(vector).items():
            self.named[name].copy_(piece)

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Undo whatever a block does to the parameters."""
        before = self.vector()
        try:
            yield
        finally:
            self.load(before)

    @contextmanager
    def moved_by(self, step: Tensor) -> Iterator[None]:
        """Add ``step`` to the parameters for the length of a block, then restore them exactly.

        Unlike ``functional_call``, this lasts through the backward pass, where gradient
        checkpointing reads the parameters again, and it keeps cuDNN's flat weights. Writing to
        ``.data`` leaves a graph that was built before the block valid after it.

        ``step`` is overwritten: it keeps the old values meanwhile, which saves a copy of them.
        """
        moved = []
        try:
            for p, piece in zip(self.named.values(), self.split(step).values(), strict=True):
                after = p.data + piece
                moved.append((p.data, piece.copy_(p.data)))
                p.data.copy_(after)
            yield
        finally:
            for value, before in moved:
                value.copy_(before)

    def split(self, vector: Tensor) -> dict[str, Tensor]:
        """View a vector in the parameters' shapes, by name."""
        pieces = vector.split([p.numel() for p in self.named.values()])
        pairs = zip(self.named.items(), pieces, strict=True)
        return {name: piece.view_as(p) for (name, p), piece in pairs}

    def gradient(
        self, outputs: Sequence[Tensor], weights: Sequence[Tensor], *, create_graph: bool = False
    ) -> Tensor:
        """Differentiate the sum of ``outputs`` times ``weights``. No ``.grad`` is touched."""
        live = [i for i, output in enumerate(outputs) if output.requires_grad]
        if not live:
            return self.zeros()
        gradients = torch.autograd.grad(
            [outputs[i] for i in live],
            list(self.named.values()),
            [weights[i] for i in live],
            create_graph=create_graph,
            materialize_grads=True,
        )
        return torch.cat([gradient.flatten() for gradient in gradients])

    def add_gradient(
        self, total: Tensor | None, outputs: Sequence[Tensor], weights: Sequence[Tensor]
    ) -> Tensor:
        """Add `gradient` to ``total`` in place, or with None, start a new total."""
        live = [i for i, output in enumerate(outputs) if output.requires_grad]
        if self.count < MANY_PARAMETERS or not live:
            gradient = self.gradient(outputs, weights)
            return gradient if total is None else total.add_(gradient)
        total = self.zeros() if total is None else total
        with ExitStack() as hooks:
            for name, piece in self.split(total).items():
                hooks.enter_context(self.named[name].register_hook(partial(_move_into, piece)))
            torch.autograd.grad(
                [outputs[i] for i in live],
                list(self.named.values()),
                [weights[i] for i in live],
                allow_unused=True,
            )
        return total

    def set_gradient(self, gradient: Tensor) -> None:
        """Hand a flat gradient to the optimizer, as each parameter's ``.grad``."""
        for name, piece in self.split(gradient).items():
            self.named[name].grad = piece


def _move_into(total: Tensor, gradient: Tensor) -> Tensor:
    """Add a parameter's gradient to its total at once, and leave autograd a zero of no size."""
    total.add_(gradient)
    return gradient.new_zeros(()).expand_as(gradient)


def clip_to_norm(gradient: Tensor, max_norm: float | None) -> Tensor:
    """Scale ``gradient`` down to ``max_norm``, if it is longer."""
    if max_norm is None:
        return gradient
    norm: Tensor = gradient.norm()
    return gradient * (max_norm / norm.clamp(min=max_norm))


def take_step(optimizer: Optimizer, module: nn.Module, gradient: Tensor) -> None:
    """Step ``optimizer`` along a flat gradient of ``module``."""
    FlatParameters(module).set_gradient(gradient)
    optimizer.step()
    optimizer.zero_grad()
