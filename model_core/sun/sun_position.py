"""From the network's 8x32 distribution to one sun direction, and how far to trust it."""

from collections.abc import Sequence

import numpy as np

from .. import panorama

CONE_PROBABILITY = 0.8
_FLOOR = np.radians(9)  # keeps the estimate from locking onto a cell's centre
_BLUNDER = 0.003  # probability per steradian that no single view can rule out


def centre(directions: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The direction whose expected distance from the sun is least (Weiszfeld's method)."""
    best = directions[probabilities.argmax()]
    for _ in range(24):
        best = probabilities / np.sqrt(2 - 2 * (directions @ best) + _FLOOR**2) @ directions
        best /= np.linalg.norm(best)
    return best


def cone(directions: np.ndarray, probabilities: np.ndarray, axis: np.ndarray) -> float:
    """The angle around `axis` that holds CONE_PROBABILITY of the distribution."""
    angles = panorama.angle_between(directions, axis)
    order = angles.argsort()
    return float(np.interp(CONE_PROBABILITY, probabilities[order].cumsum(), angles[order]))


def combine(distributions: Sequence[np.ndarray], yaws: Sequence[float], independent: float) -> np.ndarray:
    """One (rows, width) distribution from those of views with these headings.

    Views that overlap repeat each other's mistakes, so together they count as `independent` witnesses.
    """
    rows, width = distributions[0].shape
    areas, columns = panorama.solid_angles(rows, width)[..., 0], np.arange(width)
    total = np.zeros((rows, width))
    for distribution, yaw in zip(distributions, yaws, strict=True):
        density = np.log(distribution / areas + _BLUNDER)
        total += [np.interp(columns - yaw * width / 360, columns, row, period=width) for row in density]
    combined = np.exp((total - total.max()) * independent / len(yaws)) * areas
    return combined / combined.sum()
