"""A city view's geometry, scored on the things that stand in it."""

import numpy as np

from ...model_core import Camera, panorama
from ...model_core.geometry.surfaces import Geometry
from ..data.shape_labels import THING_HEIGHT, THING_REACH
from ..data.shards import Record
from .observations import Observations

PIXELS_ONE_IN = 211  # are scored, which is plenty and keeps the bootstrap quick
CLEARLY_NEARER, PLANE, CLEARLY_FARTHER = 11, 15, 22  # metres along the ray


def score_geometry(geometry: Geometry, record: Record, found: Observations) -> None:
    """The geometry has the size of the unpacked record's maps. Nothing is rescaled but by the camera's true height."""
    rays = Camera(**record["camera"]).ray_grid(*record["distance"].shape)
    maps = record["distance"], geometry.distance * record["height"], rays, geometry.normals, 2 * record["normals"] - 1
    truth, metres, rays, normals, true_normals = (
        values.reshape(-1, *values.shape[2:])[::PIXELS_ONE_IN] for values in maps
    )
    things = (truth > 0) & (record["height"] + truth * rays[:, 2] > THING_HEIGHT)
    near = things & (truth < THING_REACH)
    found.extend(
        record["place"],
        depth=np.abs(np.minimum(metres[near] / truth[near], 1000) - 1),
        normal=panorama.angle_between(normals[near], true_normals[near]),
        in_front=metres[things & (truth < CLEARLY_NEARER)] < PLANE,
        behind=metres[things & (truth > CLEARLY_FARTHER)] > PLANE,
    )
