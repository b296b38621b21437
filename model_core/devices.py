"""Where the networks run. Values rest on the CPU, so nothing is lost when an accelerator fails and the CPU goes on."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

import torch
from torch import Tensor

from . import weights
from .errors import SoldNetError
from .networks.factors import Factors
from .networks.global_light import GlobalLight
from .networks.local_light import LocalLightNet
from .networks.photo_net import PhotoNet
from .networks.shape_net import ShapeNet
from .networks.surroundings import LocalRenderer, SurroundingsNet

CPU = torch.device("cpu")
Inputs = TypeVarTuple("Inputs")
Result = TypeVar("Result")


class Networks(NamedTuple):
    global_light: GlobalLight
    factors: Factors
    local_light: LocalLightNet
    photo: PhotoNet
    shape: ShapeNet | None  # weights of version 1 have neither of these
    surroundings: SurroundingsNet | None

    @property
    def local_renderer(self) -> LocalRenderer:
        return LocalRenderer(self.local_light, self.surroundings)


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


class Runner:
    """A folder's networks on a device, or on the CPU from the moment that the device fails."""

    def __init__(self, folder: Path, device: str | torch.device | None) -> None:
        try:
            self.device = torch.device(device or best_device())
        except (RuntimeError, TypeError) as error:
            raise SoldNetError(f"The device {device!r} cannot be used: name cpu, cuda or mps") from error
        self.fallback: str | None = None
        self._folder, self.networks = folder, _load(folder)
        if self.device.type != "cpu":
            try:
                _prepare(self.networks, self.device)
            except Exception as error:  # a build without CUDA asserts, and drivers raise what they please
                self._fall_back(error)

    def run(self, work: Callable[[Networks, *Inputs], Result], *inputs: *Inputs) -> Result:
        """`work(networks, *inputs)`. Tensors, alone or in tuples, go to the device and come back to the CPU."""
        if self.device.type != "cpu":
            try:
                with torch.inference_mode():
                    moved: tuple[*Inputs] = _map_tensors(lambda tensor: tensor.to(self.device), inputs)
                    return _map_tensors(_fetched, work(self.networks, *moved))
            except Exception as error:
                self._fall_back(error)
        with torch.inference_mode():
            return work(self.networks, *inputs)

    def _fall_back(self, error: Exception) -> None:
        """The weights are read again, since a failed device may not give them back."""
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        self.fallback = f"The {self.device.type.upper()} device failed, so SOLD-Net is using the CPU ({cause})"
        self.device, self.networks = CPU, _load(self._folder)
        warnings.warn(self.fallback, RuntimeWarning, stacklevel=2)


def _map_tensors(change: Callable[[Tensor], Tensor], value: Any) -> Any:
    """A value with each of its tensors changed, through plain and named tuples."""
    if isinstance(value, Tensor):
        return change(value)
    if not isinstance(value, tuple):
        return value
    parts = [_map_tensors(change, part) for part in value]
    return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)


def _fetched(tensor: Tensor) -> Tensor:
    fetched = tensor.cpu()
    if fetched.isnan().any():  # as some cards give in half precision, with no error
        raise FloatingPointError("its results are not numbers")
    return fetched


def _load(folder: Path) -> Networks:
    has_surroundings = weights.holds(folder, "surroundings")
    has_shape = has_surroundings or weights.holds(folder, "shape")
    networks = Networks(
        weights.load(GlobalLight, folder, "global"),
        weights.load(Factors, folder, "factors"),
        weights.load(LocalLightNet, folder, "local"),
        weights.load_photo_net(folder),
        weights.load(ShapeNet, folder, "shape") if has_shape else None,
        weights.load(SurroundingsNet, folder, "surroundings") if has_surroundings else None,
    )
    networks.photo.backbone.merge_adapters()
    return networks


def _prepare(networks: Networks, device: torch.device) -> None:
    if device.type == "cuda":  # nearly all the arithmetic; the light itself stays in single precision
        networks.photo.backbone.half()
    for network in filter(None, networks):
        network.to(device)
