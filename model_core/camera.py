"""A pinhole camera that looks along the heading, on the axes of `panorama`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import panorama


@dataclass(frozen=True)
class Camera:
    """Angles are degrees. (u, v) runs 0..1 from the top left of the photo."""

    hfov: float  # spans the photo's width
    pitch: float  # positive looks up
    roll: (
        float  # positive turns the camera clockwise as its holder sees it, so the horizon rises to the right
    )
    aspect: float  # width / height

    def axes(self, yaw: float = 0) -> np.ndarray:
        """(3, 3) rows: right, up and forward, with the camera turned `yaw` to the right."""
        forward = panorama.to_direction(yaw, self.pitch)
        right, up = panorama.to_direction(yaw + 90, 0), panorama.to_direction(yaw, self.pitch + 90)
        cos, sin = np.cos(np.radians(self.roll)), np.sin(np.radians(self.roll))
        return np.stack([cos * right - sin * up, sin * right + cos * up, forward])

    @property
    def frame(self) -> tuple[float, float]:
        """The photo's width and height at a distance of 1."""
        width = 2 * float(np.tan(np.radians(self.hfov / 2)))
        return width, width / self.aspect

    def rays(self, u: ArrayLike, v: ArrayLike, yaw: float = 0) -> np.ndarray:
        """(..., 3) unit directions through points of the photo."""
        width, height = self.frame
        x, y = np.broadcast_arrays((np.asarray(u) - 0.5) * width, (0.5 - np.asarray(v)) * height)
        scale = 1 / np.sqrt(x * x + y * y + 1)
        return np.stack([x * scale, y * scale, scale], -1) @ self.axes(yaw).astype(x.dtype)

    def ray_grid(self, rows: int, columns: int, yaw: float = 0) -> np.ndarray:
        """(rows, columns, 3) float32 directions through the centres of a grid of cells."""
        u, v = ((np.arange(count, dtype=np.float32) + 0.5) / count for count in (columns, rows))
        return self.rays(u, v[:, None], yaw)

    def project(self, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (u, v) of (..., 3) directions; NaN for those behind the camera."""
        x, y, depth = np.moveaxis(direction @ self.axes().T.astype(direction.dtype), -1, 0)
        depth = np.where(depth > 0, depth, np.nan)
        width, height = self.frame
        return 0.5 + x / depth / width, 0.5 - y / depth / height
