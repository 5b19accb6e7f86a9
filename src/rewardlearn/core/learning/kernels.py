"""Switch off the fast kernels that lack a second derivative, or that round too coarsely."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel


@contextmanager
def _switched_off(backend: Any, flag: str) -> Iterator[None]:
    was_on = getattr(backend, flag)
    if was_on:
        setattr(backend, flag, False)
    try:
        yield
    finally:
        if was_on:
            setattr(backend, flag, True)


@contextmanager
def without_cudnn() -> Iterator[None]:
    """Avoid cuDNN, whose RNNs have no double backward, and no backward in evaluation mode."""
    with _switched_off(torch.backends.cudnn, "enabled"):
        yield


@contextmanager
def twice_differentiable() -> Iterator[None]:
    """Use only kernels that have a double backward."""
    with without_cudnn(), sdpa_kernel(SDPBackend.MATH):
        yield


@contextmanager
def without_tf32() -> Iterator[None]:
    """Multiply in true float32. A GPU's TF32 keeps 10 bits, and would round a small step away."""
    with (
        _switched_off(torch.backends.cudnn, "allow_tf32"),
        _switched_off(torch.backends.cuda.matmul, "allow_tf32"),
    ):
        yield
