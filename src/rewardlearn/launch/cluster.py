"""Find out which rank of a job this process is, and connect it to the other ranks."""

import atexit
import logging
import os
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed

from rewardlearn.core.ranks import Ranks
from rewardlearn.errors import InputError
from rewardlearn.progress import hide_progress
from rewardlearn.settings.config import TrainerConfig

PATIENCE = timedelta(hours=12)
"""How long a rank waits for the others, as through a search. A rank's death is noticed at once."""


@dataclass(frozen=True)
class RankInfo:
    """This process's node and device.

    Attributes:
        trainer: The job's devices and nodes.
        node: The number of its node.
        device: Its number on that node. None means that it is no rank itself, and must start them.
        meeting_point: The ``init_method`` at which the ranks meet, if it is given from outside.
    """

    trainer: TrainerConfig
    node: int = 0
    device: int | None = 0
    meeting_point: str | None = None


def find_rank(trainer: TrainerConfig) -> RankInfo:
    """Read what torchrun, SLURM or the user has put in the environment."""
    if {"RANK", "LOCAL_RANK", "WORLD_SIZE"} <= os.environ.keys():
        return _under_torchrun(trainer)
    if trainer.devices * trainer.num_nodes == 1:
        return RankInfo(trainer)
    tasks = _number("SLURM_STEP_NUM_TASKS", 1)
    if tasks > 1:
        return _under_srun(trainer, tasks)
    if trainer.num_nodes == 1:
        return RankInfo(trainer, device=None)
    if not {"NODE_RANK", "MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
        raise InputError(
            f"trainer.num_nodes={trainer.num_nodes} needs the command on every node. Start it by "
            "torchrun or srun, or set NODE_RANK, MASTER_ADDR and MASTER_PORT."
        )
    if not 0 <= (node := _number("NODE_RANK", 0)) < trainer.num_nodes:
        raise InputError(f"NODE_RANK={node} must be below trainer.num_nodes={trainer.num_nodes}")
    return RankInfo(trainer, node, None if trainer.devices > 1 else 0, "env://")


def _under_torchrun(trainer: TrainerConfig) -> RankInfo:
    world_size = _number("WORLD_SIZE", 1)
    devices = _number("LOCAL_WORLD_SIZE", world_size // trainer.num_nodes)
    nodes = world_size // max(devices, 1)
    agrees = trainer.devices in (1, devices) and trainer.num_nodes in (1, nodes)
    if not agrees or devices * nodes != world_size:
        raise InputError(
            f"the launcher started {world_size} ranks, {devices} on this node, but "
            f"trainer.devices={trainer.devices} and trainer.num_nodes={trainer.num_nodes}"
        )
    trainer = trainer.model_copy(update={"devices": devices, "num_nodes": nodes})
    return RankInfo(trainer, *divmod(_number("RANK", 0), devices), "env://")


def _under_srun(trainer: TrainerConfig, tasks: int) -> RankInfo:
    from lightning.fabric.plugins.environments.slurm import SLURMEnvironment

    nodes = _number("SLURM_STEP_NUM_NODES", trainer.num_nodes)
    if nodes != trainer.num_nodes or tasks not in (nodes, nodes * trainer.devices):
        raise InputError(
            f"srun started {tasks} tasks on {nodes} nodes, but trainer.devices={trainer.devices} "
            f"and trainer.num_nodes={trainer.num_nodes}. Start one for each node or each device."
        )
    slurm = SLURMEnvironment()
    device = slurm.local_rank() if tasks == nodes * trainer.devices else None
    return RankInfo(
        trainer, slurm.node_rank(), device, f"tcp://{slurm.main_address}:{slurm.main_port}"
    )


def _number(name: str, default: int) -> int:
    try:
        return int(os.environ.get(name, default))
    except ValueError:
        raise InputError(f"{name}={os.environ[name]!r} must be a whole number") from None


def join(rank_info: RankInfo) -> tuple[Ranks, torch.device]:
    """Choose this rank's device, and connect to the other ranks if it has not done so before."""
    trainer, device = rank_info.trainer, torch.device("cpu")
    assert rank_info.device is not None
    ranks = Ranks(
        rank_info.node * trainer.devices + rank_info.device, trainer.num_nodes * trainer.devices
    )
    if trainer.accelerator != "cpu":
        device = torch.device("cuda", rank_info.device)
        torch.cuda.set_device(device)
        # A continued run equals an unbroken one only if every kernel repeats itself.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    if not ranks.is_first:
        logging.getLogger("rewardlearn").setLevel(logging.ERROR)
        hide_progress()
    if ranks.world_size > 1 and not distributed.is_initialized():
        # Flags and Python objects go by gloo even beside NCCL, so that they wait for no GPU.
        backend = "gloo" if device.type == "cpu" else "cpu:gloo,cuda:nccl"
        distributed.init_process_group(
            backend, rank_info.meeting_point, PATIENCE, ranks.world_size, ranks.rank
        )
        atexit.register(distributed.destroy_process_group)
    return ranks, device


def check_devices(trainer: TrainerConfig) -> None:
    """Refuse more GPUs than this node has."""
    if trainer.accelerator != "cpu" and torch.cuda.device_count() < trainer.devices:
        raise InputError(
            f"trainer.accelerator={trainer.accelerator} with trainer.devices={trainer.devices}, "
            f"but torch finds {torch.cuda.device_count()} CUDA devices"
        )


def is_first_rank() -> bool:
    """Say whether this process should print the outcome of a run that it took part in."""
    return not distributed.is_initialized() or distributed.get_rank() == 0
