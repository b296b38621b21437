"""Enlarge maps of nearness (1 / distance) so that their edges follow a picture's, with no pixel left in mid-air."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

JUMP = 0.08  # a bend in nearness of this share is an edge. On a plane it has no bend at all
COLOUR_SPREAD = 22.0  # sRGB levels within which a pixel is like a cell
UNLIKE_ANY = 2000.0  # a colour that no pixel is like
PLACE_SPREAD = 0.7  # of the reach
PIXELS_PER_CELL = 3  # of the picture in which edges are first found
PIXELS_AT_ONCE = 1 << 15


def _dilated(values: Tensor) -> Tensor:
    """The largest of each 3x3 of a map that is never negative. `max_pool2d` is several times slower."""
    padded = F.pad(values, (1, 1, 1, 1))
    rows = padded[:-2].maximum(padded[1:-1]).maximum(padded[2:])
    return rows[:, :-2].maximum(rows[:, 1:-1]).maximum(rows[:, 2:])


def _edge_cells(nearness: Tensor) -> Tensor:
    """(rows, columns) true where interpolation would join two surfaces, or a surface and the sky."""
    bends = torch.zeros_like(nearness)
    bends[1:-1] += nearness.diff(2, 0).abs()
    bends[:, 1:-1] += nearness.diff(2, 1).abs()
    nearest = _dilated(nearness)
    return _dilated(bends > JUMP * nearest) | (_dilated(nearness == 0) & (nearest > 0))


def _choose(nearness: Tensor, colours: Tensor, places: Tensor, shown: Tensor, reach: int) -> Tensor:
    """The flat index of a cell for each of (n, 2) places: the median in nearness of the cells that look like it."""
    steps = torch.arange(-reach, reach + 1)
    rows, columns = (
        (place.long()[:, None] + steps).clamp(0, count - 1)
        for place, count in zip(places.T, nearness.shape, strict=True)
    )
    down, across = (rows + 0.5 - places[:, :1]).square(), (columns + 0.5 - places[:, 1:]).square()
    apart = (down[:, :, None] + across[:, None]).flatten(1) / (reach * PLACE_SPREAD) ** 2
    cells = (rows[:, :, None] * nearness.shape[1] + columns[:, None]).flatten(1)
    unlike = torch.zeros_like(apart)
    for plane, own in zip(colours, shown, strict=True):
        unlike += (plane.take(cells) - own[:, None]).square()
    weights = (-0.5 * apart).exp() / (1 + unlike / COLOUR_SPREAD**2).square()
    order = nearness.take(cells).argsort(1)
    totals = weights.gather(1, order).cumsum(1)
    middle = (totals < totals[:, -1:] / 2).sum(1, keepdim=True)
    return cells.gather(1, order.gather(1, middle))[:, 0]


@torch.inference_mode()
def follow(maps: np.ndarray, pixels: np.ndarray, reach: int = 1, ignored: np.ndarray | None = None) -> np.ndarray:
    """(rows, columns, channels) maps, nearness first, at the size of an sRGB uint8 picture.

    They are interpolated, but beside an edge each pixel copies one cell, at most `reach` cells away, and not an
    `ignored` one while it has another.
    """
    coarse, size = torch.tensor(maps, dtype=torch.float32), pixels.shape[:2]
    picture, nearness = torch.tensor(pixels).permute(2, 0, 1)[None], coarse[..., 0].contiguous()
    fine = F.interpolate(coarse[None].permute(0, 3, 1, 2), size, mode="bilinear")[0].permute(1, 2, 0)
    colours = F.interpolate(picture, nearness.shape, mode="bilinear", antialias=True)[0].float().contiguous()
    if ignored is not None:
        colours[:, torch.from_numpy(ignored)] = UNLIKE_ANY
    on_edge = F.interpolate(_edge_cells(nearness).byte()[None, None], size, mode="nearest-exact")[0, 0]
    scale = torch.tensor(nearness.shape) / torch.tensor(size)
    for some in on_edge.nonzero().split(PIXELS_AT_ONCE):
        rows, columns = some.T
        cells = _choose(nearness, colours, (some + 0.5) * scale, picture[0, :, rows, columns].float(), reach)
        fine[rows, columns] = coarse.flatten(0, 1)[cells]
    return fine.numpy()


def snap(cells: np.ndarray, pixels: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """`follow` for maps whose edges may be a cell or two astray.

    They are moved in a smaller picture, and cleared there of the specks that a patterned surface leaves.
    """
    rows, columns = (PIXELS_PER_CELL * side for side in cells.shape[:2])
    smaller = np.array(Image.fromarray(pixels).resize((columns, rows), Image.Resampling.BOX))
    moved = follow(cells, smaller, 2, ignored)
    return follow(follow(moved, smaller // 8, 2), pixels)
