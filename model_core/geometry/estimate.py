"""A photo's geometry: the backbone reads it again, more finely than light needs, for the shape network."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..camera import Camera
from ..devices import Networks, Runner
from ..networks.backbone import PATCH
from ..networks.photo_net import Seen, patch_grid
from ..networks.shape_net import FINE_PATCHES, Shape, lens
from ..sight import Sight
from .finish import finished
from .surfaces import Geometry


def estimate_geometry(runner: Runner, sight: Sight, camera: Camera) -> Geometry:
    """At the size of the decoded photo. Weights with no shape network give the level ground."""
    pixels, inner = sight.photo.pixels, camera.cropped(sight.content)
    if runner.networks.shape is None:
        return Geometry.level(camera, *pixels.shape[:2])
    shown = sight.unmirrored if sight.is_draft else _finely(sight.content.cut(pixels), inner.aspect)
    shape = runner.run(_read_shape, shown, torch.from_numpy(lens(inner))[None])
    return finished(shape, camera, pixels, sight.content)


def _finely(pixels: np.ndarray, aspect: float) -> Tensor:
    rows, columns = patch_grid(aspect, FINE_PATCHES)
    return torch.from_numpy(np.array(Image.fromarray(pixels).resize((columns * PATCH, rows * PATCH))))[None]


def _read_shape(networks: Networks, shown: Seen | Tensor, lenses: Tensor) -> Shape:
    """From what has been seen already, or from (1, rows, columns, 3) sRGB bytes."""
    assert networks.shape
    seen = shown if isinstance(shown, Seen) else networks.photo.look(shown.permute(0, 3, 1, 2))
    return networks.shape.refine(networks.shape.survey(seen, lenses), seen, lenses)
