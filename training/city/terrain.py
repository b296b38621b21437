"""The lie of the land: level, or sloping along and across the street."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

FAR = 5000.0  # metres; beyond the outer knots the land is level
LONG = 2.5  # a face this long is cut where the slope changes


@dataclass(frozen=True, eq=False)
class Terrain:
    """The height is the sum of two profiles, each straight between its knots."""

    knots: tuple[np.ndarray, np.ndarray]  # along X, and along Y
    heights: tuple[np.ndarray, np.ndarray]

    @classmethod
    def level(cls) -> "Terrain":
        return cls((np.zeros(1), np.zeros(1)), (np.zeros(1), np.zeros(1)))

    @classmethod
    def random(cls, rng: np.random.Generator, kerb: float, banks: bool) -> "Terrain":
        """The street climbs and falls. With `banks`, the land beside it does too."""
        along = np.r_[-95, np.sort(rng.uniform(-45, 45, 3)), 95]
        grades = rng.normal(0, 0.08, 4) * (rng.random(4) < 0.7)
        edges = kerb + np.cumsum(rng.uniform((0.5, 4), (10, 30), (2, 2)), 1)
        across = np.r_[-edges[0, ::-1], edges[1]]
        slopes = rng.normal((-0.06, 0, 0.06), (0.16, 0, 0.16)) * banks
        across_heights, along_heights = (
            np.r_[0, np.cumsum(steepness * np.diff(knots))] for knots, steepness in ((across, slopes), (along, grades))
        )
        return cls((across, along), (across_heights - across_heights[1], along_heights - along_heights[2]))

    @property
    def is_level(self) -> bool:
        return not any(profile.any() for profile in self.heights)

    def height(self, points: ArrayLike) -> np.ndarray:
        """Under (..., 2) or (..., 3) points."""
        x, y = np.moveaxis(np.asarray(points)[..., :2], -1, 0)
        return np.interp(x, self.knots[0], self.heights[0]) + np.interp(y, self.knots[1], self.heights[1])

    def drape(self, quads: np.ndarray) -> np.ndarray:
        """Lay (n, 4, 3) faces on the land. Long ones must run along the axes, and are cut at the knots."""
        for axis, knots in enumerate(() if self.is_level else self.knots):
            low, high = quads[..., axis].min(1), quads[..., axis].max(1)
            pieces = [quads[high - low < LONG]]
            for start, end in pairwise([-FAR, *knots, FAR]):
                pieces.append(quads[(high - low >= LONG) & (low < end) & (high > start)])
                pieces[-1][..., axis] = pieces[-1][..., axis].clip(start, end)
            quads = np.concatenate(pieces)
        return quads + self.height(quads)[..., None] * (0, 0, 1)
