"""Pictures as reflections are made of them: (4, rows, columns) tensors of log colour, and the share that is sky.

Sky is held as a ratio to the estimated sky behind it. So it can be moved away from the sun's glow, or put on an
edited sky, and brings only its clouds.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ... import panorama
from ...camera import Camera

COLOUR, SKY = slice(0, 3), 3
BLACK = 0.002  # under the log of a pixel


def ramp(values: Tensor, low: float | Tensor, high: float | Tensor) -> Tensor:
    """0 at `low`, rising smoothly to 1 at `high`."""
    share = (values - low).div_(high - low).clamp_(0, 1)
    return (-2 * share).add_(3).mul_(share).mul_(share)


def planes(picture: np.ndarray) -> Tensor:
    """(rows, columns, channels) -> (channels, rows, columns)."""
    return torch.from_numpy(np.array(np.moveaxis(picture, -1, 0), np.float32, order="C"))


@cache
def rays(rows: int) -> Tensor:
    """(3, rows, 2 * rows) the directions of a whole map. Shared between callers: do not write to it."""
    return planes(panorama.directions(rows, 2 * rows))


def scaled(picture: Tensor, rows: int, columns: int) -> Tensor:
    shrinks = rows < picture.shape[1] or columns < picture.shape[2]
    return F.interpolate(picture[None], (rows, columns), mode="bilinear", antialias=shrinks)[0]


def enlarged_map(small: Tensor, rows: int) -> Tensor:
    """A (channels, rows, columns) map at a whole multiple of its size, read bilinearly, with no seam behind."""
    times = rows // small.shape[1]
    wrapped = torch.cat([small[..., -1:], small, small[..., :1]], -1)
    wide = scaled(wrapped, small.shape[1], wrapped.shape[2] * times)[..., times:-times]
    # Whole rows are blended, which is ten times quicker than `scaled`.
    padded, first = torch.cat([wide[:, :1], wide, wide[:, -1:]], 1)[:, :, None], (times + 1) // 2
    shares = (torch.arange(times)[:, None] - first + 0.5) / times + 0.5
    return torch.addcmul(padded[:, :-1], padded.diff(dim=1), shares).flatten(1, 2)[:, first : first + rows]


def blurred(picture: Tensor, cell: float) -> Tensor:
    """Without what is smaller than about this many pixels."""
    rows, columns = picture.shape[1:]
    return scaled(scaled(picture, max(round(rows / cell), 1), max(round(columns / cell), 1)), rows, columns)


def read(picture: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """(channels, *u.shape) values at (u, v). The picture's edges go on outward."""
    lines = len(u) if u.ndim > 1 else 1  # as a batch, since that is all that threads share
    grid = torch.stack([u, v], -1).view(lines, 1, -1, 2).mul_(2).sub_(1)
    values = F.grid_sample(picture.expand(lines, -1, -1, -1), grid, padding_mode="border", align_corners=False)
    return values.transpose(0, 1).view(len(picture), *u.shape)


def project(camera: Camera, directions: Tensor, yaw: float = 0) -> tuple[Tensor, Tensor, Tensor]:
    """The u, v and depth of (3, ...) directions. Those behind the camera fall far outside its frame."""
    (width, height), (right, up) = camera.frame, camera.shift
    x, y, depth = torch.tensordot(torch.tensor(camera.axes(yaw), dtype=torch.float32), directions, 1)
    ahead = depth.clamp(min=1e-6)
    return (x / ahead - right) / width + 0.5, 0.5 - (y / ahead - up) / height, depth
