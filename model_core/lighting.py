"""Lighting as plain values. Radiance is linear Rec.709, in the photo's own exposure."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from . import panorama
from .errors import SoldNetError

USUAL_POINT = (0.5, 0.8)  # where an object stands, unless told
PROBE_HEIGHT = 0.25  # metres above the surface point at which local light is found
MAP_ROWS = 64  # of the maps that the networks make
SKY_SHAPE = (MAP_ROWS // 2, 2 * MAP_ROWS)  # their upper hemisphere
MAX_MAP_HEIGHT = 4096


@dataclass(frozen=True, eq=False)
class Sun:
    """The sun before anything in the scene shades it. Angles are degrees."""

    azimuth: float
    elevation: float
    irradiance: np.ndarray  # RGB on a surface that faces it; near 0 when overcast
    size: float  # angular diameter, which haze widens

    @property
    def direction(self) -> np.ndarray:
        """The unit vector towards the sun."""
        return panorama.to_direction(self.azimuth, self.elevation)


class Reflections(Protocol):
    def sharpen(self, smooth: np.ndarray, height: int) -> np.ndarray:
        """A new float32 (height, 2 * height, 3) map of sharp surroundings, with the light of a smooth one."""
        ...


@dataclass(frozen=True, eq=False)
class FactorMap:
    """Reflections that are already worked out, as a factor on the smooth map."""

    factor: np.ndarray  # (rows, 2 * rows, 3)

    def sharpen(self, smooth: np.ndarray, height: int) -> np.ndarray:
        return panorama.refit(self.factor * panorama.interpolate(smooth, self.factor.shape[1]), 2 * height)


@dataclass(frozen=True, eq=False)
class LocalLight:
    """The light at one spot: the sum of two maps and of the sun, dimmed by its visibility."""

    sun: Sun
    sun_visibility: float  # 0 shade .. 1 sun
    sky_lit: np.ndarray  # (64, 128, 3) the open sky, and the surroundings as it lights them
    sun_lit: np.ndarray  # (64, 128, 3) sunlight that the surroundings reflect
    reflections: Reflections | None = field(default=None, repr=False)

    def panorama(self, height: int = 64, *, sun: bool = True) -> np.ndarray:
        """A float32 (height, 2 * height, 3) map. Pass `sun=False` when a lamp stands for the sun.

        Up to 64 rows it is the light alone, which is quick. A taller one shows sharp surroundings, with the same light.
        """
        if not isinstance(height, int | np.integer) or not 1 <= height <= MAX_MAP_HEIGHT:
            raise SoldNetError(f"A map's height must be a whole number from 1 to {MAX_MAP_HEIGHT}, not {height!r}")
        smooth = self.sky_lit + self.sun_lit
        if self.reflections and height > MAP_ROWS:
            radiance = self.reflections.sharpen(smooth, int(height))
        else:
            radiance = panorama.resize(smooth, 2 * height)
        if sun:
            panorama.add_disc(radiance, self.sun.direction, self.sun.size, self.sun.irradiance * self.sun_visibility)
        return radiance

    def irradiance(self, normals: np.ndarray) -> np.ndarray:
        """(n, 3) RGB irradiance on surfaces with these (n, 3) normals."""
        facing = np.maximum(normals @ self.sun.direction, 0)[:, None]
        direct = facing * self.sun.irradiance * self.sun_visibility
        return panorama.irradiance(self.sky_lit + self.sun_lit, normals) + direct
