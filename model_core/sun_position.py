"""From the network's 8x32 distribution to one sun direction, and how far to trust it."""

import numpy as np

from . import panorama

CONE_PROBABILITY = 0.8
_FLOOR = np.radians(4)  # keeps the estimate from locking onto a cell's centre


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
