"""What a spot's light keeps so that it can give a sharp map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ... import panorama
from ..relight import Daylight
from .balance import balanced
from .own import OwnPanorama
from .parallax import Eye
from .surroundings import PhotoSurroundings

Surroundings = PhotoSurroundings | OwnPanorama
DRAWN_ROWS = (256, 512, 1024)  # a map is drawn at the first of these that is enough, and then resized


@dataclass(frozen=True, eq=False)
class SpotReflections:
    surroundings: Surroundings
    daylight: Daylight
    place: Eye | tuple[float, float] | None  # an eye, a point of the surroundings' photo, or none of its own

    def sharpen(self, smooth: np.ndarray, height: int) -> np.ndarray:
        rows = next((rows for rows in DRAWN_ROWS if rows >= height), DRAWN_ROWS[-1])
        return panorama.refit(self.draw(smooth, rows).permute(1, 2, 0).contiguous().numpy(), 2 * height)

    @torch.inference_mode()
    def draw(self, smooth: np.ndarray, rows: int) -> torch.Tensor:
        """(3, rows, 2 * rows), at one of `DRAWN_ROWS`."""
        if isinstance(self.surroundings, OwnPanorama):
            drawn = self.surroundings.draw(self.daylight, smooth, rows)
        else:
            eye = self.surroundings.eye_over(*self.place) if isinstance(self.place, tuple) else self.place
            drawn = self.surroundings.draw(self.daylight, smooth, eye, rows)
        return balanced(*drawn, smooth)

    def __reduce__(self) -> Any:
        """A pickled light leaves its reflections behind, since they hold the photo and the networks."""
        return type(None), ()
