"""Directions and equirectangular maps: the one home of the project's axes.

X is to the camera's right, Y is its heading, Z is up. Angles are degrees; azimuth grows from Y to X.
A map has row 0 at the zenith and its centre column on the heading. Its pixels are square, so a map of
width W has W/2 rows for the whole sphere and W/4 for the upper hemisphere alone.
"""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

UP = np.array([[0, 0, 1]], np.float32)  # the normal of level ground, as `irradiance` takes it


def wrap(degrees: Any) -> Any:
    """The same angle, or array of them, from -180 to 180."""
    return 180 - (180 - degrees) % 360


def to_direction(azimuth: ArrayLike, elevation: ArrayLike) -> np.ndarray:
    """Angles -> (..., 3) unit vectors."""
    azimuth, elevation = np.radians(azimuth), np.radians(elevation)
    level = np.cos(elevation)
    return np.stack(np.broadcast_arrays(level * np.sin(azimuth), level * np.cos(azimuth), np.sin(elevation)), -1)


def to_angles(direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(..., 3) vectors of any length -> azimuth in -180..180, and elevation."""
    x, y, z = np.moveaxis(direction, -1, 0)
    return np.degrees(np.arctan2(x, y)), np.degrees(np.arctan2(z, np.sqrt(x * x + y * y)))


def to_map(direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Directions -> (u, v), 0..1 from the top left of a whole-sphere map."""
    azimuth, elevation = to_angles(direction)
    return 0.5 + azimuth / 360, 0.5 - elevation / 180


def angle_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle between (..., 3) vectors."""
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(-1)))


def tangents(direction: np.ndarray) -> np.ndarray:
    """(2, 3) unit vectors to the right of and above one direction."""
    azimuth, elevation = to_angles(direction)
    return np.stack([to_direction(azimuth + 90, 0), to_direction(azimuth, elevation + 90)])


@cache
def directions(rows: int, width: int) -> np.ndarray:
    """(rows, width, 3) directions of the pixel centres. Shared between callers: do not write to it."""
    step = 360 / width
    azimuth = (np.arange(width) + 0.5) * step - 180
    elevation = 90 - (np.arange(rows) + 0.5) * step
    return to_direction(azimuth, elevation[:, None]).astype(np.float32)


def _row_edges(rows: int, width: int) -> np.ndarray:
    """Row boundaries, on a scale where equal steps hold equal solid angles."""
    return -np.cos(np.arange(rows + 1) * 2 * np.pi / width)


def solid_angles(rows: int, width: int) -> np.ndarray:
    """(rows, 1, 1) steradians in one pixel of each row."""
    return (np.diff(_row_edges(rows, width)) * 2 * np.pi / width).astype(np.float32)[:, None, None]


def energy(radiance: np.ndarray) -> np.ndarray:
    """Radiance times solid angle, summed per channel."""
    return (radiance * solid_angles(*radiance.shape[:2])).sum((0, 1), dtype=np.float64)


def _overlaps(new_edges: np.ndarray, old_edges: np.ndarray) -> np.ndarray:
    """(new, old) share of each new cell that an old cell covers."""
    low = np.maximum(new_edges[:-1, None], old_edges[:-1])
    high = np.minimum(new_edges[1:, None], old_edges[1:])
    return (np.maximum(high - low, 0) / np.diff(new_edges)[:, None]).astype(np.float32)


@lru_cache(8)
def _resizers(old_rows: int, old_width: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    down = _overlaps(_row_edges(old_rows * width // old_width, width), _row_edges(old_rows, old_width))
    return down, _overlaps(np.linspace(0, 1, width + 1), np.linspace(0, 1, old_width + 1))


def resize(radiance: np.ndarray, width: int) -> np.ndarray:
    """Resample a (rows, width, channels) map, keeping its energy."""
    old_rows, old_width = radiance.shape[:2]
    if width == old_width:
        return radiance.astype(np.float32)
    down, across = _resizers(old_rows, old_width, width)
    shorter = (down @ radiance.reshape(old_rows, -1).astype(np.float32)).reshape(len(down), old_width, -1)
    return np.ascontiguousarray(np.tensordot(across, shorter, (1, 1)).swapaxes(0, 1))


def interpolate(radiance: np.ndarray, width: int) -> np.ndarray:
    """A whole-sphere map at another width, read bilinearly as a renderer reads it."""
    for axis, count in ((1, width), (0, width // 2)):
        lower, share = np.divmod((np.arange(count) + 0.5) * radiance.shape[axis] / count - 0.5, 1)
        before, after = (
            radiance.take(lower.astype(int) + step, axis, mode="wrap" if axis else "clip") for step in (0, 1)
        )
        radiance = before + (after - before) * share.astype(np.float32).reshape(-1, *[1] * (2 - axis))
    return radiance


def refit(radiance: np.ndarray, width: int) -> np.ndarray:
    """A whole-sphere map to look at: averaged down, or interpolated up."""
    return interpolate(radiance, width) if width > radiance.shape[1] else resize(radiance, width)


def turn(radiance: np.ndarray, degrees: float) -> np.ndarray:
    """Move a (..., rows, width, channels) map's content to the right."""
    whole, part = divmod(degrees / 360 * radiance.shape[-2], 1)
    turned = np.roll(radiance, int(whole), -2)
    return turned + np.float32(part) * (np.roll(turned, 1, -2) - turned)


def add_disc(radiance: np.ndarray, direction: np.ndarray, size: float, irradiance: np.ndarray) -> None:
    """Add a disc `size` degrees across to a whole-sphere map, with exactly this energy at any resolution."""
    rows, width = radiance.shape[:2]
    count = int(np.clip(8 * (size * rows / 180) ** 2, 64, 1 << 20))
    index = np.arange(count) + 0.5
    radius, turn = np.tan(np.radians(size / 2)) * np.sqrt(index / count), index * np.pi * (3 - 5**0.5)
    offsets = np.stack([radius * np.cos(turn), radius * np.sin(turn)], -1)
    u, v = to_map(direction + offsets @ tangents(direction))
    row, column = np.minimum((v * rows).astype(int), rows - 1), (u * width).astype(int) % width
    np.add.at(radiance, (row, column), irradiance / count / solid_angles(rows, width)[row, 0])


def sphere_normals(count: int = 256) -> np.ndarray:
    """(count, 3) directions spread evenly over the sphere."""
    index = np.arange(count) + 0.5
    return to_direction(index * 180 * (3 - 5**0.5), np.degrees(np.arcsin(1 - 2 * index / count))).astype(np.float32)


def irradiance(radiance: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(n, 3) RGB irradiance that a map gives surfaces with these (n, 3) normals."""
    shape = radiance.shape[:2]
    cosines = np.maximum(normals @ directions(*shape).reshape(-1, 3).T, 0)
    return cosines @ (radiance * solid_angles(*shape)).reshape(-1, 3)
