"""Reflections as a factor on the smooth maps, for a renderer that edits or animates those by itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ... import panorama
from ...edits import Edits
from ...footage import Key
from ...lighting import MAP_ROWS, LocalLight
from ...scene import NO_DONORS, Donors
from .. import motion
from .balance import balanced
from .layers import enlarged_map, planes
from .own import OwnPanorama
from .parallax import Eye
from .sharp import SpotReflections
from .surroundings import PhotoSurroundings

NO_EDITS = Edits()
LOWEST_EYE = 0.3  # camera heights. From lower, the photo's ground is a blur
MIN_TURN = 0.6  # of the field of view, between frames that are both shown


def factor_map(
    keys: Sequence[Key],
    lights: Sequence[LocalLight],
    eye: np.ndarray,
    ground: float,
    edits: Edits = NO_EDITS,
    donors: Donors = NO_DONORS,
    own: OwnPanorama | None = None,
    height: int = 512,
) -> np.ndarray:
    """(height, 2 * height, 3) what turns the smooth maps of `lights`, read bilinearly, into sharp ones.

    `height` is one of `DRAWN_ROWS`. A still has one key and one light. A bake has many, and gets one factor
    for them all, so nothing flickers: pass its lights through `under_factor`.
    `eye` looks round from above level ground at the height `ground`, both in the keys' world. The lights were made
    with `edits` and `donors`. Like them, the factor is centred on the first key's heading.
    """
    key = min(keys, key=lambda key: _off_centre(key, eye))
    scene, yaw = motion.edited(key.scene, key.view, edits, donors), key.view.yaw - keys[0].view.yaw
    surroundings, place = own or scene.surroundings, None
    if isinstance(surroundings, PhotoSurroundings) and scene.fixed_content is None:
        place = _seen_by(key, eye, ground)
        if others := _other_views(keys, key):
            surroundings = replace(surroundings, others=others)
    smooth = np.mean([light.sky_lit + light.sun_lit for light in lights], 0)
    sharp = SpotReflections(surroundings, scene.daylight, place).draw(panorama.turn(smooth, -yaw), height)
    if columns := round(yaw * height / 180):
        sharp = sharp.roll(columns, 2)
    blurred = enlarged_map(planes(smooth).clamp(min=1e-6 * float(smooth.max()) + 1e-30), height)
    return (sharp / blurred).permute(1, 2, 0).numpy()


def under_factor(factor: np.ndarray, lights: Sequence[LocalLight]) -> list[LocalLight]:
    """A bake's lights, each adjusted so that under their one factor it lights things as it did alone."""
    coarse, adjusted = panorama.resize(factor, 4 * MAP_ROWS), []
    for light in lights:
        smooth = light.sky_lit + light.sun_lit
        product = panorama.resize(coarse * panorama.interpolate(smooth, 4 * MAP_ROWS), 2 * MAP_ROWS)
        wanted = balanced(planes(product), torch.zeros(product.shape[:2]), smooth).permute(1, 2, 0).numpy()
        gains = wanted / np.maximum(product, 1e-30)
        adjusted.append(replace(light, sky_lit=light.sky_lit * gains, sun_lit=light.sun_lit * gains))
    return adjusted


def _off_centre(key: Key, eye: np.ndarray) -> float:
    return float(panorama.angle_between(eye - key.view.position, key.view.camera.rays(0.5, 0.5, key.view.yaw)))


def _seen_by(key: Key, eye: np.ndarray, ground: float) -> Eye | None:
    """The world's eye in the key's own terms. With the camera on or under the ground, there is no scale for that."""
    camera_height, offset = key.view.position[2] - ground, eye - key.view.position
    if camera_height <= 0:
        return None
    azimuth, elevation = panorama.to_angles(offset)
    x, y, z = np.linalg.norm(offset) / camera_height * panorama.to_direction(azimuth - key.view.yaw, elevation)
    return Eye(np.array([x, y, max(z, LOWEST_EYE - 1)]))


def _other_views(keys: Sequence[Key], main: Key) -> list[tuple[PhotoSurroundings, float]]:
    """Frames of a pan that show other directions, the furthest first."""
    yaws, views = [0.0], []
    for key in sorted(keys, key=lambda key: -abs(panorama.wrap(key.view.yaw - main.view.yaw))):
        yaw = panorama.wrap(key.view.yaw - main.view.yaw)
        is_new = np.abs(panorama.wrap(yaw - np.array(yaws))).min() > MIN_TURN * max(key.view.camera.hfov, 40)
        if is_new and isinstance(key.scene.surroundings, PhotoSurroundings):
            yaws.append(yaw)
            views.append((key.scene.surroundings, yaw))
    return views
