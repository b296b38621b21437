"""Distance and normals over a photo."""

from dataclasses import dataclass

import numpy as np

from .. import panorama
from ..camera import Camera
from . import edges

FARTHEST = 1000  # camera heights. What lies beyond is put here


def level_nearness(rays: np.ndarray) -> np.ndarray:
    """1 / distance to the level ground along (..., 3) rays; 0 for those that never meet it."""
    return np.where(rays[..., 2] < 0, np.maximum(-rays[..., 2], 1 / FARTHEST), 0)


@dataclass(frozen=True, eq=False)
class Geometry:
    """Float32 maps over the whole picture. Lengths are in camera heights, and the axes are those of `panorama`."""

    distance: np.ndarray  # (rows, columns) along each pixel's ray; inf for sky
    normals: np.ndarray  # (rows, columns, 3) unit vectors
    sure: np.ndarray  # (rows, columns) 0..1, how far the distance can be trusted
    ground: np.ndarray  # (rows, columns) the probability of the level ground. From 0.5, the distance is that plane's

    @classmethod
    def level(cls, camera: Camera, rows: int, columns: int) -> "Geometry":
        """Level ground and sky, and nothing else."""
        nearness = level_nearness(camera.ray_grid(rows, columns))
        normals = np.tile(panorama.UP, (rows, columns, 1))
        return cls.from_nearness(nearness, normals, np.zeros_like(nearness), (nearness > 0).astype(np.float32))

    @classmethod
    def from_nearness(
        cls, nearness: np.ndarray, normals: np.ndarray, sure: np.ndarray, ground: np.ndarray
    ) -> "Geometry":
        """`nearness` is 1 / distance, and the normals may have any length."""
        with np.errstate(divide="ignore"):
            distance = 1 / nearness
        lengths = np.sqrt(np.einsum("...c,...c->...", normals, normals))
        return cls(distance, normals / np.maximum(lengths, 1e-9)[..., None], sure, ground)

    def fitted(self, pixels: np.ndarray) -> "Geometry":
        """At the size of a (rows, columns, 3) sRGB uint8 picture of the same view, with edges that follow its own."""
        maps = np.dstack([1 / self.distance, self.normals, self.sure, self.ground])
        fine = edges.follow(maps, pixels)
        return self.from_nearness(fine[..., 0], fine[..., 1:4], fine[..., 4], fine[..., 5])
