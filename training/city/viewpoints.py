"""Where a city's cameras stand, and the spots in their pictures at which the light is probed."""

from dataclasses import dataclass

import numpy as np

from ...model_core import Camera, panorama
from ...model_core.lighting import PROBE_HEIGHT
from ..data import views
from .layout import Layout
from .studio import Studio

PROBES = 4
CANDIDATES = 40  # spots that the probed ones are chosen from
SETTINGS = ("open", "beside a wall", "under cover", "on top")
BESIDE, KERB, REACH = 1.5, 0.3, 40  # metres: to a wall that is near, above the land that is still ground, to a spot
_AROUND = panorama.to_direction(np.arange(6) * 60, 20)
_SKYWARD = panorama.sphere_normals(96)[:48]


@dataclass(frozen=True, eq=False)
class Viewpoint:
    position: np.ndarray
    height: float  # metres above the ground under it
    heading: float  # a whole number of the sky's columns
    camera: Camera
    size: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Spot:
    u: float
    v: float
    position: np.ndarray  # of its probe
    setting: str  # one of SETTINGS


def is_outdoors(studio: Studio, position: np.ndarray) -> bool:
    """No ray escapes from inside a wall."""
    return any(studio.cast(position, ray) is None for ray in _SKYWARD)


def _free_path(studio: Studio, position: np.ndarray, ray: np.ndarray) -> float:
    hit = studio.cast(position, ray)
    return float(np.linalg.norm(hit[0] - position)) if hit else np.inf


def choose_viewpoint(rng: np.random.Generator, studio: Studio, layout: Layout, columns: int) -> Viewpoint:
    """A camera outdoors, whose picture is not filled by something right in front of it."""
    while True:
        size = views.random_size(rng)
        camera = views.random_camera(rng, size[0] / size[1])
        height = rng.choice(rng.uniform((1.2, 0.4, 2, 7), (2, 1.2, 7, 30)), p=[0.77, 0.1, 0.11, 0.02])
        left, right = np.minimum(layout.frontage - 0.7, 25 if rng.random() < 0.6 else layout.kerb + 1)
        position = np.array([rng.uniform(-left, right), rng.uniform(-30, 30), height])
        position[2] += layout.terrain.height(position)
        heading = rng.normal(180 * rng.integers(2), 20) if rng.random() < 0.45 else rng.uniform(0, 360)
        heading = round(heading / 360 * columns) * 360 / columns
        above_ground = _free_path(studio, position, -panorama.UP[0])
        if not (0 <= height - above_ground + 1e-3 < KERB and is_outdoors(studio, position)):
            continue
        rays = camera.ray_grid(3, 3, heading).reshape(-1, 3)
        paths = np.array([_free_path(studio, position, ray) for ray in rays])
        if ((paths < 3) & (paths * -rays[:, 2] < height - KERB)).sum() < 3:
            return Viewpoint(position, above_ground, heading, camera, size)


def _spot(studio: Studio, layout: Layout, view: Viewpoint, u: float, v: float) -> Spot | None:
    """None unless an object could stand there."""
    hit = studio.cast(view.position, view.camera.rays(u, v, view.heading))
    if not hit or hit[1][2] < 0.8 or np.linalg.norm(hit[0] - view.position) > REACH:
        return None
    raised, position = hit[0][2] - layout.terrain.height(hit[0]), hit[0] + PROBE_HEIGHT * panorama.UP[0]
    headroom = _free_path(studio, hit[0] + 0.01 * panorama.UP[0], panorama.UP[0])
    if raised > 3 or headroom < 2 * PROBE_HEIGHT or not is_outdoors(studio, position):
        return None
    if raised > KERB:
        return Spot(u, v, position, "on top")
    if np.isfinite(headroom):
        return Spot(u, v, position, "under cover")
    is_beside = any(_free_path(studio, position, ray) < BESIDE for ray in _AROUND)
    return Spot(u, v, position, "beside a wall" if is_beside else "open")


def choose_spots(rng: np.random.Generator, studio: Studio, layout: Layout, view: Viewpoint) -> list[Spot]:
    """PROBES spots, with one of each setting that is found; none if the view shows too few."""
    found: list[Spot] = []
    for u, v in rng.uniform((0.04, 0.1), (0.96, 0.98), (3 * CANDIDATES, 2)):
        if len(found) < CANDIDATES and (spot := _spot(studio, layout, view, u, v)):
            found.append(spot)
    firsts = {spot.setting: spot for spot in reversed(found)}.values()
    return list(dict.fromkeys([*firsts, *found]))[:PROBES] if len(found) >= PROBES else []
