"""An accelerator that is really the CPU, with the rules of Apple's GPU and of CUDA.

Inside `with StandIn("mps") as device:` tensors can go to that device, and say that they are there. What a real one
would refuse raises `Refused`. `device.fail` and `device.spoil` make it break down.
"""

import weakref
from contextlib import ExitStack

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

_ON_DEVICE = weakref.WeakSet()  # storages. They outlive a stand-in, since the networks cache some tensors by device
_MAY_MIX = {"copy_", "__getitem__", "__setitem__", "_has_compatible_shallow_copy_type", "__set__"}


class Refused(RuntimeError):
    pass


def _tensors(*values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


class StandIn(ExitStack):
    def __init__(self, kind):
        super().__init__()
        self.device = torch.device(kind)
        self.operations = 0  # that ran on it
        self.fail = None  # an error that every operation on it raises from now on
        self.spoil = False  # whether its products are NaN from now on

    def __enter__(self):
        self.enter_context(_Placement(self))
        self.enter_context(_Kernels(self))
        return self

    def holds(self, tensor):
        return tensor.untyped_storage() in _ON_DEVICE

    def take(self, result):
        for tensor in _tensors(result):
            if tensor.dtype == torch.float64 and self.device.type == "mps":
                raise Refused("Apple's GPU has no float64")
            _ON_DEVICE.add(tensor.untyped_storage())
        return result

    def release(self, tensor):
        _ON_DEVICE.discard(tensor.untyped_storage())
        return tensor


class _Placement(TorchFunctionMode):
    """Python's side: where tensors are made, moved and said to be."""

    def __init__(self, stand_in):
        super().__init__()
        self.stand_in = stand_in

    def __torch_function__(self, function, types, args=(), kwargs=None):
        stand_in, kwargs, name = self.stand_in, kwargs or {}, function.__name__
        tensors = _tensors(args, kwargs)
        there = [stand_in.holds(tensor) for tensor in tensors]
        if name == "__get__" and any(there):
            answers = {"device": stand_in.device, "is_cpu": False, f"is_{stand_in.device.type}": True}
            if function.__self__.__name__ in answers:
                return answers[function.__self__.__name__]
        if name in ("to", "cpu"):
            return self._move(args[0], *(args[1:] if name == "to" else ["cpu"]), **kwargs)
        if name in ("numpy", "__array__") and any(there):
            raise Refused("a tensor must come to the CPU before NumPy reads it")
        if any(there) and name not in _MAY_MIX and any(not stand_in.holds(one) and one.ndim for one in tensors):
            raise Refused(f"{name} got tensors on two devices")
        if kwargs.get("device") and torch.device(kwargs["device"]).type == stand_in.device.type:
            return stand_in.take(function(*args, **kwargs | {"device": "cpu"}))
        return function(*args, **kwargs)

    def _move(self, tensor, *args, **kwargs):
        stand_in = self.stand_in
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        if device is None or (device.type != "cpu") == stand_in.holds(tensor):
            return tensor.to(dtype or tensor.dtype)
        if stand_in.fail:
            raise stand_in.fail
        copy = tensor.to(dtype or tensor.dtype, copy=True)
        return stand_in.release(copy) if device.type == "cpu" else stand_in.take(copy)


class _Kernels(TorchDispatchMode):
    """The operations themselves, those of a backward pass too."""

    def __init__(self, stand_in):
        super().__init__()
        self.stand_in = stand_in

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        stand_in, kwargs, name = self.stand_in, kwargs or {}, function.__name__
        if not any(map(stand_in.holds, _tensors(args, kwargs))):
            return function(*args, **kwargs)
        if stand_in.fail:
            raise stand_in.fail
        if stand_in.device.type == "mps":
            _check_pooling(name, args)
        stand_in.operations += 1
        result = function(*args, **kwargs)
        if stand_in.spoil and name.startswith(("linear", "addmm")):
            result = result * torch.nan
        return result if name.startswith("copy_") else stand_in.take(result)


def _check_pooling(name, args):
    if "adaptive_avg_pool" in name and "backward" not in name:
        old, new = args[0].shape[-len(args[1]) :], args[1]
        if any(max(pair) % min(pair) for pair in zip(old, new, strict=True)):
            raise Refused(f"Apple's GPU cannot pool {tuple(old)} to {tuple(new)}: the sizes must divide")
