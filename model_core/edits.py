"""The limits and the arithmetic of edits, which the API, the command line and Blender's panel share."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from . import colour
from .errors import SoldNetError
from .lighting import SKY_SHAPE

# name: lowest, highest, what it means
NUMBERS = {
    "sun_azimuth": (-360, 360, "Degrees to the right of the camera's heading"),
    "sun_elevation": (0, 90, "Degrees above the horizon"),
    "sun_gain": (0, 1000, "Multiplies the sun, and the light that it bounces"),
    "sun_size": (0, 90, "The sun's width in degrees: a wider sun casts softer shadows"),
    "sky_gain": (0, 1000, "Multiplies the sky, and the light that it bounces"),
    "sun_visibility": (0, 1, "0 puts every spot in shade, and 1 in the sun"),
    "exposure": (-20, 20, "Stops added to all the light"),
}
TINTS = {
    "sun_tint": "Filters the sun's colour, and keeps its strength",
    "sky_tint": "Filters the sky's colour, and keeps its strength",
}
DONORS = {
    "sun_from": "Take the sun's strength, colour and size from an HDR panorama or another photo",
    "sky_from": "Take the sky's shape and colour from an HDR panorama or another photo",
    "local_from": "Take the ground and the surroundings from an HDR panorama or another photo",
}


@dataclass(frozen=True)
class Edits:
    """The edits that are plain values, checked. The defaults change nothing."""

    sun_azimuth: float | None = None
    sun_elevation: float | None = None
    sun_gain: float = 1
    sun_tint: ArrayLike | None = None
    sun_size: float | None = None
    sky_gain: float = 1
    sky_tint: ArrayLike | None = None
    sky_shape: np.ndarray | None = None
    sun_visibility: float | None = None
    exposure: float = 0
    sunny: bool | None = None

    def __post_init__(self) -> None:
        for name in NUMBERS:
            check(name, getattr(self, name))
        for name in TINTS:
            tinted(np.ones(3), getattr(self, name), name)
        if self.sky_shape is not None:
            _check_shape(self.sky_shape)

    @property
    def are_none(self) -> bool:
        return all(np.array_equal(getattr(self, one.name), getattr(Edits, one.name)) for one in fields(self))


def _check_shape(shape: np.ndarray) -> None:
    if np.shape(shape) != SKY_SHAPE or not (np.isfinite(shape).all() and np.min(shape) >= 0 and np.any(shape)):
        raise SoldNetError(f"sky_shape must be a {SKY_SHAPE} array of brightness, as in `scene.factors`")


def check(name: str, value: float | None) -> None:
    low, high, _ = NUMBERS[name]
    if value is not None and not (isinstance(value, int | float | np.number) and low <= value <= high):
        raise SoldNetError(f"{name} must be a number from {low} to {high}, not {value!r}")


def tinted(light: np.ndarray, tint: ArrayLike | None, name: str) -> np.ndarray:
    """RGB light through a filter, at its old luminance."""
    if tint is None:
        return light
    problem = SoldNetError(f"{name} must be three numbers, none negative and not all 0, not {tint!r}")
    try:
        rgb = np.asarray(tint, np.float32).reshape(3)
    except (TypeError, ValueError) as error:
        raise problem from error
    if not (np.isfinite(rgb).all() and rgb.min() >= 0 and rgb.any()):
        raise problem
    return light * rgb * (colour.luminance(light) / max(colour.luminance(light * rgb), np.float32(1e-20)))
