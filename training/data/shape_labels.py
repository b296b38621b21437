"""The true shape in a crop of a city view."""

import numpy as np

from ...model_core import Camera, panorama
from ...model_core.sampling import resample
from .shards import Record

THING_HEIGHT, THING_REACH = 0.5, 30  # metres: what stands this high and this near counts most, and is scored
OTHER_WEIGHT = 0.3
SHAPE_LABELS = ("log_distance", "normals", "solid", "ground", "weight")


def shape_labels(record: Record, camera: Camera, yaw: float, rows: int, columns: int) -> dict[str, np.ndarray]:
    """For a crop of a view whose distance and normals are still packed."""
    cells = Camera(**record["camera"]).project(camera.ray_grid(rows, columns, yaw))
    metres = resample(record["distance"].unpack(), *cells, "nearest")
    azimuth, elevation = panorama.to_angles(2 * resample(record["normals"].unpack(), *cells, "nearest") - 1)
    solid, distance = metres > 0, metres / record["height"]
    height = 1 + distance * camera.ray_grid(rows, columns)[..., 2]
    is_thing = (height * record["height"] > THING_HEIGHT) & (metres < THING_REACH)
    return {
        "log_distance": np.log(np.where(solid, distance, 1)),
        "normals": panorama.to_direction(azimuth - yaw, elevation),
        "solid": solid,
        "ground": solid & (np.abs(height) < 0.05 + 0.005 * distance) & (elevation > 70),
        "weight": solid * np.where(is_thing, 1, OTHER_WEIGHT),
    }
