"""The light of a thing that stands or moves in the world of some views."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import panorama
from ..camera import View
from ..edits import Edits
from ..footage import Key
from ..key_frames import spread
from ..lighting import LocalLight
from ..sampling import coverage, resample
from ..scene import NO_DONORS, Donors, Scene, sharpen

MAX_MAPS = 32  # along one path
BLEND_METRES = 0.4  # maps of spots this close are averaged
BLEND_RADIANS = 0.03  # but not those under suns that are further apart than this
BLEND_FRAMES = 1.0
EDGE_SHARE = 0.15  # of a footprint, on each side of a shadow's edge, for the thing to stand across it
_STEPS = np.linspace(-0.4, 0.4, 5)
_FOOTPRINT = np.array([(x, y, 0) for x in _STEPS for y in _STEPS])


@dataclass(frozen=True, eq=False)
class Track:
    """Maps at evenly spaced frames, centred on the first view's heading, and each frame's sun visibility."""

    lights: list[LocalLight]
    visibility: np.ndarray


def stands_across_edge(scene: Scene, view: View, point: np.ndarray, size: np.ndarray) -> bool:
    """Whether a thing of this (3,) size has part of its footprint in the sun and part in shade."""
    footprint = resample(scene.visibility, *view.nearest(point + _FOOTPRINT * size).T)
    return min((footprint < 0.02).mean(), (footprint > 0.98).mean()) >= EDGE_SHARE


def edited(scene: Scene, view: View, edits: Edits, donors: Donors = NO_DONORS) -> Scene:
    """`Scene.apply`, with the sun's azimuth given in the world."""
    if edits.are_none and donors == NO_DONORS:
        return scene  # with all that it has worked out
    if edits.sun_azimuth is not None:
        edits = replace(edits, sun_azimuth=panorama.wrap(edits.sun_azimuth - view.yaw))
    return scene.apply(edits, donors)


def follow(
    keys: Sequence[Key],
    path: np.ndarray,
    size: np.ndarray,
    edits: Sequence[Edits],
    donors: Donors = NO_DONORS,
    metre: float = 1,
) -> Track:
    """The light along a (frames, 3) path, with each frame's edits. A metre is `metre` of the path's units.

    The place is taken to be still, so any frame that shows a spot tells of it. Where none does, the light of
    the nearest frame in which one did is held.
    """
    shown = np.array([coverage(*key.view.project(path)) > 0 for key in keys])
    held = np.arange(len(path))
    if len(valid := shown.any(0).nonzero()[0]):
        held = valid[np.interp(held, valid, np.arange(len(valid))).round().astype(int)]
    else:
        shown[:] = True
    path, shown = path[held], shown[:, held]

    samples, lights = spread(len(path), MAX_MAPS), []
    for frame in samples:
        key = min(
            (key for key, row in zip(keys, shown, strict=True) if row[frame]), key=lambda key: abs(key.index - frame)
        )
        light = edited(key.scene, key.view, edits[frame], donors).at(*key.view.nearest(path[frame]))
        lights.append(_turned(light, key.view.yaw - keys[0].view.yaw))
    places = np.hstack(
        [path[samples] / (BLEND_METRES * metre), np.array([light.sun.direction for light in lights]) / BLEND_RADIANS]
    )
    return Track(_blend(lights, places), _visibility(keys, shown, path[:, None] + _FOOTPRINT * size))


def _turned(light: LocalLight, degrees: float) -> LocalLight:
    sky_lit, sun_lit = (panorama.turn(layer, degrees) for layer in (light.sky_lit, light.sun_lit))
    return LocalLight(replace(light.sun, azimuth=light.sun.azimuth + degrees), light.sun_visibility, sky_lit, sun_lit)


def _blend(lights: list[LocalLight], places: np.ndarray) -> list[LocalLight]:
    """Average the maps of near places. A thing that stays in one place gets one map."""
    weights = np.exp(-0.5 * np.square(places[:, None] - places).sum(-1)).astype(np.float32)
    weights = weights[:1] if weights.min() > 0.999 else weights
    layers = np.tensordot(weights / weights.sum(1, keepdims=True), [(one.sky_lit, one.sun_lit) for one in lights], 1)
    return [replace(light, sky_lit=sky, sun_lit=sun) for light, (sky, sun) in zip(lights, layers, strict=False)]


def _visibility(keys: Sequence[Key], shown: np.ndarray, footprints: np.ndarray) -> np.ndarray:
    """The sunlit share of each frame's footprint, by all the frames that show it, smoothed over time."""
    total = np.zeros(footprints.shape[:2])
    for key, row in zip(keys, shown, strict=True):
        total += row[:, None] * resample(key.scene.mask, *np.moveaxis(key.view.nearest(footprints), -1, 0))
    share = sharpen(total / shown.sum(0)[:, None]).mean(1)
    kernel = np.exp(-0.5 * (np.arange(-3, 4) / BLEND_FRAMES) ** 2)
    return np.convolve(np.pad(share, 3, "edge"), kernel / kernel.sum(), "valid")
