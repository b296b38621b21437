"""The stand-in mesh: what stands above the level ground, as quads that tile the photo. NumPy alone."""

import base64
import io
from dataclasses import dataclass, fields

import numpy as np

IN_FRONT, BEHIND = 1, -1


@dataclass(frozen=True)
class Mark:
    """A click on a real thing, which puts it in front of the lit objects or behind them."""

    u: float
    v: float
    in_front: bool


@dataclass(frozen=True, eq=False)
class StandIn:
    """Points are in camera heights from the camera, on the axes of `panorama`."""

    points: np.ndarray  # (n, 3) float32
    normals: np.ndarray  # (n, 3) int8, 127 long
    things: np.ndarray  # (n,) which connected thing each point is part of
    order: np.ndarray  # (n,) IN_FRONT or BEHIND where a mark says so, else 0
    quads: np.ndarray  # (m, 4) int32

    def to_text(self) -> str:
        file = io.BytesIO()
        np.savez(file, **{field.name: getattr(self, field.name) for field in fields(self)})
        return base64.b64encode(file.getvalue()).decode()

    @classmethod
    def from_text(cls, text: str) -> "StandIn":
        return cls(**np.load(io.BytesIO(base64.b64decode(text))))
