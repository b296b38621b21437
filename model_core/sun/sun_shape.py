"""The sun's shape: a small grid centred on it, whose cells hold shares of its energy."""

import numpy as np

CELLS = 16
SPAN = 8.0  # degrees across the grid
CLEAR_SIZE = 0.53  # the sun's diameter in clear air

_EDGES = np.linspace(-SPAN / 2, SPAN / 2, CELLS + 1)
_CENTRES = (_EDGES[1:] + _EDGES[:-1]) / 2
_RADII = np.hypot(_CENTRES, _CENTRES[:, None])


def gather(offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The shape of weighted points, given as (n, 2) offsets from the centre in radians."""
    x, y = np.clip(np.degrees(offsets), _EDGES[0], _EDGES[-1]).T
    patch = np.histogram2d(-y, x, bins=CELLS, range=[(-SPAN / 2, SPAN / 2)] * 2, weights=weights)[0]
    return (patch / patch.sum()).astype(np.float32)


def disc(diameter: float) -> np.ndarray:
    """The shape of an even disc."""
    patch = np.clip((diameter / 2 - _RADII) * CELLS / SPAN + 0.5, 0, 1)
    return (patch / patch.sum()).astype(np.float32)


def size(patch: np.ndarray) -> float:
    """The diameter of the even disc that casts about as soft a shadow.

    The geometric mean of the radius follows the bright core, which makes a shadow's edge, and not the faint halo.
    """
    radius = float(np.exp((patch * np.log(_RADII)).sum() / patch.sum()))
    return CLEAR_SIZE + 2 * float(np.exp(0.5)) * max(radius - float(_RADII.min()), 0)
