"""The two ends of a photo's range: how its highlights roll off, and the flare and haze that lift its black."""

from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional as F

from .. import colour
from .values import Tone, Veil

DIMMEST_WHITE = 0.6
KNEES = (0.48, 0.62)  # as shares of white: for highlights that fade into it, and for those that clip
DARKEST = 0.02  # the percentile that counts as a photo's darkest
DARKEST_SURFACE = 0.012  # even that reflects this share of what a middling one does
NO_DARKS = (0.15, 0.3)  # as the darkest 3% spread over this share of the range, nothing in the photo is black
CRUSHED = 0.005  # a tone curve may put black this far under 0
MOST_TINT = 1.7  # a veil's strongest channel over its weakest
BANDS = (0, 4, 8, 16, 32, 64, np.inf)  # of distance, in camera heights
MIN_BAND_PIXELS = 300
CONVINCING = 0.4  # haze must leave no more than this share of what flare alone fails to explain
HAZES = np.concatenate([[0], np.geomspace(1e-4, 0.1, 40)])


def measure_tone(linear: np.ndarray) -> Tone:
    brightest = linear[::2, ::2].max(-1)
    white = float(np.clip(np.percentile(brightest, 99.97), DIMMEST_WHITE, 1))
    clipped, bright = ((brightest > share * white).mean() for share in (0.97, 0.7))
    return Tone(white * float(np.interp(clipped / max(bright, 0.01), (0.05, 0.5), KNEES)), white)


def measure_veil(linear: np.ndarray, distance: np.ndarray) -> Veil:
    """`distance` has the photo's size. The veil is the highest that stays under the darkest things at each distance."""
    # Averaging keeps noise, and the rings of sharpening, from passing for black.
    picture = F.avg_pool2d(torch.from_numpy(linear).permute(2, 0, 1), 3, 2, 1, count_include_pad=False)
    colours, distance = picture.flatten(1).T.numpy(), distance[::2, ::2].ravel()
    levels = colour.luminance(colours)
    darkest, dark, middle, light = np.percentile(levels, (DARKEST, 3, 50, 80))
    trust = np.interp((dark - darkest + 1e-4) / (light - darkest + 1e-4), NO_DARKS, (1, 0))
    reflected = DARKEST_SURFACE * (middle - darkest)
    floor = max(darkest - reflected, 0)
    airlight = _airlight(colours, distance)
    far = max(float(colour.luminance(airlight)), floor + 1e-3)
    black, haze = _under_the_darkest(levels - reflected, distance, floor, far)
    tint = colours[levels <= np.percentile(levels, 10 * DARKEST)].mean(0) + 1e-6
    tint = np.minimum(tint, MOST_TINT * tint.min()) / colour.luminance(tint)
    return Veil(trust * black * tint, airlight, float(trust * haze))


def _airlight(colours: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The colour of the palest sky, or with no sky of what is bright and far."""
    is_far = distance >= np.sort(distance)[-len(distance) // 20]
    weakest = colours[is_far].min(1)
    return colours[is_far][weakest >= np.percentile(weakest, 75)].mean(0)


def _under_the_darkest(levels: np.ndarray, distance: np.ndarray, floor: float, far: float) -> tuple[float, float]:
    """The luminance of black close by, and the haze."""
    bands = [(distance >= near) & (distance < beyond) for near, beyond in pairwise(BANDS)]
    bands = [band for band in bands if band.sum() >= MIN_BAND_PIXELS]
    if len(bands) < 3:
        return floor, 0
    darkest = np.maximum([np.percentile(levels[band], 5 * DARKEST) for band in bands], floor)
    darkest[darkest.argmin()] = floor
    distances = [np.median(distance[band][levels[band] <= np.percentile(levels[band], 5 * DARKEST)]) for band in bands]
    clear = np.exp(-np.outer(HAZES, distances))
    blacks = (far - (far - darkest) / np.maximum(clear, 1e-6)).min(1)
    misses = np.abs(np.sqrt((far - (far - blacks[:, None]) * clear).clip(0)) - np.sqrt(darkest)).sum(1)
    best = np.where(blacks >= -CRUSHED, misses, np.inf).argmin()
    if misses[best] > CONVINCING * misses[0]:  # far things may simply be pale
        return floor, 0
    return max(float(blacks[best]), 0), float(HAZES[best])
