"""How far a plate spreads a sharp edge, from blurred steps fitted to its boldest edges."""

import torch
from numpy import ndarray
from torch import Tensor
from torch.nn import functional as F

from .. import colour

REACH = 4  # pixels round an edge that are fitted
EDGES = 300
MIN_STEP = 24  # sRGB levels
MIN_EDGES = 8
CLEANEST = 0.35  # the share of edges that are most like a step
SHARPEST = 0.35  # the quantile of those that counts, since many things have soft edges of their own
WIDEST = 1.5  # a blur that a fit can be trusted with. For more, the tiles are halved
BLURS = (0.2, 0.28, 0.36, 0.45, 0.55, 0.65, 0.77, 0.9, 1.05, 1.2, 1.4, 1.6, 1.85, 2.1, 2.5, 3)
OFFSETS = (-0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6)


def measure_blur(tiles: ndarray) -> float:
    """The standard deviation in pixels, from (n, side, side, 3) sRGB uint8. With no edge it is 0."""
    levels, blur = torch.from_numpy(colour.luminance(tiles.astype("float32")))[:, None], 0.0
    for scale in (1, 2, 4):
        if (found := _blur(levels)) is not None:
            blur = max((scale * found) ** 2 - (scale**2 - 1) / 12, 0) ** 0.5  # halving adds blur of its own
            if found < WIDEST:
                break
        if levels.shape[-1] < 8 * REACH:
            break
        levels = F.avg_pool2d(levels, 2)
    return blur


def _edges(levels: Tensor) -> tuple[Tensor, Tensor]:
    """The (n, pixels) surroundings of the boldest edges, and how far each of those pixels lies across its edge."""
    smooth = F.avg_pool2d(levels, 3, 1, 1, count_include_pad=False)
    down, across = torch.gradient(smooth, dim=(2, 3))
    slope, inside = torch.hypot(down, across), (..., slice(REACH, -REACH), slice(REACH, -REACH))
    peaks = (slope * (slope == F.max_pool2d(slope, 3, 1, 1)))[inside]
    boldest = peaks.flatten().topk(min(EDGES, peaks.numel()))
    tile, _, row, column = torch.unravel_index(boldest.indices[boldest.values > MIN_STEP / 8], peaks.shape)
    steps = torch.arange(-REACH, REACH + 1)
    y, x = torch.cartesian_prod(steps, steps).T
    y, x = (axis[x * x + y * y <= REACH**2 + 1] for axis in (y, x))
    around = tile[:, None], 0, row[:, None] + REACH + y, column[:, None] + REACH + x
    down, across = down[around], across[around]
    angle = torch.atan2((2 * down * across).sum(1), (across**2 - down**2).sum(1))[:, None] / 2
    return levels[around], x * angle.cos() + y * angle.sin()


def _blur(levels: Tensor) -> float | None:
    if levels.shape[-1] <= 2 * REACH:
        return None
    values, distances = _edges(levels)
    blurs, offsets = torch.cartesian_prod(torch.tensor(BLURS), torch.tensor(OFFSETS)).T[..., None]
    steps = torch.erf((distances[:, None] - offsets) / (blurs * 2**0.5)) / 2
    steps, values = steps - steps.mean(2, keepdim=True), values - values.mean(1, keepdim=True)
    shared, own = (steps @ values[..., None])[..., 0], steps.square().sum(2)
    explained, best = (shared**2 / own).max(1)
    is_bold = (shared / own).gather(1, best[:, None])[:, 0].abs() > MIN_STEP
    if is_bold.sum() < MIN_EDGES:
        return None
    fit = (explained / values.square().sum(1))[is_bold]
    return float(blurs[best, 0][is_bold][fit >= fit.quantile(1 - CLEANEST)].quantile(SHARPEST))
