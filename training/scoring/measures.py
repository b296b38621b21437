"""A record's true sun and light, and how far an estimate is from them."""

import numpy as np

from ...model_core import panorama
from ...model_core.light import skies
from ...model_core.scene import Scene
from ..data.shards import Record

NORMALS = panorama.sphere_normals()


def turned(directions: np.ndarray, yaw: float) -> np.ndarray:
    azimuth, elevation = panorama.to_angles(directions)
    return panorama.to_direction(azimuth + yaw, elevation)


def sun_direction(record: Record) -> np.ndarray:
    return panorama.to_direction(record["sun"]["azimuth"], record["sun"]["elevation"])


def has_clear_sun(record: Record) -> bool:
    return "sun" in record and "photo" in record and record.get("share", 1) >= skies.SUNNY_SHARE


def sun_errors(azimuth: float, elevation: float, record: Record) -> dict[str, float]:
    """The angle to the record's sun, and the signed errors in azimuth and elevation."""
    angle = panorama.angle_between(panorama.to_direction(azimuth, elevation), sun_direction(record))
    turn = panorama.wrap(azimuth - record["sun"]["azimuth"])
    return {"sun": float(angle), "azimuth": turn, "elevation": elevation - record["sun"]["elevation"]}


def scene_sun_errors(scene: Scene, record: Record, yaw: float = 0) -> dict[str, float]:
    return sun_errors(scene.sun.azimuth + yaw, scene.sun.elevation, record)


def true_irradiance(record: Record, ambient: np.ndarray, visibility: float, yaw: float = 0) -> np.ndarray:
    normals = turned(NORMALS, yaw).astype(np.float32)
    direct = np.maximum(normals @ sun_direction(record), 0)[:, None] * np.array(record["sun"]["irradiance"])
    return panorama.irradiance(ambient, normals) + visibility * direct


def light_error(estimate: np.ndarray, truth: np.ndarray) -> float:
    return float(np.abs(estimate - truth).sum() / truth.sum())


def level_errors(estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """How far off the light on a whole sphere is: in stops, and in degrees between the two colours."""
    ours, true = estimate.sum(0), truth.sum(0)
    angle = panorama.angle_between(ours / np.linalg.norm(ours), true / np.linalg.norm(true))
    return {"stops": abs(float(np.log2(ours.sum() / true.sum()))), "colour": float(angle)}
