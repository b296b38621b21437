"""Which frames of footage the network reads. It needs only NumPy, so Blender can tell without asking the worker."""

import numpy as np

MAX_KEYS = 32  # frames that go through the network and stay in memory
METER_SIDE = 96  # the others are only metered, at this size


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def key_frames(count: int) -> set[int]:
    return set(spread(count, MAX_KEYS).tolist())
