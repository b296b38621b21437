"""Rendered city views, scored for the sun, and for the light and shade at their probes."""

from collections.abc import Iterable

import numpy as np

from ...model_core import Camera, Estimator
from ..data import shards
from ..data.samples import probe_ambient
from ..data.shards import Record
from . import hint_scores
from .crops import expose
from .measures import NORMALS, has_clear_sun, light_error, scene_sun_errors, sun_direction, true_irradiance
from .observations import Observations
from .photo_scores import score_shade

EDGE_MARGIN = 4  # mask cells around a ground point that must agree with it


def score_cities(estimator: Estimator, records: Iterable[Record], found: Observations) -> None:
    rng, hints_rng = np.random.default_rng(2), np.random.default_rng(3)
    for record in map(shards.unpacked, records):
        place, camera, (photo, gain) = (record["place"], Camera(**record["camera"]), expose(rng, record["photo"]))
        scene = estimator.estimate(photo, camera.hfov, camera.pitch, camera.roll)
        if sunny := has_clear_sun(record):
            found.add(place, city_sun=scene_sun_errors(scene, record)["sun"])
            found.add(place, **hint_scores.shadow_error(hints_rng, camera, record["height"], sun_direction(record)))
        for probe in map(shards.unpacked, record["probes"]):
            u, v = probe["u"], probe["v"]
            truth = gain * true_irradiance(record, probe_ambient(record, probe), probe["sun_visibility"])
            found.add(place, city_light=light_error(scene.at(u, v).irradiance(NORMALS), truth))
            if sunny:
                row, column = (np.array([v, u]) * record["sunlit"].shape).astype(int)
                around = tuple(slice(max(index - EDGE_MARGIN, 0), index + EDGE_MARGIN + 1) for index in (row, column))
                if not 0.05 < (share := record["sunlit"][around].mean()) < 0.95:
                    score_shade(scene, u, v, share > 0.5, "city", place, found)
