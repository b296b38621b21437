"""A plate's grain, read where it is plainest."""

import numpy as np

from .values import Grain

BLOCK = 16
PLAINEST = 3  # the percentile of blocks that show nothing but grain
ALIKE = 1.3  # and so does any with no more than this many times their variation
ENOUGH = 0.12  # where a smaller share of the blocks are plain, clumps may well be a surface's own texture
SLIGHT = 1.2  # levels of grain that are believed even then
ROUNDING = 1 / 12  # the variance that whole levels add, as they will to the render
SIZES = np.linspace(0.01, 1.5, 60)


def _kernel(size: float) -> np.ndarray:
    weights = np.exp(-0.5 * (np.arange(-5, 6) / size) ** 2)
    return weights / weights.sum()


def _detail(blocks: np.ndarray) -> np.ndarray:
    """(..., BLOCK, BLOCK) values, less the smooth surface that fits each block."""
    x, y = (axis.ravel() for axis in np.mgrid[-1 : 1 : BLOCK * 1j, -1 : 1 : BLOCK * 1j])
    basis = np.linalg.qr(np.column_stack([x**0, x, y, x * x, x * y, y * y]))[0].astype(np.float32)
    flat = blocks.reshape(-1, BLOCK * BLOCK)
    return (flat - flat @ basis @ basis.T).reshape(blocks.shape)


def measure_grain(tiles: np.ndarray) -> Grain:
    """From (n, side, side, 3) sRGB uint8."""
    count = tiles.shape[1] // BLOCK
    blocks = tiles[:, : count * BLOCK, : count * BLOCK].reshape(len(tiles), count, BLOCK, count, BLOCK, 3)
    blocks = blocks.transpose(0, 1, 3, 5, 2, 4).reshape(-1, 3, BLOCK, BLOCK)
    blocks = blocks[((blocks == 0) | (blocks == 255)).mean((1, 2, 3)) < 0.03]  # clipping hides grain
    if not len(blocks):
        return Grain()
    detail = _detail(blocks.astype(np.float32))
    variation = detail.std((1, 2, 3))
    detail = detail[variation <= ALIKE * np.percentile(variation, PLAINEST)]
    variance = float(np.mean(detail**2))
    if variance <= ROUNDING:
        return Grain()
    shared = float(np.clip(np.mean(detail * np.roll(detail, 1, 1)), 0, variance - ROUNDING))
    neighbours = (np.mean(detail[..., 1:] * detail[..., :-1]) + np.mean(detail[:, :, 1:] * detail[:, :, :-1])) / 2
    likeness = [kernel[1:] @ kernel[:-1] / (kernel @ kernel) for kernel in map(_kernel, SIZES)]
    size = float(np.interp(neighbours / variance, likeness, SIZES))
    own = max(variance - ROUNDING - shared, 0)
    if len(detail) < ENOUGH * len(blocks):
        shared = max(shared * float(1 - max(neighbours / variance, 0)) ** 2, min(shared, SLIGHT**2))
    return Grain(shared**0.5 / 255, own**0.5 / 255, size)
