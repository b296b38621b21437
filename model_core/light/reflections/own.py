"""A real panorama as the surroundings that a map shows."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

import numpy as np
from torch import Tensor

from ... import colour, panorama
from ...errors import SoldNetError
from ...formats import decoding, map_files
from .. import skies
from ..relight import Daylight
from .layers import enlarged_map, planes, scaled

WIDTH = 2048  # wider panoramas are reduced to this
HIGHLIGHT = 4  # the most that its sky keeps, over the estimate's in that direction: more would be a second sun


@dataclass(frozen=True, eq=False)
class OwnPanorama:
    radiance: np.ndarray  # linear, at any exposure
    follows_sun: bool  # whether it is turned until its sun, if it has a clear one, is at the estimated azimuth

    @classmethod
    def of(cls, radiance: np.ndarray, follows_sun: bool = False) -> "OwnPanorama":
        return cls(panorama.resize(radiance, min(radiance.shape[1], WIDTH)), follows_sun)

    @classmethod
    def read(cls, source: map_files.MapSource | np.ndarray) -> "OwnPanorama":
        """From a 2:1 picture: an HDR file, a JPEG or any other photo format, their bytes, or a linear array."""
        radiance = map_files.checked(source) if isinstance(source, np.ndarray) else _decode(source)
        if not radiance.any():
            raise SoldNetError("The panorama to reflect is black")
        return cls.of(radiance, follows_sun=True)

    @cached_property
    def _split(self) -> skies.Sky:
        return skies.split_sun(self.radiance + np.float32(1e-4 * self.radiance.mean()))

    @cached_property
    def _sky_mask(self) -> np.ndarray:
        upper = skies.sky_mask(self._split.upper)
        return np.concatenate([upper, np.zeros_like(upper)])

    def draw(self, daylight: Daylight, smooth: np.ndarray, rows: int) -> tuple[Tensor, Tensor]:
        """As `PhotoSurroundings.draw`."""
        split = self._split
        is_turned = self.follows_sun and split.share >= skies.FAINT_SHARE
        columns = round(is_turned * (daylight.sun.azimuth - split.sun.azimuth) * rows / 180)
        radiance, is_sky = (
            scaled(planes(picture), rows, 2 * rows).roll(columns, 2) for picture in (split.radiance, self._sky_mask)
        )
        level = colour.luminance(panorama.energy(smooth)) / colour.luminance(panorama.energy(split.radiance))
        radiance *= float(level)
        estimate = planes(colour.luminance(smooth)[..., None])
        ceiling = HIGHLIGHT * enlarged_map(estimate.clamp(min=float(estimate.mean())), rows)
        return radiance * (ceiling / radiance.amax(0).clamp(min=1e-30)).clamp(max=1), is_sky[0]


def _decode(source: map_files.MapSource) -> np.ndarray:
    name = "the panorama" if isinstance(source, bytes) else f"'{source}'"
    try:
        data = source if isinstance(source, bytes) else Path(source).read_bytes()
        if not data.startswith((map_files.EXR_MAGIC, map_files.RADIANCE_MAGIC)):
            with decoding.opened(BytesIO(data), WIDTH) as picture:
                return map_files.checked(colour.bytes_to_linear(decoding.stored_pixels(picture, WIDTH)[0]))
    except (OSError, SoldNetError) as error:
        raise SoldNetError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}") from error
    return map_files.read_map(source)
