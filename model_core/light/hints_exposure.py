"""The light's level from a photo's EXIF exposure, which says how bright its white was, and from how bright daylight is.

Edits and a phone's tone mapping make that exposure lie, so each account of the gap between it and the estimate is
weighed by how well it fits. Levels are in stops.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import colour
from .relight import Daylight, sun_gate

WHITE = 0.85  # cd/m² at an exposure value of 0
MAX_SUN_SHARE = 0.96  # of the upper hemisphere's light, under the clearest sky
TOLERANCE = 1.5  # of cameras' meters, on the strongest sun that there can be
USUAL_SUN = 0.85  # of a clear one
SKY_PER_SUN_ERROR = 0.5  # the correlation of the network's two errors
SKY_ERROR, DAYLIGHT_SPREAD = 0.4, np.array([0.45, 0.75])  # the network's; and how real suns and skies vary
# Lux on open level ground and its spread, with the sun out and without. `DOUBT` is the density of any level at all.
SUNNY_GROUND, DULL_GROUND, DOUBT = (60_000, 1.0), (12_000, 1.5), 0.08


class Account(NamedTuple):
    weight: float
    sun_error: float  # the network's
    exposure_error: float


USUAL, WRONG_SUN, WRONG_EXPOSURE = Account(0.6, 0.5, 0.5), Account(0.03, 1.8, 0.5), Account(0.37, 0.5, 2.5)


def white(exposure_value: float) -> float:
    """The cd/m² of a linear value of 1, and the lux of an irradiance of 1."""
    return WHITE * 2**exposure_value


def clear_day(elevation: float) -> tuple[float, float]:
    """The lux of a clear sun on a surface that faces it, and of its sky on level ground."""
    height = math.sin(math.radians(max(elevation, 5)))
    return 127_500 * math.exp(-0.21 / height), 800 + 19_000 * height**0.5


def _lux(light: Daylight, exposure_value: float) -> np.ndarray:
    """Of the sun and of the sky."""
    levels = np.array([colour.luminance(light.full_sun.irradiance), np.pi * light.level])
    return white(exposure_value) * np.maximum(levels, 1e-9)


def _scaled(light: Daylight, sun_gain: float, sky_gain: float = 1) -> Daylight:
    sun = replace(light.full_sun, irradiance=light.full_sun.irradiance * np.float32(sun_gain))
    return replace(light, full_sun=sun, sky_radiance=light.sky_radiance * np.float32(sky_gain))


def _possible(light: Daylight) -> Daylight:
    """With a sun no stronger against its sky than air allows."""
    most = MAX_SUN_SHARE / (1 - MAX_SUN_SHARE) * 2 * np.pi * light.level
    return _scaled(light, min(most / max(float(colour.luminance(light.full_sun.irradiance)), 1e-9), 1))


def _sunny_evidence(light: Daylight, exposure_value: float) -> float:
    """What to add to the log odds of a sunny day."""
    sun, sky = _lux(light, exposure_value)
    ground = sky + light.weather * sun * max(light.full_sun.direction[2], 0)
    sunny, dull = (
        math.exp(-0.5 * (math.log2(ground / lux) / spread) ** 2) / (spread * math.sqrt(2 * math.pi)) + DOUBT
        for lux, spread in (SUNNY_GROUND, DULL_GROUND)
    )
    return math.log(sunny / dull) / 2  # halved, since the level that it rests on came from the same picture


def _explain(account: Account, gaps: np.ndarray) -> tuple[float, np.ndarray]:
    """How well an account fits the gaps in the sun and the sky, and the network's part in them."""
    shared = SKY_PER_SUN_ERROR * USUAL.sun_error * SKY_ERROR
    network = np.array([[account.sun_error**2, shared], [shared, SKY_ERROR**2]])
    total = network + np.diag(DAYLIGHT_SPREAD**2) + account.exposure_error**2
    solved = np.linalg.solve(total, gaps)
    return math.log(account.weight) - (gaps @ solved + math.log(np.linalg.det(total))) / 2, network @ solved


def _levelled(light: Daylight, exposure_value: float) -> Daylight:
    """A sunny day is drawn towards a real one. A dull day may be of any darkness, so it is left alone."""
    lux, (clear_sun, clear_sky) = _lux(light, exposure_value), clear_day(light.full_sun.elevation)
    gaps = np.log2(lux / (USUAL_SUN * clear_sun, clear_sky))
    fits, errors = zip(*(_explain(account, gaps) for account in (USUAL, WRONG_SUN, WRONG_EXPOSURE)), strict=True)
    odds = np.exp(np.array(fits) - max(fits))
    odds /= odds.sum()
    sun_gain, sky_gain = 2 ** -(light.weather * odds @ np.array(errors))
    if odds[2] < 0.5:
        sun_gain = min(sun_gain, TOLERANCE * clear_sun / lux[0])
    return _scaled(light, sun_gain, sky_gain)


def weighed(light: Daylight, sunny: float, exposure_value: float | None) -> tuple[Daylight, float]:
    """The network's daylight and its probability of sun, after what is known of real ones."""
    if exposure_value is not None:
        odds = sunny * math.exp(_sunny_evidence(light, exposure_value))
        sunny = odds / (odds + 1 - sunny)
        light = _levelled(replace(light, weather=float(sun_gate(np.float32(sunny)))), exposure_value)
    return _possible(light), sunny
