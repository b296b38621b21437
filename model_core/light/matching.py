"""Scaling an estimate until a known surface would look as the photo shows it."""

from dataclasses import replace

import numpy as np

from .. import colour, panorama
from ..errors import SoldNetError
from ..known_surface import KnownSurface
from ..scene import Scene

PATCH = 0.008  # of the photo's longer side, each way from the point: about a road marking's width
MAX_CLIPPED = 0.7  # the share of a patch that may be white
BLACK = 1e-3


def shown(pixels: np.ndarray, u: float, v: float) -> np.ndarray:
    """The mean linear colour around a point of an sRGB picture."""
    rows, columns = pixels.shape[:2]
    row, column = min(int(v * rows), rows - 1), min(int(u * columns), columns - 1)
    reach = max(round(PATCH * max(rows, columns)), 1)
    patch = pixels[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1].reshape(-1, 3)
    radiance = colour.bytes_to_linear(patch).mean(0)
    if (patch.min(1) >= 254).mean() > MAX_CLIPPED or colour.luminance(radiance) < BLACK:
        raise SoldNetError(
            "The photo is pure white or black there, which says nothing of the light. Choose another spot"
        )
    return np.maximum(radiance, BLACK / 10)


def matched(scene: Scene, pixels: np.ndarray, surface: KnownSurface) -> Scene:
    """The sun and the sky are scaled alike, so their ratio stays as it was estimated."""
    if scene.camera.rays(*surface.point)[2] >= 0:
        raise SoldNetError("The surface is above the horizon, so it is not on the ground. Choose a point lower down")
    wanted = np.pi * shown(pixels, *surface.point) / surface.albedo
    gain = (wanted / scene.at(*surface.point).irradiance(panorama.UP)[0]).astype(np.float32)
    light = scene.daylight
    sun = replace(light.full_sun, irradiance=light.full_sun.irradiance * gain)
    return scene.taken_in(replace(light, full_sun=sun, sky_radiance=light.sky_radiance * gain))
