"""Tell Lightning which device a rank has, and that the ranks are running already."""

from typing import Any

import torch
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.accelerators.cuda import CUDAAccelerator

from rewardlearn.core.ranks import Ranks
from rewardlearn.settings.config import TrainerConfig


def hardware_of(settings: TrainerConfig, ranks: Ranks, device: torch.device) -> dict[str, Any]:
    """Return the arguments that put a ``Trainer`` on this rank's ``device``."""
    is_gpu = device.type == "cuda"
    # Lightning refuses more devices than a process can see. So a rank that sees only its own GPU
    # counts as a node of its own.
    is_alone = ranks.world_size == 1 or (is_gpu and torch.cuda.device_count() < settings.devices)
    per_node = 1 if is_alone else settings.devices
    return {
        "accelerator": _CUDA() if is_gpu else "cpu",
        "devices": [device.index] if is_gpu and is_alone else per_node,
        "num_nodes": ranks.world_size // per_node,
        "plugins": [_AlreadyLaunched(*divmod(ranks.rank, per_node))],
    }


class _CUDA(CUDAAccelerator):
    """Leaves out Lightning's tip on TF32, which raises an error once ``fp32_precision`` is set."""

    def setup_device(self, device: torch.device) -> None:
        torch.cuda.set_device(device)


class _AlreadyLaunched(LightningEnvironment):
    """Tells Lightning that the ranks are running and connected, so that it starts none itself."""

    def __init__(self, node: int, device: int) -> None:
        super().__init__()
        self._node, self._device = node, device

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def node_rank(self) -> int:
        return self._node

    def local_rank(self) -> int:
        return self._device

    def teardown(self) -> None:
        """Keep ``WORLD_SIZE``, for the next job of a sweep."""
