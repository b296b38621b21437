"""The pretrained backbone, which is not in the repository: the extension has a copy, and a clone downloads it."""

import logging
import textwrap
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from ..errors import SoldNetError

BACKBONE = "facebook/dinov2-small"
BACKBONE_FILE = "backbone.safetensors"
# Our weights are tuned on these very tensors, so a later upload to the hub must not reach them.
REVISIONS = {
    BACKBONE: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "facebook/dinov2-large": "47b73eefe95e8d44ec3623f8890bd894b6ea2d6c",
}


def pretrained(name: str, folder: Path) -> dict[str, Tensor]:
    """A backbone's tensors: from the weights folder, from beside the shipped weights, or from the hub."""
    folders = [folder, Path(__file__).parent] if name == BACKBONE else [folder]
    path = next((place / BACKBONE_FILE for place in folders if (place / BACKBONE_FILE).is_file()), None)
    path = path or _download(name)
    try:
        tensors = load_file(path)
    except SafetensorError as error:
        raise SoldNetError(f"The backbone {path} is damaged. Delete it, or replace it ({error})") from error
    # Rounded as the extension stores it, so that every source gives the same light.
    return {key: value.half() for key, value in tensors.items()}


def _download(name: str) -> str:
    """A pinned revision that is in the hub's cache is found without going online."""
    try:
        from huggingface_hub import hf_hub_download  # which the extension's worker lacks

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # or it warns of every retry
        return hf_hub_download(name, "model.safetensors", revision=REVISIONS.get(name))
    except Exception as error:  # the hub passes on the errors of whichever transport it uses
        raise SoldNetError(
            f"The backbone {name} cannot be downloaded. Go online and try again, or put its model.safetensors "
            f"in the weights folder as {BACKBONE_FILE} ({textwrap.shorten(str(error), 200)})"
        ) from error
