"""Run an estimator over held-out pictures. Each score is a list of observations, grouped by place."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ...model_core import Camera, Estimator, colour, panorama
from ...model_core.light import skies
from ...model_core.sampling import resample
from ...model_core.scene import Scene
from ...model_core.sun.sun_position import CONE_PROBABILITY
from ..data import shards, sources
from ..data.develop import normal_exposure
from ..data.samples import probe_ambient
from ..data.shards import Record
from . import hint_scores

YAWS = 24
CROP = (240, 320)
LEVEL = Camera(60, 0, 0, 4 / 3)
STANDING_POINT = (0.5, 0.95)
NORMALS = panorama.sphere_normals()
EDGE_MARGIN = 4  # mask cells around a ground point that must agree with it


class Observations(defaultdict[str, list[tuple[str, float]]]):
    """score -> (place, value)"""

    def __init__(self) -> None:
        super().__init__(list)

    def add(self, place: str, **values: float) -> None:
        for name, value in values.items():
            self[name].append((place, float(value)))


def seeded_by(record: Record) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(record["name"].encode()))


def expose(rng: np.random.Generator, linear: np.ndarray) -> tuple[np.ndarray, float]:
    gain = normal_exposure(linear) * 2 ** rng.uniform(-0.5, 0.5)
    return colour.linear_to_bytes(linear * gain), gain


def crop(rng: np.random.Generator, record: Record, camera: Camera, yaw: float) -> tuple[np.ndarray, float]:
    """A photo from a panorama, and its exposure. Pictures that are already developed keep theirs."""
    linear = resample(record["photo"], *panorama.to_map(camera.ray_grid(*CROP, yaw)))
    return expose(rng, linear) if record["kind"] == "hdr" else (colour.linear_to_bytes(linear), 1)


def level_views(estimator: Estimator, record: Record) -> Iterator[tuple[Scene, float, float]]:
    rng = np.random.default_rng(0)
    for yaw in np.arange(YAWS) * 360 / YAWS:
        photo, gain = crop(rng, record, LEVEL, yaw)
        yield estimator.estimate(photo, LEVEL.hfov, 0, 0), yaw, gain


def _turned(directions: np.ndarray, yaw: float) -> np.ndarray:
    azimuth, elevation = panorama.to_angles(directions)
    return panorama.to_direction(azimuth + yaw, elevation)


def sun_direction(record: Record) -> np.ndarray:
    return panorama.to_direction(record["sun"]["azimuth"], record["sun"]["elevation"])


def sun_errors(azimuth: float, elevation: float, record: Record) -> dict[str, float]:
    """The angle to the record's sun, and the signed errors in azimuth and elevation."""
    angle = panorama.angle_between(panorama.to_direction(azimuth, elevation), sun_direction(record))
    turn = (azimuth - record["sun"]["azimuth"] + 180) % 360 - 180
    return {"sun": float(angle), "azimuth": turn, "elevation": elevation - record["sun"]["elevation"]}


def scene_sun_errors(scene: Scene, record: Record, yaw: float = 0) -> dict[str, float]:
    return sun_errors(scene.sun.azimuth + yaw, scene.sun.elevation, record)


def _true_irradiance(record: Record, ambient: np.ndarray, visibility: float, yaw: float = 0) -> np.ndarray:
    normals = _turned(NORMALS, yaw).astype(np.float32)
    direct = np.maximum(normals @ sun_direction(record), 0)[:, None] * np.array(record["sun"]["irradiance"])
    return panorama.irradiance(ambient, normals) + visibility * direct


def light_error(estimate: np.ndarray, truth: np.ndarray) -> float:
    return float(np.abs(estimate - truth).sum() / truth.sum())


def has_clear_sun(record: Record) -> bool:
    return "sun" in record and "photo" in record and record.get("share", 1) >= skies.SUNNY_SHARE


def cone_scale(estimator: Estimator, panoramas: list[Record]) -> float:
    """The factor on the estimator's sun cones that makes them hold the true sun as often as they say."""
    ratios = [
        scene_sun_errors(scene, record, yaw)["sun"] / scene.sun_cone
        for record in filter(has_clear_sun, panoramas)
        for scene, yaw, _ in level_views(estimator, record)
    ]
    return float(np.quantile(ratios, CONE_PROBABILITY)) if ratios else 1.0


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
            found.add(place, **hint_scores.exif_errors(hints_rng, scene, _turned(sun_direction(record), -yaw)))
        if kind == "hdr":
            truth = gain * _true_irradiance(record, record["ambient"], 1, yaw)
            error = light_error(scene.at(*STANDING_POINT).irradiance(NORMALS), truth)
            found.add(place, light=error, **{"light_sunny" if sunny else "light_rest": error})
            if sunny or record["sunny"] is False:
                found.add(place, weather=(scene.sunny > 0.5) == sunny)
    rng = np.random.default_rng(1)
    for hfov, pitch, roll, yaw in rng.uniform((30, -25, -10, 0), (100, 25, 10, 360), (12, 4)) if kind == "hdr" else ():
        seen = estimator.estimate(crop(rng, record, Camera(hfov, pitch, roll, 4 / 3), yaw)[0]).seen_camera
        found.add(place, hfov=abs(seen.hfov - hfov), pitch=abs(seen.pitch - pitch), roll=abs(seen.roll - roll))


def _score_shade(scene: Scene, u: float, v: float, sunlit: bool, name: str, place: str, found: Observations) -> None:
    found.add(place, **{f"{name}_{'sunlit' if sunlit else 'shaded'}": (scene.at(u, v).sun_visibility > 0.5) == sunlit})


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
            truth = gain * _true_irradiance(record, probe_ambient(record, probe), probe["sun_visibility"])
            found.add(place, city_light=light_error(scene.at(u, v).irradiance(NORMALS), truth))
            if sunny:
                row, column = (np.array([v, u]) * record["sunlit"].shape).astype(int)
                around = tuple(slice(max(index - EDGE_MARGIN, 0), index + EDGE_MARGIN + 1) for index in (row, column))
                if not 0.05 < (share := record["sunlit"][around].mean()) < 0.95:
                    _score_shade(scene, u, v, share > 0.5, "city", place, found)


def score_photos(estimator: Estimator, folder: Path, found: Observations) -> None:
    """Points labelled sun or shade in the folder's points.csv."""
    points = sources.read_table(folder / "points.csv")
    for name in sorted({point["file"] for point in points}):
        scene = estimator.estimate(folder / name)
        for point in (point for point in points if point["file"] == name):
            _score_shade(scene, float(point["u"]), float(point["v"]), point["light"] == "sun", "photo", name, found)
