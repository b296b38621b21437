"""A cloud over the sun dims what is sunlit and hardly the shade, whereas a change of exposure moves both alike."""

from typing import NamedTuple

import numpy as np

from .. import colour
from ..camera import View
from ..photo import as_photo
from ..sampling import coverage, resample
from ..scene import Scene

SIDE, FEWEST = 96, 40  # of the pictures that are compared; cells that must be in sun, and in shade
UNCHANGED, CHANGED = 0.9, 0.75  # shares of the contrast between sun and shade: noise, and surely a cloud
LEAST_SUN = 1  # on the ground, in skies. The estimate can be low, since it is of all the frames


class Shown(NamedTuple):
    view: View
    scene: Scene
    pixels: np.ndarray


def _grey(frame: Shown) -> np.ndarray:
    return colour.luminance(colour.bytes_to_linear(as_photo(frame.pixels, SIDE).pixels))


def _clearness(frame: Shown) -> float:
    """How surely it shows both sun and shade."""
    mask = frame.scene.mask
    return frame.scene.sunny * float((mask > 0.75).mean() * (mask < 0.25).mean())


def _gains(frame: Shown, sunny: Shown) -> tuple[float, float]:
    """How much brighter it shows what the other has in sun, and in shade; NaN where they share too little."""
    now = _grey(frame)
    rays = frame.view.camera.ray_grid(*now.shape, yaw=frame.view.yaw)
    u, v = sunny.view.camera.project(rays, sunny.view.yaw)
    shared = (coverage(u, v) == 1) & (rays[..., 2] < 0)  # above the horizon are the clouds themselves
    if np.allclose(frame.view.position, sunny.view.position, atol=1e-3) and shared.sum() > 2 * FEWEST:
        before, sunlit = (resample(picture, u[shared], v[shared]) for picture in (_grey(sunny), sunny.scene.mask))
        pairs = np.stack([now[shared], before])
        is_exposed = (pairs.min(0) > 0.003) & (pairs.max(0) < 0.8)
        parts = [pairs[:, is_exposed & part] for part in (sunlit > 0.75, sunlit < 0.25)]
        if min(part.shape[1] for part in parts) >= FEWEST:
            in_sun, in_shade = (float(np.median(part[0] / part[1])) for part in parts)
            return in_sun, in_shade
    return np.nan, np.nan


def follow(frames: list[Shown]) -> tuple[np.ndarray, np.ndarray] | None:
    """Each frame's share of the sun, and its exposure up to a factor, or NaN; None if no cloud is seen to pass.

    Only frames that were taken from one place can be compared.
    """
    sunny = max(frames, key=_clearness)
    in_sun, in_shade = np.array([_gains(frame, sunny) for frame in frames]).T
    if not np.isfinite(in_sun).any():
        return None
    contrast = in_sun / in_shade / np.nanmax(in_sun / in_shade)
    if np.nanmin(contrast) > CHANGED:
        return None
    light = sunny.scene.daylight
    direct = colour.luminance(light.full_sun.irradiance) * light.full_sun.direction[2]
    sun = max(float(direct) / (np.pi * light.level), LEAST_SUN)
    sun = max(sun, 1 / np.nanmin(contrast) - 1)  # it is at least what was lost
    lost = (1 - contrast) * (1 + sun) / sun
    return 1 - lost * np.clip((UNCHANGED - contrast) / (UNCHANGED - CHANGED), 0, 1), in_shade
