"""A photo's geometry: the backbone reads it again, more finely than light needs, for the shape network."""

from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..camera import Camera
from ..devices import Networks, Runner
from ..networks import mirror
from ..networks.backbone import PATCH
from ..networks.photo_net import patch_grid
from ..networks.shape_net import Shape, lens
from ..sight import Sight
from .finish import finished
from .surfaces import Geometry

FINER = 3  # times the estimator's patches


def estimate_geometry(runner: Runner, sight: Sight, camera: Camera) -> Geometry:
    """At the size of the decoded photo. Weights with no shape network give the level ground."""
    pixels, inner = sight.photo.pixels, camera.cropped(sight.content)
    rows, columns = patch_grid(inner.aspect, FINER * runner.networks.photo.patches)
    image = np.array(Image.fromarray(sight.content.cut(pixels)).resize((columns * PATCH, rows * PATCH)))
    mirrored = replace(inner, roll=-inner.roll, shift=(-inner.shift[0], inner.shift[1]))
    shape = runner.run(_read_shape, torch.from_numpy(image), torch.from_numpy(np.stack([lens(inner), lens(mirrored)])))
    if shape is None:
        return Geometry.level(camera, *pixels.shape[:2])
    return finished(shape, camera, pixels, sight.content)


def _read_shape(networks: Networks, image: Tensor, lenses: Tensor) -> Shape | None:
    if networks.shape is None:
        return None
    seen = networks.photo.look(mirror.with_mirror_images(image.permute(2, 0, 1)[None]))
    return mirror.merge_shapes(networks.shape.refine(networks.shape.survey(seen, lenses), seen, lenses))
