"""Weights files: one half-precision safetensors file for each network. The shipped ones lie in this folder."""

import json
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from safetensors.torch import save as serialise
from torch import Tensor, nn

from ..errors import SoldNetError
from ..files import written_whole
from ..networks.photo_net import PhotoNet

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent
BACKBONE = "facebook/dinov2-small"
BACKBONE_FILE = "backbone.safetensors"

Network = TypeVar("Network", bound=nn.Module)


def save(network: Any, folder: Path, name: str) -> None:
    """Write a network, with the settings that rebuild it, whole or not at all."""
    tensors = {key: value.detach().half().cpu().contiguous() for key, value in network.state_dict().items()}
    header = {"soldnet": json.dumps({"version": FORMAT_VERSION, "settings": network.settings})}
    with written_whole(folder / f"{name}.safetensors") as partial:
        partial.write_bytes(serialise(tensors, header))


def load(build: Callable[..., Network], folder: Path, name: str) -> Network:
    """Rebuild a saved network, frozen."""
    path = folder / f"{name}.safetensors"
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


def pretrained(name: str, folder: Path) -> dict[str, Tensor]:
    """A backbone's tensors: from the weights folder, from beside the shipped weights, or from the hub."""
    folders = [folder, SHIPPED] if name == BACKBONE else [folder]
    path = next((place / BACKBONE_FILE for place in folders if (place / BACKBONE_FILE).is_file()), None)
    # Rounded as the extension stores it, so that every source gives the same light.
    return {key: value.half() for key, value in load_file(path or _download(name)).items()}


def _download(name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, "model.safetensors")
    try:
        return cached if isinstance(cached, str) else hf_hub_download(name, "model.safetensors")
    except OSError as error:
        raise SoldNetError(
            f"The backbone {name} cannot be downloaded. Go online once, or put its model.safetensors "
            f"in the weights folder as {BACKBONE_FILE} ({error})"
        ) from error


def load_photo_net(folder: Path) -> PhotoNet:
    return load(lambda **settings: PhotoNet(pretrained(settings["backbone"], folder), **settings), folder, "estimator")


def export_backbone(path: Path, folder: Path = SHIPPED) -> None:
    """Write the blocks of the backbone that these weights use, for use offline."""
    settings = load_photo_net(folder).settings
    unused = tuple(f"encoder.layer.{index}." for index in range(settings["depth"], 100))
    tensors = pretrained(settings["backbone"], folder)
    save_file({key: value for key, value in tensors.items() if not key.startswith(unused)}, path)
