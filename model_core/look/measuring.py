"""All that is measured of one photo."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import colour
from ..camera import Window
from ..formats.picture import Picture
from ..light.ground import ground_irradiance
from ..lighting import LocalLight
from ..sampling import resample
from ..scene import Scene
from .grain import measure_grain
from .levels import measure_tone, measure_veil
from .shadows import ShadowEdges
from .sharpness import measure_blur
from .tiles import read_tiles
from .values import Grain, Look

FAINT = -0.3  # the logarithm of the shade, over the sunlight, of a sun too weak for its shadows to be matched
UNBLOCKED = 0.95  # the share of the sky's light that a usual object leaves to its own shadow
POWERS = (0.25, 3)
AROUND_A_SPOT = np.mgrid[-0.02:0.02:7j, -0.01:0.01:7j]


class Fine(NamedTuple):
    """The fields of `Look` that need the plate's own pixels."""

    grain: Grain
    blur: float
    side: int

    @classmethod
    def of(cls, picture: Picture, window: Window) -> "Fine":
        tiles = read_tiles(picture, window)
        return cls(measure_grain(tiles), measure_blur(tiles), max(picture.size))


@dataclass(frozen=True, eq=False)
class Measured:
    look: Look
    edges: ShadowEdges
    unveiled: np.ndarray  # the linear photo, less its black

    @classmethod
    def of(cls, scene: Scene, fine: Fine | None = None) -> "Measured":
        """From a photo's unedited scene. Without `fine`, the reduced pixels that the scene has are used."""
        assert scene.spots
        pixels, window = scene.spots.sight.photo.pixels, scene.spots.sight.content
        linear, geometry = colour.bytes_to_linear(pixels), scene.geometry
        veil = measure_veil(window.cut(linear), window.cut(geometry.distance))
        look = Look(measure_tone(window.cut(linear)), veil, *(fine or Fine.of(Picture.of(pixels), window)))
        unveiled = np.maximum(linear - veil.black.astype(np.float32), 0)
        return cls(look, ShadowEdges.find(unveiled, scene.mask, geometry.ground), unveiled)

    def shadow_exponent(self, light: LocalLight, u: float, v: float) -> np.ndarray:
        """The RGB power that takes a shadow rendered at (u, v), under its unedited light, to the photo's own."""
        rendered = rendered_shade(light)
        if colour.luminance(rendered) > FAINT:
            return np.ones(3)
        ground = np.median(resample(self.unveiled, u + AROUND_A_SPOT[0], v + AROUND_A_SPOT[1]), (0, 1))
        return (self.edges.shade(rendered, ground) / np.minimum(rendered, FAINT / 3)).clip(*POWERS)


def rendered_shade(light: LocalLight) -> np.ndarray:
    """The log RGB ratio of a small object's shadow to the level ground round it."""
    diffuse, direct = ground_irradiance(light)
    return np.log(np.maximum(UNBLOCKED * diffuse, 1e-9) / np.maximum(diffuse + direct, 1e-9))
