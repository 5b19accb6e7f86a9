"""Switch off fast kernels that lack a second derivative, round coarsely or vary between runs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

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
    backends: Any = torch.backends
    with ExitStack() as stack:
        if hasattr(backends, "fp32_precision"):
            # Reading `allow_tf32` raises an error once a user has set one of these.
            for operation in (backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn):
                stack.enter_context(_in_ieee_float32(operation))
        else:  # before torch 2.9
            for backend in (backends.cuda.matmul, backends.cudnn):
                stack.enter_context(_switched_off(backend, "allow_tf32"))
        yield


@contextmanager
def _in_ieee_float32(operation: Any) -> Iterator[None]:
    before = operation.fp32_precision
    if before in ("ieee", "none"):
        yield
        return
    # An operation that is set to "none" follows `torch.backends`, and reads as that value.
    operation.fp32_precision = "none"
    own = "none" if operation.fp32_precision == before else before
    operation.fp32_precision = "ieee"
    try:
        yield
    finally:
        operation.fp32_precision = own


@contextmanager
def deterministic_kernels(mode: bool | Literal["warn"], device: torch.device) -> Iterator[None]:
    """Use kernels that give the same bits on every run, as ``trainer.deterministic`` asks.

    Under True, torch raises an error for an operation that has no such kernel. Under ``warn``,
    which acts only on a GPU, it warns instead. False leaves torch's settings alone.
    """
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    if not mode or (mode == "warn" and device.type == "cpu"):
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    is_strict = mode is True or (was_on and not only_warned)
    torch.use_deterministic_algorithms(True, warn_only=not is_strict)
    try:
        # cuDNN's benchmark picks whichever kernel was quickest this time.
        with _switched_off(torch.backends.cudnn, "benchmark"):
            yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=only_warned)
