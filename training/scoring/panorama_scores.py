"""Crops of a real panorama, scored for the sun, the light, the weather and the camera."""

import numpy as np

from ...model_core import Camera, Estimator, SoldNetError
from ...model_core.known_surface import MIN_ALBEDO, KnownSurface
from ...model_core.light import matching
from ...model_core.scene import Scene
from ...model_core.sun.sun_position import CONE_PROBABILITY
from ...model_core.sun.view_kinds import VIEWS
from ..data import tripod
from ..data.shards import Record
from . import hint_scores
from .crops import LEVEL, STANDING_POINT, crop, seeded_by, views_around
from .measures import (
    NORMALS,
    has_clear_sun,
    level_errors,
    light_error,
    scene_sun_errors,
    sun_direction,
    true_irradiance,
    turned,
)
from .observations import Observations


def _cone_ratios(estimator: Estimator, record: Record, camera: Camera) -> list[float]:
    """For views all round, the sun's error over its stated cone."""
    views = views_around(estimator, record, camera)
    return [scene_sun_errors(scene, record, yaw)["sun"] / scene.sun_cone for scene, yaw, _ in views]


def cone_scales(estimator: Estimator, panoramas: list[Record]) -> list[float]:
    """For each of VIEWS, the factor on the estimator's sun cones that makes them hold the sun as often as they say."""
    sunny = [record for record in panoramas if has_clear_sun(record) and record["kind"] != "street"]
    ratios = ([_cone_ratios(estimator, record, camera) for record in sunny] for camera in VIEWS.values())
    return [float(np.quantile(found, CONE_PROBABILITY)) if found else 1.0 for found in ratios]


def _with_known_surface(scene: Scene, truth: np.ndarray) -> dict[str, float]:
    """The light error, given the albedo that the ground at the standing point has under the tripod's light."""
    assert scene.spots
    pixels, on_ground = scene.spots.sight.photo.pixels, truth[NORMALS[:, 2].argmax()]
    try:
        albedo = (np.pi * matching.shown(pixels, *STANDING_POINT) / on_ground).clip(MIN_ALBEDO, 1)
    except SoldNetError:
        return {}
    matched = matching.matched(scene, pixels, KnownSurface.of((STANDING_POINT, albedo)))
    return {"light_surface": light_error(matched.at(*STANDING_POINT).irradiance(NORMALS), truth)}


def _score_light(scene: Scene, record: Record, yaw: float, gain: float, found: Observations) -> None:
    """The truth is the light at the tripod, so under a clear sun only a spot that is sunlit like it counts."""
    sunny = has_clear_sun(record)
    if sunny and not tripod.is_lit_alike(record, LEVEL.rays(*STANDING_POINT, yaw)):
        return
    truth = gain * true_irradiance(record, record["ambient"], 1, yaw)
    estimate = scene.at(*STANDING_POINT).irradiance(NORMALS)
    error = light_error(estimate, truth)
    found.add(record["place"], light=error, **{"light_sunny" if sunny else "light_rest": error})
    found.add(record["place"], **level_errors(estimate, truth), **_with_known_surface(scene, truth))
    rng = np.random.default_rng([int(yaw), *record["name"].encode()])
    for name, hinted in hint_scores.with_exposures(rng, scene, record, gain).items():
        found.add(record["place"], **{name: light_error(hinted.at(*STANDING_POINT).irradiance(NORMALS), truth) - error})


def score_cones(estimator: Estimator, record: Record, found: Observations) -> None:
    for name, camera in VIEWS.items():
        found.extend(record["place"], **{f"cone {name}": np.array(_cone_ratios(estimator, record, camera)) <= 1})


def score_panorama(estimator: Estimator, record: Record, found: Observations) -> None:
    """Level crops give the sun and the light; tilted ones with other lenses give the camera."""
    place, kind, sunny = record["place"], record["kind"], has_clear_sun(record)
    hints_rng, record = seeded_by(record), tripod.with_ground(record)
    for scene, yaw, gain in views_around(estimator, record) if sunny or kind == "hdr" else ():
        if sunny:
            error, turn, _ = scene_sun_errors(scene, record, yaw).values()
            scored = {"sun": error, "azimuth": abs(turn) <= 22.5, "cone": error <= scene.sun_cone}
            found.add(place, **{f"{kind}_{name}": value for name, value in scored.items()})
        if sunny and kind == "hdr":
            found.add(place, **hint_scores.exif_errors(hints_rng, scene, turned(sun_direction(record), -yaw)))
        if kind == "hdr":
            _score_light(scene, record, yaw, gain, found)
            if sunny or record["sunny"] is False:
                found.add(place, weather=(scene.sunny > 0.5) == sunny)
    rng = np.random.default_rng(1)
    for hfov, pitch, roll, yaw in rng.uniform((30, -25, -10, 0), (100, 25, 10, 360), (12, 4)) if kind == "hdr" else ():
        seen = estimator.estimate(crop(rng, record, Camera(hfov, pitch, roll, 4 / 3), yaw)[0]).seen_camera
        found.add(place, hfov=abs(seen.hfov - hfov), pitch=abs(seen.pitch - pitch), roll=abs(seen.roll - roll))
