"""Crops of a real panorama, scored for the sun, the light, the weather and the camera."""

import numpy as np

from ...model_core import Camera, Estimator, SoldNetError
from ...model_core.known_surface import MIN_ALBEDO, KnownSurface
from ...model_core.light import matching
from ...model_core.scene import Scene
from ...model_core.sun.sun_position import CONE_PROBABILITY
from ..data.shards import Record
from . import hint_scores
from .crops import STANDING_POINT, crop, level_views, seeded_by
from .measures import NORMALS, has_clear_sun, light_error, scene_sun_errors, sun_direction, true_irradiance, turned
from .observations import Observations


def cone_scale(estimator: Estimator, panoramas: list[Record]) -> float:
    """The factor on the estimator's sun cones that makes them hold the true sun as often as they say."""
    ratios = [
        scene_sun_errors(scene, record, yaw)["sun"] / scene.sun_cone
        for record in filter(has_clear_sun, panoramas)
        for scene, yaw, _ in level_views(estimator, record)
    ]
    return float(np.quantile(ratios, CONE_PROBABILITY)) if ratios else 1.0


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


def score_panorama(estimator: Estimator, record: Record, found: Observations) -> None:
    """Level crops give the sun and the light; tilted ones with other lenses give the camera."""
    place, kind, sunny = record["place"], record["kind"], has_clear_sun(record)
    hints_rng = seeded_by(record)
    for scene, yaw, gain in level_views(estimator, record) if sunny or kind == "hdr" else ():
        if sunny:
            error, turn, _ = scene_sun_errors(scene, record, yaw).values()
            scored = {"sun": error, "azimuth": abs(turn) <= 22.5, "cone": error <= scene.sun_cone}
            found.add(place, **{f"{kind}_{name}": value for name, value in scored.items()})
        if sunny and kind == "hdr":
            found.add(place, **hint_scores.exif_errors(hints_rng, scene, turned(sun_direction(record), -yaw)))
        if kind == "hdr":
            truth = gain * true_irradiance(record, record["ambient"], 1, yaw)
            error = light_error(scene.at(*STANDING_POINT).irradiance(NORMALS), truth)
            found.add(place, light=error, **{"light_sunny" if sunny else "light_rest": error})
            found.add(place, **_with_known_surface(scene, truth))
            if sunny or record["sunny"] is False:
                found.add(place, weather=(scene.sunny > 0.5) == sunny)
    rng = np.random.default_rng(1)
    for hfov, pitch, roll, yaw in rng.uniform((30, -25, -10, 0), (100, 25, 10, 360), (12, 4)) if kind == "hdr" else ():
        seen = estimator.estimate(crop(rng, record, Camera(hfov, pitch, roll, 4 / 3), yaw)[0]).seen_camera
        found.add(place, hfov=abs(seen.hfov - hfov), pitch=abs(seen.pitch - pitch), roll=abs(seen.roll - roll))
