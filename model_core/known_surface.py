"""A patch of level ground whose real colour is known, which gives the light's level and white balance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import SoldNetError

# Linear Rec.709 albedos, typical of each after some years outdoors.
MATERIALS = {
    "grey card": (0.18, 0.18, 0.18),
    "white paint": (0.7, 0.7, 0.68),
    "concrete": (0.3, 0.29, 0.26),
    "asphalt": (0.11, 0.11, 0.105),
    "grass": (0.085, 0.13, 0.035),
    "snow": (0.85, 0.85, 0.87),
}
MIN_ALBEDO = 0.001


@dataclass(frozen=True)
class KnownSurface:
    point: tuple[float, float]  # (u, v)
    albedo: tuple[float, float, float]

    @classmethod
    def of(cls, surface: Any) -> "KnownSurface":
        """From ((u, v), albedo), where the albedo is a number, an RGB, or one of MATERIALS."""
        if isinstance(surface, KnownSurface):
            return surface
        try:
            (u, v), albedo = surface
            point = float(u), float(v)
        except (TypeError, ValueError) as error:
            raise SoldNetError(f"A surface is ((u, v), albedo), unlike {surface!r}") from error
        if not all(0 <= part <= 1 for part in point):
            raise SoldNetError(
                f"The surface, at ({point[0]:g}, {point[1]:g}), is off the photo: u and v run from 0 to 1"
            )
        return cls(point, _albedo(albedo))

    @classmethod
    def parse(cls, text: str) -> "KnownSurface":
        """From "U,V,asphalt", "U,V,0.18" or "U,V,R,G,B"."""
        parts = [part.strip() for part in text.split(",")]
        if len(parts) not in (3, 5):
            raise SoldNetError(
                f"A surface is U,V and a material, an albedo or R,G,B, such as 0.5,0.9,asphalt, not {text!r}"
            )
        return cls.of((parts[:2], parts[2] if len(parts) == 3 else parts[2:]))


def _albedo(value: Any) -> tuple[float, float, float]:
    if isinstance(value, str):
        value = MATERIALS.get(value.lower().replace("_", " ").replace("-", " ").replace("gray", "grey"), value)
    problem = (
        f"An albedo is one or three numbers from {MIN_ALBEDO} to 1, or one of {', '.join(MATERIALS)}; not {value!r}"
    )
    try:
        red, green, blue = np.broadcast_to(np.asarray(value, float), 3).tolist()
    except (TypeError, ValueError) as error:
        raise SoldNetError(problem) from error
    if not all(MIN_ALBEDO <= part <= 1 for part in (red, green, blue)):
        raise SoldNetError(problem)
    return red, green, blue
