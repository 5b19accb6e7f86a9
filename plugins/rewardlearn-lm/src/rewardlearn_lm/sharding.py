"""Shard a frozen base model over the ranks with FSDP2, and let the ranks do unequal work.

FSDP2 gathers a layer's weights from all ranks whenever one rank runs that layer, and so expects
every rank to run the same layers in the same order. Ours do not: their batches differ in size,
their generated texts in length, and their trials in everything. So before each gather the ranks
agree on whose turn it is, and a rank with nothing to run keeps lending its shards to the others.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from rewardlearn import InputError, Ranks, TrainingError

T = TypeVar("T")

_all_gather = getattr(distributed, "all_gather_single", None) or distributed.all_gather_into_tensor
"""The same operation, under its name since torch 2.13 and under the one before."""


class _Unit(nn.Module):
    """The modules whose weights are gathered together: a layer, or embeddings that are tied.

    FSDP2 manages this stand-in and not the modules themselves, so that tied embeddings can be
    let go between their two uses, and transformers sees its model unchanged.
    """

    unshard: Callable[[], Any]
    reshard: Callable[[], None]

    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members, self._is_running = nn.ModuleList(members), False
        for member in members:
            member.forward = partial(self.run, member.forward)
            vars(member)["sharded_unit"] = self  # as an attribute, it would become a submodule

    def run(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """Call ``function`` with the weights gathered, and have them again for its gradient."""
        if self._is_running:
            return function(*args, **kwargs)
        self._is_running = True
        try:
            result: T = self(function, *args, **kwargs)
        finally:
            self._is_running = False
        return result

    def forward(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        return function(*args, **kwargs)

    def lend(self) -> None:
        """Take part in another rank's gather, and leave this rank's weights as they were."""
        from torch.distributed.tensor import DTensor

        was_gathered = not any(isinstance(each, DTensor) for each in self.parameters())
        with torch.inference_mode(False), torch.no_grad(), _synchronised():
            self.reshard()
            self.unshard()
            if not was_gathered:
                self.reshard()


@contextmanager
def _synchronised() -> Iterator[None]:
    """Keep a block from overlapping with other work on a GPU, whichever stream it runs on."""
    wait = torch.cuda.synchronize if torch.cuda.is_initialized() else lambda: None
    wait()
    yield
    wait()


class _Turns:
    """Decides which unit the ranks gather next: the one that the first busy rank needs.

    Ranks with equal work need the same unit at each turn, and never wait. A rank that needs
    another one waits until the first comes round to it, or has finished.
    """

    def __init__(self, units: Sequence[_Unit], ranks: Ranks) -> None:
        self._units, self._ranks = units, ranks
        self._is_lending, self.has_ended = False, False

    def wait_for(self, wanted: int | None) -> None:
        """Lend shards until all ranks gather unit ``wanted``, or with None, until none is busy."""
        if self.has_ended:
            raise TrainingError("this policy's shards belong to a run that has stopped")
        count = len(self._units)
        idle = self._ranks.world_size * count
        while not self._is_lending:
            bid = torch.tensor(idle if wanted is None else self._ranks.rank * count + wanted)
            with _explaining_lost_contact():
                distributed.all_reduce(bid, distributed.ReduceOp.MIN)
            if int(bid) == idle or int(bid) % count == wanted:
                return
            self._is_lending = True
            try:
                self._units[int(bid) % count].lend()
            finally:
                self._is_lending = False


class _GatherInTurn:
    """The all-gather that FSDP2 calls for one unit, by its ``set_custom_all_gather``."""

    def __init__(self, turns: _Turns, unit: int) -> None:
        self._turns, self._unit = turns, unit

    def allocate(self, size: Sequence[int], *, dtype: torch.dtype, device: torch.device) -> Tensor:
        return torch.empty(*size, dtype=dtype, device=device)

    def __call__(
        self, output_tensor: Tensor, input_tensor: Tensor, group: Any, async_op: bool = False
    ) -> Any:
        self._turns.wait_for(self._unit)
        with _explaining_lost_contact():
            return _all_gather(output_tensor, input_tensor, group, async_op)


@contextmanager
def _explaining_lost_contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise TrainingError(
            f"rank {distributed.get_rank()} lost contact with a rank that holds part of the "
            f"model; see that rank's output for why ({str(error).strip()[:200]})"
        ) from error


@contextmanager
def sharded(network: Any, ranks: Ranks, device: torch.device) -> Iterator[None]:
    """Leave each rank its share of the frozen weights. Afterwards ``network`` is of no use."""
    if torch.__version__ < "2.9":  # torch compares these as versions
        raise InputError(f"policy.shard needs torch 2.9 or later, not {torch.__version__}")
    from torch.distributed.device_mesh import DeviceMesh  # these are slow to import
    from torch.distributed.fsdp import fully_shard

    mesh = DeviceMesh.from_group(distributed.group.WORLD, device.type)  # type: ignore[arg-type]
    units = [_Unit(members) for members in _groups(network)]
    turns = _Turns(units, ranks)
    for number, unit in enumerate(units):
        whole = {each for each in unit.parameters() if each.requires_grad or not each.ndim}
        managed = fully_shard(unit, mesh=mesh, reshard_after_forward=True, ignored_params=whole)
        managed.set_custom_all_gather(_GatherInTurn(turns, number))  # type: ignore[arg-type]
    try:
        with ranks.helping(partial(turns.wait_for, None)):
            yield
    finally:
        turns.has_ended = True


def with_weights_of(module: nn.Module, function: Callable[..., T], *args: Any) -> T:
    """Call a function that runs ``module`` many times. If it is sharded, it is gathered once."""
    unit: _Unit | None = vars(module).get("sharded_unit")
    return unit.run(function, *args) if unit else function(*args)


def _groups(network: Any) -> list[list[nn.Module]]:
    """List the layers, the embeddings and the output layer, grouped by the weights they share."""
    ends = (network.get_input_embeddings(), network.get_output_embeddings())

    def outermost(module: nn.Module) -> Iterator[nn.Module]:
        if isinstance(module, GradientCheckpointingLayer | nn.Embedding) or module in ends:
            yield module
        else:
            for child in module.children():
                yield from outermost(child)

    members = list(dict.fromkeys(outermost(network)))
    if not any(isinstance(each, GradientCheckpointingLayer) for each in members):
        raise InputError(f"{type(network).__name__} has no layers that policy.shard could shard")
    groups: list[tuple[list[nn.Module], set[Tensor]]] = []
    for member in members:
        frozen: set[Tensor] = {each for each in member.parameters() if not each.requires_grad}
        tied = next((group for group in groups if group[1] & frozen), None)
        if tied:
            tied[0].append(member)
            tied[1].update(frozen)
        elif frozen:
            groups.append(([member], frozen))
    return [modules for modules, _ in groups]
