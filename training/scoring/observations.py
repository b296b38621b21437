"""What the scorers collect. Each score is a list of observations, grouped by place."""

from collections import defaultdict

import numpy as np


class Observations(defaultdict[str, list[tuple[str, float]]]):
    """score -> (place, value)"""

    def __init__(self) -> None:
        super().__init__(list)

    def add(self, place: str, **values: float) -> None:
        for name, value in values.items():
            self[name].append((place, float(value)))

    def extend(self, place: str, **arrays: np.ndarray) -> None:
        for name, values in arrays.items():
            self[name] += [(place, value) for value in values.astype(float).tolist()]
