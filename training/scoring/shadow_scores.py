"""The colour of a matched shadow, against a real one on the same ground in a city view."""

from collections.abc import Iterable

import numpy as np
import torch
from torch.nn import functional as F

from ...model_core import Camera, Estimator, colour
from ...model_core.look.measuring import Measured, rendered_shade
from ..data import shards
from ..data.shards import Record
from .crops import expose
from .measures import has_clear_sun
from .observations import Observations

NEAR_EDGE = 6  # pixels from a shadow's edge within which its two sides are compared
AROUND = 40  # and from the spot
MIN_PIXELS = 40


def _grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    return F.max_pool2d(torch.from_numpy(mask)[None].float(), 2 * pixels + 1, 1, pixels)[0].numpy() > 0


def real_shadow(record: Record, rays: np.ndarray) -> tuple[tuple[float, float], np.ndarray, np.ndarray] | None:
    """A sunlit (u, v) beside a shadow on the ground, the ground's RGB there, and its RGB in that shadow."""
    height = record["height"] + record["distance"] * rays[..., 2]
    ground = (record["distance"] > 0) & (np.abs(height) < 0.3) & (record["normals"][..., 2] > 0.97)
    lit, shaded = (~_grown(~(ground & side), 2) for side in (record["sunlit"] > 0.9, record["sunlit"] < 0.1))
    lit, shaded = lit & _grown(shaded, 2 * NEAR_EDGE), shaded & _grown(lit, 2 * NEAR_EDGE)
    if not lit.any():
        return None
    row, column = np.argwhere(lit)[lit.sum() // 2]
    around = np.zeros_like(lit)
    around[max(row - AROUND, 0) : row + AROUND, max(column - AROUND, 0) : column + AROUND] = True
    lit, shaded = lit & around, shaded & around
    if min(lit.sum(), shaded.sum()) < MIN_PIXELS:
        return None
    light = record["photo"] / np.maximum(record["albedo"], 1e-3)
    sunny = np.median(record["photo"][lit], 0)
    point = (column + 0.5) / lit.shape[1], (row + 0.5) / len(lit)
    return point, sunny, sunny * np.median(light[shaded], 0) / np.median(light[lit], 0)


def _score(estimator: Estimator, record: Record, found: Observations) -> None:
    """The largest difference over the channels, in sRGB levels. The shadow is worked out, and not rendered."""
    camera = Camera(**record["camera"])
    if not (real := real_shadow(record, camera.ray_grid(*record["distance"].shape))):
        return
    ((u, v), sunny, shaded), (photo, gain) = real, expose(np.random.default_rng(record["view"]), record["photo"])
    scene = estimator.estimate(photo, camera.hfov, camera.pitch, camera.roll)
    measured, light, sunny = Measured.of(scene), scene.at(u, v), np.minimum(gain * sunny, 1)
    black, rendered = np.minimum(measured.look.veil.black, sunny), rendered_shade(light)

    def error(linear: np.ndarray) -> float:
        return 255 * np.abs(colour.linear_to_srgb(linear) - colour.linear_to_srgb(gain * shaded)).max()

    matched = black + (sunny - black) * np.exp(rendered * measured.shadow_exponent(light, u, v))
    found.add(record["place"], shadow_colour=error(matched), unmatched_shadow=error(sunny * np.exp(rendered)))


def score_shadows(estimator: Estimator, records: Iterable[Record], found: Observations) -> None:
    for record in records:
        if "distance" in record and has_clear_sun(record):
            _score(estimator, shards.unpacked(record), found)
