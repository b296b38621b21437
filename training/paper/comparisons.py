"""Tables 2 and 3, figure 6 and the three spheres: the estimator and the baselines on held-out pictures."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from tqdm import tqdm

from ...model_core import Camera, Estimator, panorama
from ...model_core.light import skies
from ...model_core.light.relight import to_maps
from ...model_core.networks.global_light import SKY_SHAPE
from ...model_core.networks.photo_net import PhotoNet, patch_grid
from ...model_core.networks.surroundings import Content
from ...model_core.sampling import resized
from ...model_core.scene import Scene
from ...model_core.sight import Sight
from ..data import shards
from ..data.samples import COLUMN, probe_ambient
from ..data.shards import Record
from ..scoring import crops, measures
from ..scoring.observations import Observations
from . import relighting
from .baseline_stages import centred
from .baselines import AZIMUTHS, Baselines, SingleCodeSky, trunk_features

OURS, REAL, SINGLE, SPREAD = "ours", "ours, real panoramas", "single code", "spread sun"
EXAMPLE_ONE_IN = 17  # views


@dataclass
class Results:
    methods: defaultdict[str, Observations] = field(default_factory=lambda: defaultdict(Observations))
    examples: list[tuple[np.ndarray, tuple[float, float], dict[str, np.ndarray]]] = field(default_factory=list)


def map_errors(name: str, estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    errors = estimate - truth
    return {f"{name} MAE": float(np.abs(errors).mean()), f"{name} RMSE": float(np.sqrt(np.square(errors).mean()))}


def _true_map(record: Record, radiance: np.ndarray, visibility: float = 1) -> np.ndarray:
    irradiance = visibility * np.array(record["sun"]["irradiance"])
    return relighting.whole_map(radiance, measures.sun_direction(record), record["sun"]["size"], irradiance)


def _points(record: Record) -> np.ndarray:
    return np.array([(probe["u"], probe["v"]) for probe in record["probes"]], np.float32)


def mean_content(estimator: Estimator, views: list[Record]) -> Content:
    """One local code and layout: the mean of those that the estimator reads at these views' probes."""
    rng, contents = np.random.default_rng(0), []
    for view in views:
        spots = estimator.estimate(crops.expose(rng, view["photo"].unpack())[0]).spots
        assert spots
        contents.append([part for part in spots.at(_points(view)).content if part is not None])
    return Content(*(torch.cat(parts).mean(0, keepdim=True) for parts in zip(*contents, strict=True)))


def _spread_sun(scene: Scene) -> np.ndarray:
    """A 64x128 map of the sun's light, shared out by the probability of each direction."""
    rows, width = SKY_SHAPE
    shares = resized(scene.sun_distribution[..., None].astype(np.float32), rows, width)
    radiance = scene.sun.irradiance * shares / shares.sum() / panorama.solid_angles(rows, width)
    return np.vstack([radiance, 0 * radiance])


