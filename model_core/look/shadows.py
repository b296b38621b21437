"""The depth and colour of a photo's own shadows, read across their edges, where both sides are the same ground."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional as F

from .. import colour
from ..sampling import resample

EDGE_SLOPE = 0.06  # in log luminance a pixel
MAX_EDGES = 3000
REACHES = (2.5, 5, 9)  # pixels from an edge to where its sides are read: for thin shadows, and for soft ones
DARK = 2e-3  # keeps the logarithm of black finite
# How far, in natural logarithms, a real shadow may be from the estimated light's in depth, and in hue.
DEPTH_DOUBT, HUE_DOUBT = 1.3, 0.4
BLUER = np.array([-1, -0.15, 1.15], np.float32) / 1.53  # the way from sunlight to skylight
AGREEMENT = 0.2  # edges whose depths are this close count as one kind
OTHER_GROUND = 0.5  # and so do grounds whose colours are
EVIDENCE = 0.2  # the weight of edges that counts as much as the estimated light


@dataclass(frozen=True, eq=False)
class ShadowEdges:
    """Places on the ground that may be the edges of shadows. Colours are logarithms of linear RGB."""

    lit: np.ndarray  # (n, 3) the bright side
    ratio: np.ndarray  # (n, 3) the dark side over it
    weight: np.ndarray  # (n,) 0..1, how like a shadow's edge it is, colour aside

    @classmethod
    def find(cls, linear: np.ndarray, sunlit: np.ndarray, ground: np.ndarray) -> "ShadowEdges":
        """`sunlit` and `ground` are probabilities over the photo, at any size."""
        smooth = F.avg_pool2d(torch.from_numpy(colour.luminance(linear))[None], 3, 1, 1, count_include_pad=False)
        places, uphill = _edges(np.log(smooth[0].numpy() + DARK), ground)
        along, size = uphill[:, ::-1] * (1, -1), np.array(linear.shape[1::-1])

        def read(picture: np.ndarray, steps: np.ndarray, aside: float = 0) -> np.ndarray:
            points = (places + steps[..., None, None] * uphill + aside * along) / size
            return resample(picture, points[..., 0], points[..., 1])

        # Each side is read twice, and is even only if the two agree. The axes are side, reading, reach and edge.
        steps = np.multiply.outer(np.outer((1, -1), (1, 1.6)), REACHES)
        taps = np.log(np.stack([read(linear, steps, aside) for aside in (-3, -1, 1, 3)]) + DARK)
        sides = taps.mean(0)
        lit, shaded = sides.mean(1)
        depth = colour.luminance(lit - shaded)
        unevenness = np.abs(sides[:, 0] - sides[:, 1]).mean(-1).sum(0) + colour.luminance(taps.std(0)).mean((0, 1))
        sun, shade = read(sunlit, steps[:, 1] * 1.5)
        weight = np.exp(-((unevenness / (0.1 + 0.12 * depth.clip(0))) ** 2)) * read(ground, steps[:, 1]).prod(0)
        weight *= sun * (0.15 + (sun - shade).clip(0)) * ((depth - 0.25) / 0.25).clip(0, 1)
        kept = weight > 1e-3
        lit, shaded = (np.log(np.maximum(np.exp(side[kept]) - DARK, DARK / 4)) for side in (lit, shaded))
        return cls(lit, shaded - lit, weight[kept])

    def shade(self, expected: np.ndarray, ground: np.ndarray) -> np.ndarray:
        """The log RGB ratio of shade to sun on ground of this linear colour. `expected` is the estimated light's."""
        if not len(self.weight):
            return expected
        depth, off = self.ratio.mean(1), self.ratio - expected
        hue = off - off.mean(1, keepdims=True)
        bluer = hue @ BLUER
        tinted = np.linalg.norm(hue - bluer[:, None] * BLUER, axis=1)  # green or purple: another material
        weight = self.weight * _near(off.mean(1), DEPTH_DOUBT) * _near(bluer, HUE_DOUBT) * _near(tinted, HUE_DOUBT / 2)
        # A camera's tone curve gives pale ground another ratio than dark ground.
        weight *= 0.2 + _near(np.linalg.norm(self.lit - np.log(ground + DARK), axis=1), OTHER_GROUND)
        depths = np.linspace(-4, 0, 81)
        weight *= _near(depth - depths[(_near(depths[:, None] - depth, AGREEMENT) @ weight).argmax()], AGREEMENT)
        return (weight @ self.ratio + EVIDENCE * expected) / (weight.sum() + EVIDENCE)


def _near(difference: np.ndarray, spread: float) -> np.ndarray:
    return np.exp(-0.5 * (difference / spread) ** 2)


def _edges(levels: np.ndarray, ground: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 2) x and y of the steepest pixels across edges on the ground, and unit vectors to their bright sides."""
    padded = np.pad(levels, 2, "edge")
    across, down = (padded[2:-2, 4:] - padded[2:-2, :-4]) / 4, (padded[4:, 2:-2] - padded[:-4, 2:-2]) / 4
    slope = np.sqrt(across * across + down * down)
    rows, columns = (slope > EDGE_SLOPE).nonzero()
    places, steepness = np.column_stack([columns, rows]) + 0.5, slope[rows, columns]
    uphill = np.column_stack([across[rows, columns], down[rows, columns]]) / steepness[:, None]
    size = levels.shape[::-1]
    before, after = (resample(slope, *((places + side * uphill) / size).T) for side in (-1, 1))
    kept = ((steepness >= np.maximum(before, after)) & (resample(ground, *(places / size).T) > 0.2)).nonzero()[0]
    kept = kept[:: len(kept) // MAX_EDGES + 1]
    return places[kept], uphill[kept]
