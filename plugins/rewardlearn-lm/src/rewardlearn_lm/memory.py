"""Look after memory: refuse a model that clearly cannot fit, and give back what is free."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import torch
from torch import nn

from rewardlearn import InputError

TRAINED_COPIES = 5
"""A trained weight, Adam's two moments, its gradient, and one more vector in any update."""

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def return_freed_memory() -> None:
    """Have glibc give its free pages back to the system.

    The little that a recomputed layer keeps lies between the large blocks that it has freed, so
    the next layer cannot reuse them. A CPU would end up holding most of what recomputing saves.
    """
    if _malloc_trim:
        _malloc_trim(0)


def capacity(device: torch.device) -> int:
    """Return the bytes of memory that ``device`` has in all, whether free or not."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    total = int(psutil.virtual_memory().total + psutil.swap_memory().total)
    with suppress(OSError, ValueError):  # there is no container, or it has no limit
        return min(total, int(_CONTAINER_LIMIT.read_text()))
    return total


def check_loading(name: str, skeleton: nn.Module, stored_dtype: torch.dtype | None) -> None:
    """Refuse weights that must be converted in a host memory that is too small for them.

    Weights that keep their stored type are only mapped from their files, and need no room.
    """
    weights = list(skeleton.parameters())
    needed, available = sum(each.nbytes for each in weights), capacity(torch.device("cpu"))
    if needed > available and weights[0].dtype != stored_dtype:
        remedy = "Set policy.dtype=bfloat16, or use" if stored_dtype == torch.bfloat16 else "Use"
        raise InputError(
            f"{name} has {_size(needed)} of weights as {weights[0].dtype}, but this machine has "
            f"{_size(available)} of memory to convert them in. {remedy} a smaller model."
        )


def check_training(model: nn.Module, device: torch.device, shards: int) -> None:
    """Refuse to train if the weights and the optimizer alone exceed the memory of ``device``."""
    weights = list(model.parameters())
    frozen = sum(each.nbytes for each in weights if not each.requires_grad) // shards
    trained = sum(each.nbytes for each in weights if each.requires_grad)
    needed, available = frozen + TRAINED_COPIES * trained, capacity(device)
    if needed <= available:
        return
    remedies = ["train adapters, with policy.lora_rank=8"]
    if frozen:
        remedies = ["shard over more devices, with policy.shard=true and trainer.devices"]
        if any(each.dtype == torch.float32 and not each.requires_grad for each in weights):
            remedies.insert(0, "set policy.dtype=bfloat16")
    raise InputError(
        f"training needs at least {_size(needed)} on {device}, which has {_size(available)}: "
        f"{_size(frozen)} of frozen weights, and {TRAINED_COPIES} copies of {_size(trained)} of "
        f"trained ones. Use a smaller model, or {', or '.join(remedies)}."
    )


def _size(count: int) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.2f} MiB"
