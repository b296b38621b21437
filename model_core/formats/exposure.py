"""Bringing light that has no fixed white into a photo's range."""

from dataclasses import dataclass

import numpy as np

from ..colour import luminance
from .picture import Rows, Size

METERED_SIDE = 512
WHITE = 0.8  # where metering puts the 90th percentile of luminance, as for the pictures that the model learnt from
MAX_MEDIAN, MIN_MEDIAN = 0.7, 0.025  # of a photo's luminance
BRIGHT_RANGE = (0.1, 4)  # of its 90th percentile
CLIPPED_SHARE = 1e-4
KNEE = 0.6  # highlights roll off above this


@dataclass(frozen=True)
class Levels:
    """Of an even sample of the picture, but for what is quite black, as a letterbox is."""

    median: float
    bright: float  # the 90th percentile of luminance
    highlight: float  # the 99.9th percentile of each pixel's brightest channel
    peak: float
    is_clipped: bool  # whether many pixels share the peak


def measure(rows: Rows, size: Size) -> Levels:
    step = max(1, max(size) // METERED_SIDE)
    sample = np.concatenate([rows(top, top + 1)[0, ::step] for top in range(0, size[1], step)])
    sample = sample[luminance(sample) > 0]
    if not len(sample):
        return Levels(0.18, WHITE, 1, 1, False)
    median, bright = np.percentile(luminance(sample), [50, 90]).tolist()
    brightest = sample.max(1)
    highlight, peak = np.percentile(brightest, [99.9, 100]).tolist()
    return Levels(median, bright, highlight, peak, bool((brightest == peak).sum() > 2 + CLIPPED_SHARE * len(sample)))


def normal_gain(levels: Levels) -> float:
    """What to multiply a float file's values by, to expose it as a camera would; exactly 1 where it is so already.

    A finished photo that was scaled still has its white at the top of its values, and that gives its exposure back.
    A scene's own light has highlights far above white, and is metered.
    """
    peak_is_white = levels.median / levels.peak >= MIN_MEDIAN
    if 0.55 < levels.peak < 1.5 and (peak_is_white or levels.is_clipped):
        return 1
    is_normal = (
        levels.peak >= 1.5 and levels.median <= MAX_MEDIAN and BRIGHT_RANGE[0] <= levels.bright <= BRIGHT_RANGE[1]
    )
    if peak_is_white and (levels.is_clipped or not is_normal):
        return 1 / levels.peak
    return 1 if is_normal else WHITE / levels.bright


def rolled_off(linear: np.ndarray, highlight: float) -> np.ndarray:
    """An HDR photo for an ordinary screen: `highlight` comes down to white, and all below the knee stays."""
    if highlight <= 1:
        return linear
    brightest = np.maximum(np.maximum(linear[..., 0], linear[..., 1]), np.maximum(linear[..., 2], KNEE))
    over = brightest - KNEE
    shown = KNEE + over / (1 + over * (1 / (1 - KNEE) - 1 / (highlight - KNEE)))
    return linear * (shown / brightest)[..., None]
