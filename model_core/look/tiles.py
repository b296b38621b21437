"""Small squares of a plate at its own resolution, which is where its grain and its sharpness are."""

from io import BytesIO
from pathlib import Path

import numpy as np

from ..camera import Window
from ..formats import decoding
from ..formats.picture import Rows, Size

TILE = 64
BANDS = 10  # rows of tiles that are looked at
KEPT = 48  # of the plainest tiles, and as many of the boldest


def read_tiles(content: str | bytes | np.ndarray, window: Window) -> tuple[np.ndarray, int]:
    """(n, side, side, 3) sRGB uint8 from inside a window of a file or of pixels, and the picture's longer side."""
    if isinstance(content, np.ndarray):
        return _cut(lambda top, bottom: content[top:bottom], (content.shape[1], len(content)), window)
    with decoding.opened(BytesIO(content if isinstance(content, bytes) else Path(content).read_bytes())) as picture:
        return _cut(picture.srgb, picture.size, window)


def _cut(rows: Rows, size: Size, window: Window) -> tuple[np.ndarray, int]:
    left, top, right, bottom = (round(share * side) for share, side in zip(window, size * 2, strict=True))
    side = max(min(TILE, right - left, bottom - top), 1)
    across, down = (right - left) // side, min(BANDS, -(-(bottom - top) // side))
    bands = [rows(row, row + side) for row in np.linspace(top, bottom - side, down).astype(int).tolist()]
    tiles = np.stack(bands)[:, :, left : left + across * side].reshape(down, side, across, side, 3)
    tiles = tiles.swapaxes(1, 2).reshape(-1, side, side, 3)
    if len(tiles) > 2 * KEPT:
        greens = tiles[:, ::4, ::4, 1].astype(np.float32)
        contrast = np.abs(np.diff(greens, axis=1)).max((1, 2)) + np.abs(np.diff(greens, axis=2)).max((1, 2))
        is_clipped = np.abs(greens.mean((1, 2)) - 127.5) > 115
        order = np.where(is_clipped, np.median(contrast), contrast).argsort()
        tiles = tiles[np.concatenate([order[:KEPT], order[-KEPT:]])]
    return tiles, max(size)
