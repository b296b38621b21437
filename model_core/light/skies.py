"""Take a real panorama apart into its sun, its sky and its scenery."""

from dataclasses import dataclass

import numpy as np

from .. import colour, panorama
from ..lighting import Sun
from ..sun import sun_shape

SUN_RADIUS = 5.0  # degrees around the brightest spot that count as the sun
GLOW = 20.0  # the sky keeps the sun's glow up to this many times its own mean radiance
SUNNY_SHARE = 0.3
FAINT_SHARE = 0.1  # below this the brightest spot is not a sun
MASK_WIDTH = 256


@dataclass(frozen=True, eq=False)
class Sky:
    """Distant light: a map without its sun, and that sun."""

    radiance: np.ndarray  # the whole sphere, or its upper half
    sun: Sun
    patch: np.ndarray  # the sun's shape, as `sun_shape` lays it out
    share: float  # of the upper hemisphere's light, within SUN_RADIUS of the sun

    @property
    def upper(self) -> np.ndarray:
        return self.radiance[: self.radiance.shape[1] // 4]


def split_sun(radiance: np.ndarray) -> Sky:
    """Cut the sun out of a map. What is cut out and what is left add up to the whole."""
    rows, width = radiance.shape[1] // 4, radiance.shape[1]
    rays, areas = panorama.directions(rows, width), panorama.solid_angles(rows, width)[..., 0]
    bright = colour.luminance(radiance[:rows])
    coarse = colour.luminance(panorama.resize(radiance[:rows], MASK_WIDTH))
    spot = panorama.directions(*coarse.shape).reshape(-1, 3)[coarse.argmax()]
    near = rays @ spot > np.cos(np.radians(SUN_RADIUS))
    light = bright * areas
    ceiling = GLOW * light[~near].sum() / (2 * np.pi)

    cut = np.where(near, np.maximum(1 - ceiling / np.maximum(bright, 1e-12), 0), 0).astype(np.float32)
    weights = (cut * light)[near]
    direction, patch = spot, sun_shape.disc(sun_shape.CLEAR_SIZE)
    if weights.any():
        direction = weights @ rays[near]
        direction /= np.linalg.norm(direction)
        patch = sun_shape.gather(rays[near] @ panorama.tangents(direction).T, weights)
    rest = radiance.copy()
    rest[:rows] *= 1 - cut[..., None]
    azimuth, elevation = map(float, panorama.to_angles(direction))
    sun = Sun(azimuth, elevation, panorama.energy(radiance[:rows] * cut[..., None]), sun_shape.size(patch))
    return Sky(rest, sun, patch, float(light[near].sum() / light.sum()))


def sky_mask(upper: np.ndarray) -> np.ndarray:
    """(MASK_WIDTH / 4, MASK_WIDTH, 1) share of each pixel that is open sky rather than scenery.

    Sky is bright in the blue channel, or else smooth and bluish. Under scenery it must be both bright and blue.
    """
    fine = panorama.resize(upper, 2 * MASK_WIDTH)
    red, blue = fine[..., 0], fine[..., 2]
    level = np.percentile(blue[: len(blue) * 3 // 4], 75)
    level = max(level, 0.25 * np.percentile(blue, 98))
    bright = (blue > 0.3 * level) & ((blue > 0.8 * red) | (blue > level))
    slope = np.hypot(*np.gradient(np.log(blue + 1e-3 * level)))
    bright |= (blue > 0.03 * level) & (blue > 1.1 * red) & (slope < 0.06)
    blocked_above = np.cumsum(~bright, axis=0) > 2
    sky = bright & (~blocked_above | ((blue > 0.6 * level) & (blue > red)))
    return panorama.resize(sky[..., None].astype(np.float32), MASK_WIDTH)


def open_sky(upper: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The sky's radiance, unmixed with the scenery that shares its pixels, and the mask, at this width."""
    fine = sky_mask(upper)
    mask = panorama.resize(fine, width)
    return panorama.resize(upper * panorama.resize(fine, upper.shape[1]), width) / np.maximum(mask, 0.05), mask


def openness(mask: np.ndarray) -> float:
    """The share of the upper hemisphere that is sky."""
    return float(panorama.energy(mask)[0] / (2 * np.pi))
