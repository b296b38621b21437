"""Weights files: one half-precision safetensors file for each network. The shipped ones lie in this folder."""

import json
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from safetensors.torch import save as serialise
from torch import nn

from ..errors import SoldNetError
from ..files import written_whole
from ..networks.photo_net import PhotoNet
from .backbone import pretrained

FORMAT_VERSION = 3  # version 2 has no light meter, and version 1 no shape or surroundings network either
SHIPPED = Path(__file__).parent

Network = TypeVar("Network", bound=nn.Module)


def path_of(folder: Path, name: str) -> Path:
    return folder / f"{name}.safetensors"


def holds(folder: Path, name: str) -> bool:
    return path_of(folder, name).is_file()


def save(network: Any, folder: Path, name: str) -> None:
    """Write a network, with the settings that rebuild it, whole or not at all."""
    tensors = {key: value.detach().half().cpu().contiguous() for key, value in network.state_dict().items()}
    header = {"soldnet": json.dumps({"version": FORMAT_VERSION, "settings": network.settings})}
    with written_whole(path_of(folder, name)) as partial:
        partial.write_bytes(serialise(tensors, header))


def load(build: Callable[..., Network], folder: Path, name: str) -> Network:
    """Rebuild a saved network, frozen."""
    path = path_of(folder, name)
    if not path.is_file():
        raise SoldNetError(f"The weights are missing: there is no {path}")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["soldnet"])
        if header["version"] > FORMAT_VERSION:
            raise SoldNetError(f"{path} has format version {header['version']}, which needs a newer SOLD-Net")
        network = build(**header["settings"])
        network.load_state_dict(load_file(path))
    except (SafetensorError, KeyError, TypeError, RuntimeError) as error:
        cause = textwrap.shorten(str(error), 200)
        raise SoldNetError(f"{path} is damaged, or is not SOLD-Net's {name} network ({cause})") from error
    return network.eval().requires_grad_(False)


def load_photo_net(folder: Path) -> PhotoNet:
    return load(lambda **settings: PhotoNet(pretrained(settings["backbone"], folder), **settings), folder, "estimator")


def export_backbone(path: Path, folder: Path = SHIPPED) -> None:
    """Write the blocks of the backbone that these weights use, for use offline."""
    settings = load_photo_net(folder).settings
    unused = tuple(f"encoder.layer.{index}." for index in range(settings["depth"], 100))
    tensors = pretrained(settings["backbone"], folder)
    save_file({key: value for key, value in tensors.items() if not key.startswith(unused)}, path)
