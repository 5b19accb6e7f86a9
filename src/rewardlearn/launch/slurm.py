"""Work out what the SLURM preset asks for. ``configs/hydra/launcher/slurm.yaml`` calls these."""

from collections.abc import Callable, Mapping
from typing import Any


def gpus(accelerator: str, devices: int) -> int | None:
    """Return the GPUs of a node, or None so that a job on CPUs does not mention any."""
    return None if accelerator == "cpu" else devices


def per_device(amount: int, devices: int) -> int:
    """Return a node's total of something that each device needs."""
    return amount * devices


def memory(gigabytes: int, devices: int, *, _parent_: Mapping[str, Any]) -> int | None:
    """Return a node's memory, or None if the user asks for memory in another way.

    SLURM refuses a job that has two such options. OmegaConf passes the launcher as ``_parent_``.
    """
    added = {name.replace("-", "_") for name in _parent_["additional_parameters"]}
    others = ("mem", "mem_per_cpu", "mem_per_gpu")
    if any(name in added or _parent_.get(name) for name in others):
        return None
    return per_device(gigabytes, devices)


RESOLVERS: dict[str, Callable[..., int | None]] = {
    "rewardlearn.gpus": gpus,
    "rewardlearn.per_device": per_device,
    "rewardlearn.memory": memory,
}
