"""Bringing light that has no fixed white into a photo's range."""

from dataclasses import dataclass

import numpy as np

from ..colour import luminance
from .picture import Rows, Size

METERED_SIDE = 512
WHITE = 0.8  # where metering puts the 90th percentile of luminance, as for the pictures that the model learnt from
# A normal exposure has a median luminance up to this, a 90th percentile in this range, and a peak over this.
MAX_MEDIAN, BRIGHT_RANGE, MIN_PEAK = 0.7, (0.1, 4), 0.3
PEAK_RANGE = (0.55, 1.5)  # of a finished photo that has not been scaled
CLIPPED_SHARE = 1e-4
MAX_LEVELS = 400  # of 8 bits, where rounding has split some
ROUNDING, INTERVALS_PER_STOP = 4e-4, 256  # neighbouring 8-bit levels are at least three intervals apart
KNEE_RANGE = (0.18, 0.8)  # where highlights begin to roll off
FLAT_TOP = 0.9


@dataclass(frozen=True)
class Levels:
    """Of an even sample of the picture, but for what is quite black, as a letterbox is."""

    median: float
    bright: float  # the 90th percentile of luminance
    highlight: float  # the 99.9th percentile of each pixel's brightest channel
    peak: float
    is_finished: bool  # whether it is a developed photo, whose peak is its white, and not a scene's own light


def measure(rows: Rows, size: Size) -> Levels:
    step = max(1, max(size) // METERED_SIDE)
    sample = np.concatenate([rows(top, top + 1)[0, ::step] for top in range(0, size[1], step)])
    sample = sample[luminance(sample) > 0]
    if not len(sample):
        return Levels(0.18, WHITE, 1, 1, False)
    median, bright = np.percentile(luminance(sample), [50, 90]).tolist()
    brightest = sample.max(1)
    highlight, peak = np.percentile(brightest, [99.9, 100]).tolist()
    at_peak = brightest > peak * (1 - ROUNDING)
    was_bytes = _has_steps(brightest) and bright > 0.08 * peak
    is_clipped = at_peak.sum() > 2 + CLIPPED_SHARE * len(sample) and bright > 0.2 * peak
    has_gap = brightest[~at_peak].max(initial=0) < 0.8 * peak  # the peak is a lamp, say, put into the picture
    return Levels(median, bright, highlight, peak, bool((was_bytes or is_clipped) and not has_gap))


def _has_steps(values: np.ndarray) -> bool:
    """Whether they lie on a few hundred levels with gaps between, as 8 bits do even after a change of primaries."""
    filled = np.unique(np.round(np.log2(values[values >= np.percentile(values, 20)]) * INTERVALS_PER_STOP))
    return bool(len(filled) < min(np.ptp(filled) / 2, len(values) / 8, MAX_LEVELS))


def normal_gain(levels: Levels) -> float:
    """What to multiply a float file's values by, to expose it as a camera would; exactly 1 where it is so already.

    A finished photo that was scaled gets its white back. A scene's own light is metered.
    """
    if levels.is_finished:
        return 1 if PEAK_RANGE[0] < levels.peak < PEAK_RANGE[1] else 1 / levels.peak
    if levels.peak > MIN_PEAK and levels.median <= MAX_MEDIAN and BRIGHT_RANGE[0] <= levels.bright <= BRIGHT_RANGE[1]:
        return 1
    return 1 if 0.9 < levels.peak <= 1 and levels.bright > 0.03 else WHITE / levels.bright  # a dark or a pale photo


def rolled_off(linear: np.ndarray, levels: Levels) -> np.ndarray:
    """An HDR photo for an ordinary screen: its highlights come down to white, and all below a knee stays.

    The more of the picture is above white, the wider the range that is rolled off, so a bright sky keeps its clouds.
    """
    if levels.highlight <= 1:
        return linear
    if levels.median > 1 and levels.bright > FLAT_TOP * levels.highlight:  # an ordinary picture, with a brighter white
        return linear / np.float32(levels.highlight)
    excess = max(levels.bright, 1)
    knee, top = max(KNEE_RANGE[0], KNEE_RANGE[1] / excess**2), min(levels.highlight * excess, levels.peak)
    brightest = np.maximum(np.maximum(linear[..., 0], linear[..., 1]), np.maximum(linear[..., 2], knee))
    over = brightest - knee
    shown = knee + over / (1 + over * (1 / (1 - knee) - 1 / (top - knee)))
    return linear * (shown / brightest)[..., None]
