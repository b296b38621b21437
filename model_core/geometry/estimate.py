"""A photo's geometry: the backbone reads it again, more finely than light needs, for the shape network."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..camera import Camera
from ..devices import Networks, Runner
from ..networks.backbone import PATCH
from ..networks.photo_net import patch_grid
from ..networks.shape_net import FINE_PATCHES, Shape, lens
from ..sight import Sight
from .finish import finished
from .surfaces import Geometry


def estimate_geometry(runner: Runner, sight: Sight, camera: Camera) -> Geometry:
    """At the size of the decoded photo. Weights with no shape network give the level ground."""
    pixels, inner = sight.photo.pixels, camera.cropped(sight.content)
    rows, columns = patch_grid(inner.aspect, FINE_PATCHES)
    image = np.array(Image.fromarray(sight.content.cut(pixels)).resize((columns * PATCH, rows * PATCH)))
    shape = runner.run(_read_shape, torch.from_numpy(image)[None], torch.from_numpy(lens(inner))[None])
    if shape is None:
        return Geometry.level(camera, *pixels.shape[:2])
    return finished(shape, camera, pixels, sight.content)


def _read_shape(networks: Networks, image: Tensor, lenses: Tensor) -> Shape | None:
    if networks.shape is None:
        return None
    seen = networks.photo.look(image.permute(0, 3, 1, 2))
    return networks.shape.refine(networks.shape.survey(seen, lenses), seen, lenses)
