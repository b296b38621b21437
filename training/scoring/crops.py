"""The photos that are scored: crops of a panorama, exposed as a camera would."""

import zlib
from collections.abc import Iterator

import numpy as np

from ...model_core import Camera, Estimator, colour, panorama
from ...model_core.sampling import resample
from ...model_core.scene import Scene
from ..data.develop import normal_exposure
from ..data.shards import Record

YAWS = 24
CROP = (240, 320)
LEVEL = Camera(60, 0, 0, 4 / 3)
STANDING_POINT = (0.5, 0.95)


def seeded_by(record: Record) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(record["name"].encode()))


def expose(rng: np.random.Generator, linear: np.ndarray) -> tuple[np.ndarray, float]:
    gain = normal_exposure(linear) * 2 ** rng.uniform(-0.5, 0.5)
    return colour.linear_to_bytes(linear * gain), gain


def crop(rng: np.random.Generator, record: Record, camera: Camera, yaw: float) -> tuple[np.ndarray, float]:
    """A photo from a panorama, and its exposure. Pictures that are already developed keep theirs."""
    linear = resample(record["photo"], *panorama.to_map(camera.ray_grid(*CROP, yaw)))
    return expose(rng, linear) if record["kind"] == "hdr" else (colour.linear_to_bytes(linear), 1)


def views_around(estimator: Estimator, record: Record, camera: Camera = LEVEL) -> Iterator[tuple[Scene, float, float]]:
    """Each with its yaw and its exposure."""
    rng = np.random.default_rng(0)
    yaws = (np.arange(YAWS) * 360 / YAWS).tolist()
    photos, gains = zip(*(crop(rng, record, camera, yaw) for yaw in yaws), strict=True)
    return zip(estimator.estimate_many(photos, camera.hfov, camera.pitch, camera.roll), yaws, gains, strict=True)
