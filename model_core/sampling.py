"""Reading pictures between their pixels."""

import numpy as np
import torch
from torch.nn import functional as F

from .camera import Window


def resample(picture: np.ndarray, u: np.ndarray, v: np.ndarray, mode: str = "bilinear") -> np.ndarray:
    """Read a float32 (rows, columns) or (rows, columns, channels) picture at arrays of (u, v)."""
    grid = torch.from_numpy(np.stack([u, v], -1).astype(np.float32, copy=False)).view(1, 1, -1, 2) * 2 - 1
    source = torch.from_numpy(np.atleast_3d(picture)).permute(2, 0, 1)[None]
    read = F.grid_sample(source, grid, mode, padding_mode="border", align_corners=False)
    return read[0, :, 0].T.clamp(min=0).numpy().reshape((*u.shape, *picture.shape[2:]))


def resized(picture: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """A float32 (rows, columns, channels) picture at another size: averaged down, or interpolated up."""
    source, mode = torch.from_numpy(picture).permute(2, 0, 1)[None], "area" if rows < len(picture) else "bilinear"
    return F.interpolate(source, (rows, columns), mode=mode)[0].permute(1, 2, 0).numpy()


def uncropped(picture: np.ndarray, window: Window) -> np.ndarray:
    """A float32 picture of a window, grown to the whole photo by carrying its edges outward."""
    if window == Window():
        return picture
    rows, columns = round(picture.shape[0] / window.height), round(picture.shape[1] / window.width)
    u, v = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
    return resample(picture, *window.inside(u, v))


def coverage(u: np.ndarray, v: np.ndarray, feather: float = 0.02) -> np.ndarray:
    """1 well inside a picture, fading to 0 at its edges, and 0 for NaN."""
    margin = 0.5 - np.maximum(np.abs(u - 0.5), np.abs(v - 0.5))
    return np.fmin(np.fmax(margin / feather, 0), 1)
