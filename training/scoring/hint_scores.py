"""How much the hints help: EXIF made up to fit a known sun, then spoilt; and clicks on a known shadow."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from ...model_core import Camera, SoldNetError, colour, panorama
from ...model_core.camera import View
from ...model_core.formats.exif import Capture
from ...model_core.light import hints_exposure
from ...model_core.scene import Scene
from ...model_core.sun import hints_exif, sun_position
from ...model_core.sun.hints_shadow import shadow_sun
from ..data import tripod
from ..data.shards import Record
from .measures import has_clear_sun

COMPASS_NOISE, DECLINATION = 5, 12  # degrees
CLICK_NOISE = 1 / 2000  # of the photo's width and height
POLE = 1.8  # metres
EXPOSURE_NOISE, LIES = 0.6, (1, 4)  # stops: of haze and of cameras; and the range of a lie, either way


def _capture(rng: np.random.Generator, sun: np.ndarray) -> Capture:
    """A random time and place that have the sun at this height, and the heading that puts it on this side."""
    azimuth, elevation = map(float, panorama.to_angles(sun))
    while True:
        place = rng.uniform(-45, 60), rng.uniform(-180, 180)
        utc = datetime(2022, 1, 1) + timedelta(days=rng.uniform(0, 365))
        bearing, height = hints_exif.solar_position(utc, place)
        if abs(height - elevation) < 0.5:
            zone = timedelta(hours=round(place[1] / 15) + int(rng.integers(2)))
            return Capture(
                utc + zone, zone, None, place, (bearing - azimuth + rng.normal(0, COMPASS_NOISE)) % 360, True
            )


def exif_errors(rng: np.random.Generator, scene: Scene, sun: np.ndarray) -> dict[str, float]:
    """The sun's error for a scene that was estimated without EXIF, had it had each kind."""
    true = _capture(rng, sun)
    assert true.heading is not None and true.clock_time
    kinds = {
        "true": true,
        "no_compass": replace(true, heading=None),
        "reversed": replace(true, heading=true.heading + 180),
        "magnetic": replace(true, heading=true.heading + rng.choice([-1, 1]) * DECLINATION),
        "no_zone": replace(true, utc_offset=None),
        "wrong_zone": replace(
            true, clock_time=true.clock_time + timedelta(hours=int(rng.choice([-9, -6, -3, -1, 1, 3, 6, 9])))
        ),
        "random": replace(
            true, clock_time=true.clock_time + timedelta(days=rng.uniform(0, 365)), heading=rng.uniform(0, 360)
        ),
    }
    cells, errors = panorama.directions(*scene.sun_distribution.shape).reshape(-1, 3), {}
    for kind, capture in kinds.items():
        fused = hints_exif.fuse(cells, scene.sun_distribution.ravel(), hints_exif.candidates(capture))[0]
        errors[f"exif_{kind}"] = float(panorama.angle_between(sun_position.centre(cells, fused), sun))
    return errors


def with_exposures(rng: np.random.Generator, scene: Scene, record: Record, gain: float) -> dict[str, Scene]:
    """A crop's scene, had its EXIF given an exposure that fits its light, and one that lies.

    A panorama's own scale is unknown, so its sun is taken to be a clear one, or its sunless sky a usual dull one.
    """
    if has_clear_sun(record):
        lux = hints_exposure.USUAL_SUN * hints_exposure.clear_day(record["sun"]["elevation"])[0]
        level = colour.luminance(np.array(record["sun"]["irradiance"]))
    else:
        lux, level = hints_exposure.DULL_GROUND[0], colour.luminance(tripod.ground_light(record))
    true = float(np.log2(lux / (gain * level) / hints_exposure.WHITE) + rng.normal(0, EXPOSURE_NOISE))
    values = {"exposed": true, "lied": true + rng.choice([-1, 1]) * rng.uniform(*LIES)}
    return {
        name: scene.taken_in(hints_exposure.weighed(scene.daylight, scene.sunny, value)[0])
        for name, value in values.items()
    }


def shadow_error(rng: np.random.Generator, camera: Camera, height: float, sun: np.ndarray) -> dict[str, float]:
    """The error from slightly inexact clicks on a pole within 15 m; nothing if no pole's shadow fits the frame."""
    view = View(camera, 0, (0, 0, height))
    for u, v in rng.uniform(0, 1, (40, 2)):
        if (foot := view.on_ground(u, v, 0)) is not None and np.linalg.norm(foot) < 15:
            points = foot + POLE * np.array([(0, 0, 0), (0, 0, 1), (0, 0, 1) - sun / sun[2]])
            clicks = np.transpose(view.project(points)) + rng.normal(0, CLICK_NOISE, (3, 2))
            try:
                return {"shadow": float(panorama.angle_between(shadow_sun(camera, *clicks), sun))}
            except SoldNetError:
                continue
    return {}
