"""A camera's path through a shot, and how well it explains the tracks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from .tracks import FEWEST, PIXEL, seen, shares

Kind = Literal["locked", "tripod", "moving"]
FITS = 0.4 * PIXEL  # a track's mean error. One that drifts steadily then slips by 1.6 pixels
STEPS = 6


@dataclass(frozen=True, eq=False)
class Solve:
    """Cameras look along their own -Z, with Y up, as Blender's do."""

    kind: Kind
    focal: float  # in units of the picture's long side
    poses: np.ndarray  # (frames, 4, 4) from each camera to the world; NaN where a frame is not solved
    points: np.ndarray  # (tracks, 3); NaN for those that were left out
    tracks: np.ndarray

    @cached_property
    def errors(self) -> np.ndarray:
        """Each track's mean error; infinite if it was left out."""
        total, count = np.zeros((2, len(self.points)))
        for pose, marks in zip(self.poses, self.tracks, strict=True):
            error = np.linalg.norm(_projected(_local(pose, self.points), self.focal) - marks, axis=-1)
            total += np.nan_to_num(error)
            count += np.isfinite(error)
        return np.where(count > 1, total / np.maximum(count, 1), np.inf)

    @property
    def error(self) -> float:
        """The median error of the tracks that were used."""
        used = self.errors[np.isfinite(self.errors)]
        return float(np.median(used)) if len(used) else np.inf

    @property
    def unsolved(self) -> np.ndarray:
        return np.isnan(self.poses).any((1, 2)).nonzero()[0]

    @property
    def score(self) -> float:
        """The share of the tracks that it explains, in the whole picture or on the ground, whichever is less."""
        return 0.0 if len(self.unsolved) else min(shares(self.tracks, self.errors < FITS))

    def over(self, frames: np.ndarray, tracks: np.ndarray) -> "Solve":
        """For all of a shot, of which this one's frames are `frames`. Each pose is fitted to the points."""
        points = np.where((self.errors < max(3 * self.error, FITS))[:, None], self.points, np.nan)
        known, poses = dict(zip(frames.tolist(), self.poses, strict=True)), []
        for frame, marks in enumerate(tracks):
            start = known[frame] if frame in known else poses[-1]
            poses.append(_fitted(start, points, marks, self.focal, self.kind == "moving"))
        return Solve(self.kind, self.focal, np.array(poses), self.points, tracks)


def locked(tracks: np.ndarray, focal: float) -> Solve:
    points = np.column_stack([np.nanmedian(tracks, 0), np.full(tracks.shape[1], -focal)])
    return Solve("locked", focal, np.tile(np.eye(4), (len(tracks), 1, 1)), points, tracks)


def _local(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    return (points - pose[:3, 3]) @ pose[:3, :3]


def _projected(local: np.ndarray, focal: float) -> np.ndarray:
    return focal * local[:, :2] / np.maximum(-local[:, 2:], 1e-9)


def _fitted(pose: np.ndarray, points: np.ndarray, marks: np.ndarray, focal: float, may_move: bool) -> np.ndarray:
    """Gauss-Newton steps, in which points that fit badly count for little."""
    used = seen(marks) & seen(points) & (_local(pose, points)[:, 2] < 0)
    if used.sum() < FEWEST / 2:
        return np.full((4, 4), np.nan)
    pose, points, marks = pose.copy(), points[used], marks[used]
    for _ in range(STEPS):
        local = _local(pose, points)
        shown = _projected(local, focal)
        slopes = np.dstack([np.tile(focal * np.eye(2), (len(local), 1, 1)), shown]) / -local[:, 2, None, None]
        jacobian = np.dstack([np.cross(slopes, local[:, None]), -slopes * may_move])
        misses = np.linalg.norm(marks - shown, axis=1, keepdims=True)
        weights = 1 / np.hypot(1, misses / max(2 * np.median(misses), FITS / 2))
        rows, wanted = (jacobian * weights[..., None]).reshape(-1, 6), ((marks - shown) * weights).ravel()
        step = np.linalg.lstsq(rows, wanted, rcond=None)[0]
        pose[:3, 3] += pose[:3, :3] @ step[3:]
        left, _, right = np.linalg.svd(np.eye(3) + np.cross(np.eye(3), step[:3]))
        pose[:3, :3] = pose[:3, :3] @ left @ right
    return pose
