"""Small squares of a plate at its own resolution, which is where its grain and its sharpness are."""

import numpy as np

from ..camera import Window
from ..formats.picture import Picture

TILE = 64
BANDS = 10  # rows of tiles that are looked at
KEPT = 48  # of the plainest tiles, and as many of the boldest


def read_tiles(picture: Picture, window: Window) -> np.ndarray:
    """(n, side, side, 3) sRGB uint8 from inside a window of a picture."""
    left, top, right, bottom = (round(share * side) for share, side in zip(window, picture.size * 2, strict=True))
    side = max(min(TILE, right - left, bottom - top), 1)
    across, down = (right - left) // side, min(BANDS, -(-(bottom - top) // side))
    bands = [picture.srgb(row, row + side) for row in np.linspace(top, bottom - side, down).astype(int).tolist()]
    tiles = [band[:, edge : edge + side] for band in bands for edge in range(left, left + across * side, side)]
    if len(tiles) <= 2 * KEPT:
        return np.stack(tiles)
    greens = np.array([tile[::4, ::4, 1] for tile in tiles], np.float32)
    contrast = np.abs(np.diff(greens, axis=1)).max((1, 2)) + np.abs(np.diff(greens, axis=2)).max((1, 2))
    is_clipped = np.abs(greens.mean((1, 2)) - 127.5) > 115
    order = np.where(is_clipped, np.median(contrast), contrast).argsort()
    return np.stack([tiles[index] for index in (*order[:KEPT], *order[-KEPT:])])
