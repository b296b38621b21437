"""A pinhole camera, on the axes of `panorama`: alone it looks along the heading, and a view stands it in a world."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import panorama
from .errors import SoldNetError

LIMITS = {"hfov": (1, 170), "pitch": (-90, 90), "roll": (-180, 180)}  # degrees


class Window(NamedTuple):
    """A part of a photo, by its edges in (u, v)."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def aspect(self, whole: float) -> float:
        """Its width over its height, in a photo of this aspect."""
        return whole * self.width / self.height

    def inside(self, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points of the photo, as (u, v) of the window."""
        return (u - self.left) / self.width, (v - self.top) / self.height

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """Its part of a (rows, columns, ...) picture of the photo, at any size."""
        return picture[self._spans(*picture.shape[:2])]

    def padded(self, part: np.ndarray, rows: int, columns: int) -> np.ndarray:
        """The inverse of `cut`, for a (rows, columns, channels) picture: the part's edges are carried outward."""
        down, across = self._spans(rows, columns)
        return np.pad(part, [(down.start, rows - down.stop), (across.start, columns - across.stop), (0, 0)], "edge")

    def _spans(self, rows: int, columns: int) -> tuple[slice, slice]:
        top, left = min(round(self.top * rows), rows - 1), min(round(self.left * columns), columns - 1)
        bottom, right = max(round(self.bottom * rows), top + 1), max(round(self.right * columns), left + 1)
        return slice(top, bottom), slice(left, right)


@lru_cache(64)
def _axes(yaw: float, pitch: float, roll: float) -> np.ndarray:
    forward, right, up = panorama.to_direction([yaw, yaw + 90, yaw], [pitch, 0, pitch + 90])
    cos, sin = np.cos(np.radians(roll)), np.sin(np.radians(roll))
    return np.stack([cos * right - sin * up, sin * right + cos * up, forward])


@dataclass(frozen=True)
class Camera:
    """Angles are degrees. (u, v) runs 0..1 from the top left of the photo."""

    hfov: float  # spans the photo's width
    pitch: float  # positive looks up
    roll: float  # positive turns it clockwise as its holder sees it, so the horizon rises to the right
    aspect: float  # width / height
    shift: tuple[float, float] = (0, 0)  # of the photo's centre, right of and above the axis, at a distance of 1

    def axes(self, yaw: float = 0) -> np.ndarray:
        """(3, 3) rows: right, up and forward, with the camera turned `yaw` to the right."""
        return _axes(float(yaw), float(self.pitch), float(self.roll)).copy()

    @property
    def frame(self) -> tuple[float, float]:
        """The photo's width and height at a distance of 1."""
        width = 2 * float(np.tan(np.radians(self.hfov / 2)))
        return width, width / self.aspect

    def rays(self, u: ArrayLike, v: ArrayLike, yaw: float = 0) -> np.ndarray:
        """(..., 3) unit directions through points of the photo."""
        (width, height), (right, up) = self.frame, self.shift
        x, y = np.broadcast_arrays((np.asarray(u) - 0.5) * width + right, (0.5 - np.asarray(v)) * height + up)
        scale = 1 / np.sqrt(x * x + y * y + 1)
        return np.stack([x * scale, y * scale, scale], -1) @ self.axes(yaw).astype(x.dtype)

    def ray_grid(self, rows: int, columns: int, yaw: float = 0) -> np.ndarray:
        """(rows, columns, 3) float32 directions through the centres of a grid of cells."""
        u, v = ((np.arange(count, dtype=np.float32) + 0.5) / count for count in (columns, rows))
        return self.rays(u, v[:, None], yaw)

    def project(self, direction: np.ndarray, yaw: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """The (u, v) of (..., 3) directions; NaN for those behind the camera."""
        x, y, depth = np.moveaxis(direction @ self.axes(yaw).T.astype(direction.dtype), -1, 0)
        depth = np.where(depth > 0, depth, np.nan)
        (width, height), (right, up) = self.frame, self.shift
        return 0.5 + (x / depth - right) / width, 0.5 - (y / depth - up) / height

    def cropped(self, window: Window) -> "Camera":
        """The camera of a part of the photo."""
        right, up = np.add(self.shift, self._offset(window)).tolist()
        hfov = 2 * float(np.degrees(np.arctan(self.frame[0] * window.width / 2)))
        return replace(self, hfov=hfov, aspect=window.aspect(self.aspect), shift=(right, up))

    def centred_on(self, window: Window) -> "Camera":
        """Shifted so that its axis goes through the middle of a part of the photo."""
        right, up = self._offset(window)
        return replace(self, shift=(0 - right, 0 - up))

    def _offset(self, window: Window) -> tuple[float, float]:
        width, height = self.frame
        return (window.left + window.right - 1) / 2 * width, (1 - window.top - window.bottom) / 2 * height

    def disagreement(self, other: "Camera") -> float:
        """The largest difference in pitch, roll or field of view, taking a shifted camera by its photo's centre."""
        pitches = [float(panorama.to_angles(camera.rays(0.5, 0.5))[1]) for camera in (self, other)]
        return max(abs(pitches[0] - pitches[1]), abs(self.roll - other.roll), abs(self.hfov - other.hfov))


@dataclass(frozen=True)
class KnownAngles:
    """What a user says of a camera, checked. None is not known."""

    hfov: float | None = None
    pitch: float | None = None
    roll: float | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float | np.number) and low <= value <= high):
                raise SoldNetError(f"{name} must be a number from {low} to {high} degrees, not {value!r}")

    def put_on(self, camera: Camera) -> Camera:
        return replace(camera, **{name: float(value) for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class View:
    """A camera in a world whose Z is up. Its heading is `yaw` degrees to the right of Y."""

    camera: Camera
    yaw: float = 0
    position: tuple[float, float, float] = (0, 0, 0)

    @classmethod
    def from_frame(cls, position: ArrayLike, centre: np.ndarray, right: np.ndarray, up: np.ndarray) -> "View":
        """The view of a rectangle whose centre is at `centre` from the eye, and whose sides are `right` and `up`."""
        width, height = float(np.linalg.norm(right)), float(np.linalg.norm(up))
        forward = np.cross(up, right) / (width * height)
        depth = float(forward @ centre)
        # Straight up or down there is no heading, so the top of the photo gives it.
        heading = forward if np.hypot(*forward[:2]) > 1e-4 else -up * np.sign(forward[2])
        yaw, pitch = float(panorama.to_angles(heading)[0]), float(panorama.to_angles(forward)[1])
        level_right, level_up, _ = Camera(60, pitch, 0, 1).axes(yaw)
        hfov, roll = 2 * np.arctan(width / depth / 2), np.arctan2(-right @ level_up, right @ level_right)
        shift = float(centre @ right) / width / depth, float(centre @ up) / height / depth
        x, y, z = np.asarray(position, float).tolist()
        return cls(
            Camera(float(np.degrees(hfov)), pitch, float(np.degrees(roll)), width / height, shift), yaw, (x, y, z)
        )

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (u, v) of (..., 3) points; NaN for those behind the camera."""
        return self.camera.project(points - np.array(self.position, points.dtype), self.yaw)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) the point of the photo that is nearest to where each point shows, or would show."""
        offsets, forward = points - np.array(self.position), self.camera.axes(self.yaw)[2]
        ahead = offsets + np.maximum(1e-6 - offsets @ forward, 0)[..., None] * forward
        return np.stack(self.camera.project(ahead, self.yaw), -1).clip(0, 1)

    def on_ground(self, u: float, v: float, ground: float) -> np.ndarray | None:
        """Where the photo's (u, v) meets the level plane at this height; None if it never does."""
        ray = self.camera.rays(u, v, self.yaw)
        reach = (ground - self.position[2]) / ray[2] if ray[2] else 0
        return self.position + reach * ray if reach > 0 else None
