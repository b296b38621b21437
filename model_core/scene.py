"""One photo's estimated light, and the light at any point of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from .camera import Camera
from .errors import SoldNetError
from .lighting import LocalLight, Sun
from .networks.local_light import Illumination, LocalLightNet, compose


def to_map(maps: Tensor) -> np.ndarray:
    """(1, channels, rows, width) -> (rows, width, channels)."""
    return maps[0].permute(1, 2, 0).contiguous().cpu().numpy()


@dataclass(frozen=True, eq=False)
class Scene:
    sun: Sun
    camera: Camera  # the one that was used: as given, else from EXIF, else as seen
    seen_camera: Camera  # as the network sees it
    sunny: float  # the probability that the sun is out
    sun_cone: float  # degrees around the estimate that hold the true sun four times in five
    doubt: str | None  # why the photo is outside the model's reach, if it is
    visibility: np.ndarray = field(repr=False)  # (rows, columns) over the photo, 0 shade .. 1 sun
    _sky: Tensor = field(repr=False)
    _light: Illumination = field(repr=False)
    _read_point: Callable[[float, float], tuple[Tensor, Tensor]] = field(repr=False)
    _renderer: LocalLightNet = field(repr=False)

    @property
    def sky(self) -> np.ndarray:
        """(32, 128, 3) the upper hemisphere, with no sun and no scenery."""
        return to_map(self._sky)

    @torch.inference_mode()
    def at(self, u: float, v: float) -> LocalLight:
        """The light just above the surface that the photo shows at (u, v), 0..1 from its top left."""
        if not all(math.isfinite(value) and 0 <= value <= 1 for value in (u, v)):
            raise SoldNetError(f"The point ({u}, {v}) is off the photo: u and v run from 0 to 1")
        code, visibility = self._read_point(float(u), float(v))
        silhouette = self._renderer.silhouette_logits(code).sigmoid()
        sky_lit, sun_lit = compose(
            self._sky, silhouette, *self._renderer.render(code, self._light, visibility)
        )
        return LocalLight(self.sun, float(visibility), to_map(sky_lit), to_map(sun_lit))
