"""A second device for machines without a GPU, which is as strict as CUDA about mixing devices.

Its tensors are ordinary CPU tensors whose storage carries a mark, so they have real values and a
whole run can train on them. Fake tensors could not do that, because sampling and beam search
branch on values. It says nothing about CUDA's kernels, memory or NCCL.
"""

from contextlib import contextmanager
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from rewardlearn.core.ranks import Ranks

DEVICE, HOST = torch.device("cpu", 1), torch.device("cpu")

# These take tensors of two devices, and give a result on the device of the first.
MAY_MIX = {"copy_", "expand_as", "view_as", "reshape_as", "is_same_size", "__set__"}
MAY_MIX |= {"_has_compatible_shallow_copy_type"}
# These join tensors, and so make no exception for a scalar on the host.
JOINS = {"cat", "stack"}
INDEXING = {"__getitem__", "__setitem__"}
IN_PLACE = {"__iadd__", "__isub__", "__imul__", "__itruediv__"}
RECURRENT = {"lstm", "gru", "_pad_packed_sequence", "_pack_padded_sequence"}


class WrongDeviceError(RuntimeError):
    pass


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def is_marked(tensor):
    return getattr(tensor.untyped_storage(), "is_on_second_device", False)


def mark(*values):
    for tensor in tensors_in(*values):
        tensor.untyped_storage().is_on_second_device = True


class SecondDevice(TorchFunctionMode):
    """Raises `WrongDeviceError` where CUDA would, and counts the `operations` on the device."""

    operations = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if name == "__get__" and function.__self__.__name__ == "device":
            return DEVICE if is_marked(args[0]) else HOST
        if name in ("to", "cpu", "type_as", "as_tensor"):
            return move(function, args, kwargs)
        inputs = tensors_in(args, kwargs)
        is_on_device = any(map(is_marked, inputs))
        if is_on_device:
            self.operations += 1
            check(name, args, kwargs, inputs)
        if name in MAY_MIX or name.startswith("new_"):
            is_on_device = is_marked(args[0])
        if kwargs.get("device") is not None:
            is_on_device = torch.device(kwargs["device"]) == DEVICE
        if is_on_device and kwargs.get("generator"):
            raise WrongDeviceError(f"{name} on the device got a generator of the host")
        result = function(*args, **kwargs)
        if is_on_device:
            mark(result[0] if name in RECURRENT and "pack" in name else result)
        return result


def move(function, args, kwargs):
    """Call a function that may change a tensor's device. A change always makes a copy."""
    source, *options = [*args, *kwargs.values()]
    was_on_device = isinstance(source, torch.Tensor) and is_marked(source)
    is_on_device = was_on_device and function.__name__ != "cpu"
    for option in options:
        if isinstance(option, torch.Tensor):
            is_on_device = is_marked(option)
        elif isinstance(option, str | torch.device):
            is_on_device = torch.device(option) == DEVICE
    if is_on_device and was_on_device:  # torch itself would take cpu:1 for another device
        args = [HOST if isinstance(each, torch.device) else each for each in args]
        kwargs = kwargs | ({"device": HOST} if "device" in kwargs else {})
    result = function(*args, **kwargs)
    result = result if is_on_device == was_on_device else result.clone()
    if is_on_device:
        mark(result)
    return result


def check(name, args, kwargs, inputs):
    """Refuse a call, with at least one tensor on the device, that CUDA would refuse."""
    if name in ("numpy", "__array__") and not kwargs.get("force"):
        raise WrongDeviceError("a tensor on the device cannot become a NumPy array")
    if name in MAY_MIX or name.startswith("new_"):
        return
    on_host = [each for each in inputs if not is_marked(each)]
    if name in INDEXING:
        # Indices may stay on the host. So may a value that is copied into a slice.
        indices = [each for each in tensors_in(args[1]) if each.dim()]
        if is_marked(args[0]):
            on_host = [v for v in tensors_in(args[2:]) if indices and v.dim() and not is_marked(v)]
        elif not indices or not any(map(is_marked, [*indices, *tensors_in(args[2:])])):
            on_host = []
    elif name in RECURRENT and isinstance(args[1], torch.Tensor) and args[1].dtype == torch.int64:
        if is_marked(args[1]):
            raise WrongDeviceError(f"the lengths for {name} must be on the host")
        on_host = [each for each in on_host if each is not args[1]]
    elif name not in JOINS:
        is_in_place = name in IN_PLACE or (name.endswith("_") and not name.endswith("__"))
        on_host = [each for each in on_host if each.dim() or (is_in_place and each is args[0])]
    if on_host:
        shapes = [tuple(each.shape) for each in on_host]
        raise WrongDeviceError(f"{name} got tensors on the device, and {shapes} on the host")


@contextmanager
def on_second_device():
    """Make the runs in the block train on `DEVICE`, as ``trainer=gpu`` makes them use a GPU."""
    with (
        mock.patch("rewardlearn.runs.opening.join", return_value=(Ranks(), DEVICE)),
        mock.patch("lightning.pytorch.strategies.SingleDeviceStrategy.root_device", DEVICE),
        SecondDevice() as mode,
    ):
        yield mode