@dataclass(frozen=True)
class Contestants:
    estimator: Estimator
    trunk: PhotoNet
    baselines: Baselines
    sky_coder: SingleCodeSky
    usual: Content

    @torch.inference_mode()
    def _read_baselines(
        self, sight: Sight, camera: Camera, points: np.ndarray
    ) -> tuple[np.ndarray, float, dict[str, np.ndarray]]:
        """The single code's sky and its sun's azimuth, and each local baseline's maps."""
        seen = sight.unmirrored
        rays = torch.from_numpy(camera.ray_grid(*patch_grid(camera.aspect, self.trunk.patches)))[None]
        whole, around = trunk_features(self.trunk, seen, rays, torch.from_numpy(points)[None])
        code, level, logits = self.baselines.read_sky(whole)
        headings = panorama.to_direction((np.arange(AZIMUTHS) + 0.5) * 360 / AZIMUTHS - 180, 0)
        azimuth = float(panorama.to_angles(logits[0].softmax(0).numpy() @ headings)[0])
        sky = to_maps(self.sky_coder.decode(code) * (level * seen.mean)[..., None, None])[0]
        local = self.baselines.read_points(whole.expand(len(points), -1), around[0])
        harmonics, gaussians = (to_maps(maps * seen.mean[..., None, None]) for maps in local)
        return np.roll(sky, int(azimuth // COLUMN), 1), azimuth, {"harmonics": harmonics, "Gaussians": gaussians}

    def score_view(self, record: Record, photo: np.ndarray, gain: float, results: Results) -> dict[str, np.ndarray]:
        """Adds a city view's errors, and returns the maps of its first probe."""
        place, camera, sight = record["place"], Camera(**record["camera"]), self.estimator.look(photo)
        probes, points = list(map(shards.unpacked, record["probes"])), _points(record)
        scene, (single, azimuth, local) = (
            self.estimator.read(sight, camera),
            self._read_baselines(sight, camera, points),
        )

        sun, truth = scene.sun, gain * _true_map(record, record["sky"])
        spread = _spread_sun(scene)
        domes = {
            SPREAD: (np.vstack([scene.sky, 0 * scene.sky]) + spread, sun.azimuth, sun.elevation),
            OURS: (
                relighting.whole_map(scene.sky, sun.direction, sun.size, sun.irradiance),
                sun.azimuth,
                sun.elevation,
            ),
            SINGLE: (np.vstack([single, 0 * single]), azimuth, skies.split_sun(single).sun.elevation),
        }
        for name, (dome, *angles) in domes.items():
            errors = map_errors("sky", centred(dome, angles[0]), centred(truth, record["sun"]["azimuth"]))
            errors |= map_errors("sky relighting", *map(relighting.glossy_figure, (dome, truth)))
            errors |= measures.sun_errors(angles[0], angles[1], record) if measures.has_clear_sun(record) else {}
            results.methods[name].add(place, **errors)

        assert scene.spots
        lights = scene.at_points(points)
        alike = scene.lit(scene.spots.at(points)._replace(content=self.usual.repeated(len(points))))
        maps = {
            "truth": [gain * _true_map(record, probe_ambient(record, one), one["sun_visibility"]) for one in probes],
            OURS: [light.panorama() for light in lights],
            "no visibility": [replace(light, sun_visibility=1).panorama() for light in lights],
            "constant code": [light.panorama() for light in alike],
            SPREAD: [replace(light, sun_visibility=0).panorama() + light.sun_visibility * spread for light in lights],
            **local,
        }
        for name in list(maps)[1:]:
            for estimate, true in zip(maps[name], maps["truth"], strict=True):
                relit = map_errors("local relighting", *map(relighting.glossy_figure, (estimate, true)))
                results.methods[name].add(place, **map_errors("local", estimate, true), **relit)
        return {name: values[0] for name, values in maps.items()}

    def score_panorama(self, record: Record, results: Results) -> None:
        for scene, yaw, _ in crops.views_around(self.estimator, record):
            truth = panorama.turn(_true_map(record, record["ambient"]), -yaw)
            errors = relighting.sphere_errors(scene.at(*crops.STANDING_POINT).panorama(), truth)
            if measures.has_clear_sun(record):
                errors |= measures.scene_sun_errors(scene, record, yaw)
            results.methods[REAL].add(record["place"], **errors)

    def score(self, cities: list[Record], panoramas: list[Record]) -> Results:
        results, rng = Results(), np.random.default_rng(2)
        for index, record in enumerate(tqdm([record for record in cities if record["probes"]], desc="city views")):
            photo, gain = crops.expose(rng, (record := shards.unpacked(record))["photo"])
            maps = self.score_view(record, photo, gain, results)
            if index % EXAMPLE_ONE_IN == 0:
                results.examples.append((photo, (record["probes"][0]["u"], record["probes"][0]["v"]), maps))
        for record in tqdm([record for record in panoramas if "photo" in record], desc="panoramas"):
            self.score_panorama(shards.unpacked(record), results)
        return results
