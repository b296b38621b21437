"""Training pictures for the surroundings network, each with the true light at several of its spots."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...model_core import Camera, panorama
from ...model_core.networks.backbone import PATCH
from ...model_core.networks.photo_net import patch_grid
from ...model_core.networks.shape_net import lens
from ...model_core.sampling import resample
from . import shards, tripod, views
from .develop import develop, remixed
from .samples import COLUMN, Sample, aim_in_panorama, moved_point, random_sun_gain, reframe, tripod_points
from .shards import OldCities, Record

SPOTS, MAP_WIDTH = 4, 64  # the maps are halved, which averages the probes' noise
REAL_SHARE, REAL_WEIGHT = 0.2, 0.5
WHOLE_SHARE = 0.5  # of city views are not cropped, since a crop loses some of their spots
LAYERS = ("sky_lit", "sun_lit", "other_sky_lit", "other_sun_lit")
MAPS = (*LAYERS, "ambient", "silhouette")


def _halved(maps: np.ndarray) -> np.ndarray:
    return panorama.resize(np.atleast_3d(maps), MAP_WIDTH)


def _probed(record: Record, name: str) -> np.ndarray:
    return np.stack([_halved(probe[name].unpack()) for probe in record["probes"]])


def _levels(record: Record) -> dict[str, np.ndarray]:
    """What each layer of a view's probes is lit by."""
    return {"sky_lit": panorama.energy(record["sky"].unpack()), "sun_lit": np.array(record["sun"]["irradiance"])}


def _sun_direction(record: Record, yaw: float) -> np.ndarray:
    return panorama.to_direction(record["sun"]["azimuth"] - yaw, record["sun"]["elevation"])


def _label_city(record: Record, camera: Camera, yaw: float, sun_gain: np.ndarray) -> Record:
    """The other lighting's layers are scaled to this one's sky and sun."""
    other, gains = record.get("other", record), {"sky_lit": 1, "sun_lit": sun_gain}
    own_levels, other_levels = _levels(record), _levels(other)
    labels: Record = {name: _probed(record, name) * gain for name, gain in gains.items()}
    for name, gain in gains.items():
        labels[f"other_{name}"] = _probed(other, name) * gain * own_levels[name] / (other_levels[name] + 1e-6)
    silhouette, sky = _probed(record, "silhouette"), _halved(record["sky"].unpack())
    points = np.array([moved_point(record, probe, camera, yaw) for probe in record["probes"]])
    return labels | {
        "silhouette": silhouette,
        "ambient": labels["sky_lit"] + labels["sun_lit"] + np.vstack([sky, 0 * sky]) * (1 - silhouette),
        "points": np.nan_to_num(points).clip(0, 1),
        "weight": (np.abs(points - 0.5) < 0.5).all(1),
        "has_layers": 1,
        "has_other": other is not record and min(record["share"], other["share"]) > 0.1,
        "sun_irradiance": own_levels["sun_lit"] * sun_gain,
        "visibility": [probe["sun_visibility"] for probe in record["probes"]],
        "other_visibility": [probe["sun_visibility"] for probe in other["probes"]],
        "other_sun_direction": _sun_direction(other, yaw),
    }


def _label_tripod(rng: np.random.Generator, record: Record, camera: Camera, yaw: float) -> Record:
    """A real panorama stands for the light on the ground near its camera."""
    points, is_fit = tripod_points(rng, record, camera, yaw, 1, SPOTS)
    silhouette = np.concatenate([1 - record["sky_mask"], np.ones_like(record["sky_mask"])])
    maps = {"ambient": _halved(record["ambient"]), "silhouette": _halved(silhouette)}
    labels: Record = {name: np.stack([values] * SPOTS) for name, values in maps.items()}
    return (
        labels
        | dict.fromkeys(LAYERS, 0 * labels["ambient"])
        | {
            "points": points,
            "weight": REAL_WEIGHT * is_fit,
            "has_layers": 0,
            "has_other": 0,
            "sun_irradiance": record["sun"]["irradiance"],
            "visibility": np.ones(SPOTS),
            "other_visibility": np.ones(SPOTS),
            "other_sun_direction": panorama.UP[0],
        }
    )


def draw(rng: np.random.Generator, record: Record, aspect: float, patches: int) -> Sample:
    """One random picture of a packed city view, or of an unpacked HDR panorama."""
    rows, columns = patch_grid(aspect, patches)
    source = Camera(**record["camera"]) if "probes" in record else None
    camera, turn = reframe(rng, source, aspect) if source else aim_in_panorama(rng, "hdr", aspect, 1)
    if source and rng.random() < WHOLE_SHARE:
        camera, turn = source, 0
    turn = 2 * int(turn / 2)  # a whole number of the halved maps' columns
    yaw = turn * COLUMN
    if source:
        camera, sun_gain = views.narrowed(camera, yaw, source), random_sun_gain(rng, record)
        photo = remixed(record["photo"].unpack(), record["sun_pass"].unpack(), sun_gain)
        pixels = source.project(camera.ray_grid(rows * PATCH, columns * PATCH, yaw))
        sample = _label_city(record, camera, yaw, sun_gain)
    else:
        photo, pixels = record["photo"], panorama.to_map(camera.ray_grid(rows * PATCH, columns * PATCH, yaw))
        sample = _label_tripod(rng, record, camera, yaw)
    image, gain = develop(rng, resample(photo, *pixels), developed=False)
    sample |= {name: np.roll(sample[name], -turn // 2, 2) for name in MAPS}
    sample |= {name: np.minimum(sample[name] * gain, 6e4) for name in (*LAYERS, "ambient", "sun_irradiance")}
    sample["sun_direction"] = _sun_direction(record, yaw)
    if rng.random() < 0.5:
        image, camera = image[:, ::-1], replace(camera, roll=-camera.roll)
        sample |= {name: sample[name][:, :, ::-1] for name in MAPS}
        sample |= {name: sample[name] * (-1, 1, 1) for name in ("sun_direction", "other_sun_direction")}
        sample["points"] = sample["points"] * (-1, 1) + (1, 0)
    told = views.misjudged(rng, camera, rng.choice([0, 0, 1]))
    sample |= {"lens": lens(told), "rays": told.ray_grid(rows, columns)}
    sample = {name: np.array(values, np.float16 if name in MAPS else np.float32) for name, values in sample.items()}
    return sample | {"image": image.copy()}


class SpotPictures:
    """Draws batches from probed city views and real HDR panoramas. A batch has one picture shape."""

    def __init__(self, cities: list[Record], panoramas: list[Record], patches: int) -> None:
        self.patches = patches
        self.panoramas = [tripod.with_ground(shards.unpacked(record)) for record in panoramas if "ambient" in record]
        self.views = [dict(record) for record in cities if len(record["probes"]) == SPOTS and "sun_pass" in record]
        if not self.views:
            raise OldCities
        for first, second in pairwise(self.views):
            if (first["file"], first["view"]) == (second["file"], second["view"]):
                first["other"], second["other"] = second, first

    def batch(self, rng: np.random.Generator, size: int) -> list[tuple[Sample, str]]:
        aspect = self.views[rng.integers(len(self.views))]["camera"]["aspect"]
        alike = [view for view in self.views if view["camera"]["aspect"] == aspect]
        pools = (self.panoramas if self.panoramas and rng.random() < REAL_SHARE else alike for _ in range(size))
        records = [pool[rng.integers(len(pool))] for pool in pools]
        return [(draw(rng, record, aspect, self.patches), record["file"]) for record in records]
