"""Whether a photo is outside what the model knows: the outdoors, by day."""

from dataclasses import replace

import numpy as np

from .camera import Window
from .colour import luminance
from .photo import Photo, as_photo

BLANK = "The photo is blank, so it says nothing about the light."
_GUESS = "SOLD-Net knows only outdoor daylight, so the light is a guess."
DIM = f"The camera's exposure is that of night or indoors. {_GUESS}"
DARK = f"The photo looks like night or a dark room. {_GUESS}"
WALLED = f"The photo looks like indoors: it shows walls, and no open ground. {_GUESS}"

SIDE = 96
MIN_CONTRAST = 6  # sRGB levels, as are the thresholds in `_is_dark`
# Exposure values: rooms are 5 to 8, deep shade and the minutes after sunset 9 to 11, daylight 12 to 16.
MIN_DAYLIGHT, SURE_DAYLIGHT = 8, 10


def doubt(photo: Photo) -> str | None:
    """A sentence on why the estimate should not be trusted, or None."""
    inside = replace(photo, pixels=Window(*photo.content).cut(photo.pixels))
    pixels = as_photo(inside, SIDE).pixels.astype(np.float32)
    levels, exposure = luminance(pixels), photo.exposure_value
    if np.ptp(np.percentile(levels, [0.2, 99.8])) < MIN_CONTRAST:
        return BLANK
    if exposure is not None and exposure < MIN_DAYLIGHT:
        return DIM
    if exposure is not None and exposure >= SURE_DAYLIGHT:
        return None
    if _is_dark(levels):
        return DARK
    return WALLED if _is_walled(levels) and not _has_plants(pixels) else None


def _is_dark(levels: np.ndarray) -> bool:
    """Dark nearly all over, or dark with a black sky. A sunset has a dark ground, but a bright sky."""
    median, bright = np.percentile(levels, [50, 90])
    sky = np.percentile(levels[: max(1, len(levels) // 4)], 80)
    return bool((median < 35 and bright < 70) or (median < 60 and sky < 25))


def _is_walled(levels: np.ndarray) -> bool:
    """Smooth surfaces whose upright edges run from top to bottom. Outdoors, sky and ground cut them off."""
    if min(levels.shape) < 16:
        return False
    down, across = np.abs(np.gradient(np.log(levels + 15)))
    slope = np.hypot(down, across)
    edges = np.minimum(slope, 0.25) * (slope > 0.04)
    upright = edges * (across > 4 * down)
    halves = zip(np.array_split(upright, 2), np.array_split(edges, 2), strict=True)
    upper, lower = (part.sum() / (whole.sum() + 1) for part, whole in halves)
    return bool(upper > 0.33 and lower > 0.2 and np.median(slope) < 0.08)


def _has_plants(pixels: np.ndarray) -> bool:
    red, green, blue = np.moveaxis(pixels, -1, 0)
    return bool(((green > 1.25 * blue) & (green > 0.95 * red) & (green > 25)).mean() > 0.05)
