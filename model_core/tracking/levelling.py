"""A solve knows no up, no ground and no size. These come from estimates of single frames, and from its own points."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..camera import Camera
from .solve import FITS, Solve
from .tracks import TRIALS, seen

MAX_SLOPE = 0.27  # between the estimated level and the ground that the points show: 15 degrees
MIN_DIP = 0.06  # the sine of the angle below the horizon, under which a point's height is known well enough
THICKNESS = 0.03  # of the ground, as a share of the camera's height
FEWEST_ON_GROUND = 5


@dataclass(frozen=True, eq=False)
class Levelled:
    poses: np.ndarray  # (frames, 4, 4). The first is over the origin, 1 above the ground, and heads along Y
    is_grounded: bool  # or else the ground's height is a guess


def _up(solve: Solve, estimates: Mapping[int, Camera]) -> np.ndarray:
    """An estimate tells where the horizon is in the picture better than it tells the lens."""
    ups = []
    for frame, camera in estimates.items():
        right, up, forward = camera.axes()[:, 2]
        own = np.array([right, up, -forward / max(camera.frame) / solve.focal])
        ups.append(solve.poses[frame, :3, :3] @ own / np.linalg.norm(own))
    return np.median(ups, 0)


def _upright(up: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """The rows are the axes of a world with this up, in which the camera heads along Y."""
    up = up / np.linalg.norm(up)
    ahead = np.cross(up, pose[:3, 0])
    ahead /= np.linalg.norm(ahead)
    return np.stack([np.cross(ahead, up), ahead, up])


def _ground(points: np.ndarray, drops: np.ndarray, reaches: np.ndarray) -> np.ndarray | None:
    """(a, b, c) of the plane z = ax + by + c that most points lie on and few lie under."""
    if len(points) < FEWEST_ON_GROUND:
        return None
    rows, heights = np.column_stack([points[:, :2], np.ones(len(points))]), points[:, 2]
    samples = np.random.default_rng(0).integers(len(points), size=(5 * TRIALS, 3))
    planes = (np.linalg.pinv(rows[samples]) @ heights[samples, None])[..., 0]
    planes = np.vstack([planes[np.hypot(*planes.T[:2]) < MAX_SLOPE], np.outer(heights, (0, 0, 1))])
    above = (heights - planes @ rows.T) / (THICKNESS * drops)
    votes = np.exp(-np.square(above)).sum(1) - (above < -3).sum(1)
    if (on := np.abs(above[votes.argmax()]) < 1.5).sum() < FEWEST_ON_GROUND:
        return None
    # Near points are the surest. A slight pull toward level settles points that lie in a line.
    weights = 1 / reaches[on]
    pulled = np.vstack([rows[on] * weights[:, None], 0.02 * np.eye(3)[:2]])
    return np.linalg.lstsq(pulled, [*heights[on] * weights, 0, 0], rcond=None)[0]


def level(solve: Solve, estimates: Mapping[int, Camera]) -> Levelled:
    """`estimates` are the cameras of some frames, each by itself."""
    axes, eyes = _upright(_up(solve, estimates), solve.poses[0]), solve.poses[:, :3, 3]
    height, plane = 1.0, None
    if solve.kind == "moving":
        good = solve.errors < 2 * FITS
        shown = seen(solve.tracks[:, good])
        offsets = (solve.points[good] - shown.T @ eyes / shown.sum(0)[:, None]) @ axes.T  # from where each was seen
        reaches = np.linalg.norm(offsets, axis=1)
        low = -offsets[:, 2] > MIN_DIP * reaches
        plane = _ground((solve.points[good][low] - eyes[0]) @ axes.T, -offsets[low, 2], reaches[low])
        if plane is not None and plane[2] < 0:
            normal = np.array([-plane[0], -plane[1], 1])
            axes, height = _upright(normal @ axes, solve.poses[0]), -plane[2] / np.linalg.norm(normal)
        else:
            plane, height = None, np.quantile(-offsets[low, 2], 0.8) if low.any() else np.median(reaches) / 10
    poses = solve.poses.copy()
    poses[:, :3, :3] = axes @ poses[:, :3, :3]
    poses[:, :3, 3] = (eyes - eyes[0]) @ axes.T / height + (0, 0, 1)
    return Levelled(poses, is_grounded=solve.kind != "moving" or plane is not None)
