"""The pretrained backbone, which is not in the repository: the extension has a copy, and a clone downloads it."""

from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor

from ..errors import SoldNetError

BACKBONE = "facebook/dinov2-small"
BACKBONE_FILE = "backbone.safetensors"


def pretrained(name: str, folder: Path) -> dict[str, Tensor]:
    """A backbone's tensors: from the weights folder, from beside the shipped weights, or from the hub."""
    folders = [folder, Path(__file__).parent] if name == BACKBONE else [folder]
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
