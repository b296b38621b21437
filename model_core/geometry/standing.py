"""Where on the photo's own surfaces a thing stands."""

import numpy as np

from ..camera import View
from .surfaces import Geometry

MIN_SURE = 0.15
MAX_GROUND = 0.3  # the probability of the level ground from which its plane is used
STANDABLE = 0.3  # the least upward part of the normal of a surface above the horizon
TOUCHING = 0.06  # of its distance, between a point and the surface that it lies on
FLAT = 0.75  # the same, of the top of a thing
SAME_THING = 1.4  # what is less than so many times as far as the click is part of what was clicked
MIN_SIDE, MIN_TOP = 0.65, 0.3  # the share of an object's width that it must span, if its side or its top was
DROP_STEPS = 48


def _read(geometry: Geometry, uv: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At (n, 2) points: the distance to what stands above the ground, else inf; and the upward part of its normal."""
    size = geometry.distance.shape
    rows, columns = np.minimum(uv[:, ::-1] * size, np.subtract(size, 1)).astype(int).T
    is_raised = (geometry.ground[rows, columns] < MAX_GROUND) & (geometry.sure[rows, columns] >= MIN_SURE)
    return np.where(is_raised, geometry.distance[rows, columns], np.inf), geometry.normals[rows, columns, 2]


def clicked(geometry: Geometry, view: View, ground: float, u: float, v: float, width: float = 0) -> np.ndarray | None:
    """The point of the world that the photo shows at (u, v), for an object of this width to stand on.

    None where that is the level ground, or unsure, or a thing too narrow for it: the object then goes behind it.
    """
    (distance,), (upward,) = _read(geometry, np.array([(u, v)]))
    ray = view.camera.rays(u, v, view.yaw)
    if not np.isfinite(distance) or distance * ray[2] <= -1 or (ray[2] >= 0 and upward < STANDABLE):
        return None
    reach = distance * (view.position[2] - ground)
    across = (u + np.linspace(-0.5, 0.5, 11) * width / reach / view.camera.frame[0]).clip(0, 1)
    beside, _ = _read(geometry, np.column_stack([across, np.full_like(across, v)]))
    if (beside < SAME_THING * distance).mean() < (MIN_SIDE if upward < FLAT else MIN_TOP):
        return None
    return view.position + ray * reach


def dropped(geometry: Geometry, view: View, ground: float, point: np.ndarray, bottom: float) -> np.ndarray:
    """The first of the photo's surfaces on the way down to `point` from the height `bottom` above it."""
    path = np.linspace((*point[:2], bottom), point, DROP_STEPS)
    distance, upward = _read(geometry, view.nearest(path))
    gaps = np.linalg.norm(path - view.position, axis=1) / (distance * (view.position[2] - ground)) - 1
    touches = (np.abs(gaps) < TOUCHING) & ((upward > STANDABLE) | (np.arange(DROP_STEPS) == 0))
    return path[touches.argmax()] if touches.any() else point
