"""The photo laid on level ground: as a picture from above, and the light that falls on it."""

import numpy as np

from .. import panorama
from ..camera import View
from ..lighting import LocalLight
from ..sampling import coverage, resample, resized
from ..scene import sharpen

PICTURE_SIZE, DRAFT_SIZE, GUESS_SIZE = 768, 384, 48


class GroundPicture:
    """The whole ground in one square, finest near the camera, as photos are.

    A point at offset d from `foot` lies at 0.5 + 0.5 * d / (|d| + reach), with Y running up the picture.
    """

    def __init__(self, view: View, height: float, size: int = PICTURE_SIZE) -> None:
        self.foot, self.reach = view.position[:2], 3 * abs(view.position[2] - height) + 1e-6
        self._points, self._few_points = self._grid(size, height), self._grid(GUESS_SIZE, height)
        self._sums = np.zeros((size, size, 5), np.float32)
        self._guesses: list[np.ndarray] = []

    def _grid(self, size: int, height: float) -> np.ndarray:
        steps = (np.arange(size, dtype=np.float32) + 0.5) / size * 2 - 1
        x, y = np.meshgrid(steps, -steps)
        scale = np.float32(self.reach) / np.maximum(1 - np.sqrt(x * x + y * y), np.float32(1e-3))
        return np.stack([self.foot[0] + x * scale, self.foot[1] + y * scale, np.full_like(x, height)], -1)

    def add(self, view: View, linear: np.ndarray, mask: np.ndarray) -> None:
        """Lay a photo and its sun visibility on the ground."""
        u, v = view.project(self._points)
        weight = coverage(u, v)
        seen = weight.nonzero()
        u, v = u[seen], v[seen]
        values = np.column_stack([resample(linear, u, v), sharpen(resample(mask, u, v)), np.ones_like(u)])
        self._sums[seen] += values * weight[seen][:, None]
        blurred = np.dstack([resized(picture, 10, 8) for picture in (linear, sharpen(mask)[..., None])])
        self._guesses.append(resample(blurred, *np.moveaxis(view.nearest(self._few_points), -1, 0)))

    def pictures(self) -> tuple[np.ndarray, np.ndarray]:
        """The ground's colour and its sun visibility. What no photo shows goes on from their blurred edges."""
        values, seen = resized(np.mean(self._guesses, 0), *self._sums.shape[:2]), self._sums[..., 4].nonzero()
        sums, weight = np.hsplit(self._sums[seen], [4])
        values[seen] = (sums + values[seen] * np.maximum(1 - weight, 0)) / np.maximum(weight, 1)
        return values[..., :3], np.broadcast_to(values[..., 3:], values[..., :3].shape)


def ground_irradiance(light: LocalLight) -> tuple[np.ndarray, np.ndarray]:
    """RGB on level ground from all but the sun, and from the unshaded sun."""
    diffuse = panorama.irradiance(light.sky_lit + light.sun_lit, panorama.UP)[0]
    return diffuse, light.sun.irradiance * max(light.sun.direction[2], 0)
