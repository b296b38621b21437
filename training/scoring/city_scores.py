"""Rendered city views, scored for the sun, for their shape, and for the light and shade at their probes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...model_core import Camera, Estimator
from ...model_core.networks.surroundings import Content
from ...model_core.scene import Scene
from ...model_core.spots import Spots
from ..data import shards
from ..data.samples import probe_ambient
from ..data.shards import Record
from . import hint_scores
from .crops import expose
from .measures import NORMALS, has_clear_sun, light_error, scene_sun_errors, sun_direction, true_irradiance
from .observations import Observations
from .photo_scores import score_shade
from .shape_scores import score_geometry

EDGE_MARGIN = 4  # mask cells around a ground point that must agree with it
SKY_CELLS_ONE_IN = 37  # of a map's upper half are scored


def _score_mask(scene: Scene, record: Record, u: float, v: float, found: Observations) -> None:
    row, column = (np.array([v, u]) * record["sunlit"].shape).astype(int)
    around = tuple(slice(max(index - EDGE_MARGIN, 0), index + EDGE_MARGIN + 1) for index in (row, column))
    if not 0.05 < (share := record["sunlit"][around].mean()) < 0.95:
        score_shade(scene, u, v, share > 0.5, "city", record["place"], found)


def _score_skyline(silhouette: np.ndarray, probe: Record, place: str, found: Observations) -> None:
    solid, truly_solid = (
        maps[: len(maps) // 2].ravel()[::SKY_CELLS_ONE_IN] > 0.5 for maps in (silhouette, probe["silhouette"])
    )
    found.extend(place, found_solid=solid[truly_solid], found_sky=~solid[~truly_solid])


class _Probed(NamedTuple):
    """A probe, as the estimator read its spot."""

    place: str
    scene: Scene
    spot: Spots
    truth: np.ndarray

    def error(self, content: Content) -> float:
        (light,) = self.scene.lit(self.spot._replace(content=content))
        return light_error(light.irradiance(NORMALS), self.truth)


def _score_probes(scene: Scene, record: Record, gain: float, found: Observations) -> Iterator[_Probed]:
    """Yields those that are in shade on a sunny day."""
    assert scene.spots
    place = record["place"]
    for probe in map(shards.unpacked, record["probes"]):
        truth = gain * true_irradiance(record, probe_ambient(record, probe), probe["sun_visibility"])
        probed = _Probed(place, scene, scene.spots.at(np.array([(probe["u"], probe["v"])])), truth)
        found.add(place, city_light=(error := probed.error(probed.spot.content)))
        _score_skyline(scene.relighter.silhouettes(probed.spot.content)[0], probe, place, found)
        if not has_clear_sun(record):
            continue
        _score_mask(scene, record, probe["u"], probe["v"], found)
        if probe["sun_visibility"] > 0.5:
            found.add(place, city_light_sun=error)
        else:
            found.add(place, city_light_shade=error)
            yield probed


def score_cities(estimator: Estimator, records: Iterable[Record], found: Observations) -> None:
    rng, hints_rng = np.random.default_rng(2), np.random.default_rng(3)
    shaded: list[_Probed] = []
    for record in map(shards.unpacked, records):
        camera, (photo, gain) = Camera(**record["camera"]), expose(rng, record["photo"])
        scene = estimator.estimate(photo, camera.hfov, camera.pitch, camera.roll)
        if has_clear_sun(record):
            shadow = hint_scores.shadow_error(hints_rng, camera, record["height"], sun_direction(record))
            found.add(record["place"], city_sun=scene_sun_errors(scene, record)["sun"], **shadow)
        if "distance" in record:
            score_geometry(scene.geometry, record, found)
        shaded += _score_probes(scene, record, gain, found)
    # The surroundings of a shaded spot elsewhere show how much a spot's own are worth.
    for index, probed in enumerate(shaded):
        found.add(probed.place, city_light_swapped=probed.error(shaded[index - len(shaded) // 2].spot.content))
