"""The photo as an eye inside its scene sees it. Lengths are camera heights, from the camera, on its level axes."""

import numpy as np
import torch
from torch import Tensor

from .layers import COLOUR, SKY, enlarged_map, project, ramp, rays, read, scaled
from .source import Source

MARCH_ROWS, STEPS = 64, 32
NEAREST, FARTHEST = 0.1, 40  # from the eye, the latter in units of the eye's own distance from the camera
THICKNESS = 0.25  # of things, as a share of their depth
FEATHER = 0.04  # of the frame


def seen_from(source: Source, eye: np.ndarray, floor: float, grain: Tensor) -> tuple[Tensor, Tensor]:
    """The (4, rows, 2 * rows) layers around an eye, and how far the photo shows each. The ground is at Z = `floor`.

    Close to the eye the photo has too few pixels, so there the ground gets `grain`, which covers the map's lower half.
    """
    rows = 2 * grain.shape[1]
    directions, offset = rays(rows), torch.tensor(eye, dtype=torch.float32)[:, None, None]
    to_ground = (-directions[2] / max(eye[2] - floor, 1e-3)).clamp(min=0)
    hits = enlarged_map(_march(source, offset), rows)
    to_thing = hits[0] / hits[1].clamp(min=1e-6)
    is_thing = (hits[1] > 0.05) & (to_thing > to_ground)
    nearness = torch.where(is_thing, to_thing, to_ground)
    u, v, depth = project(source.camera, directions.addcmul(offset, nearness))

    presence = ramp(torch.minimum(0.5 - (u - 0.5).abs(), torch.minimum(v, 1 - v)), 0, FEATHER)
    shown = presence.flatten().nonzero()[:, 0]
    u, v, depth, nearness, is_thing = (values.take(shown) for values in (u, v, depth, nearness, is_thing))
    values = read(torch.cat([source.layers, source.presence, source.nearness, source.ground]), u, v)
    behind = values[5] * depth / nearness.clamp(min=1e-6) - 1
    on_thing = ramp(behind.abs(), 1.5 * THICKNESS, THICKNESS) * values[4]
    on_ground = values[6] * (nearness > 0) * (1 - values[SKY])
    # A step of one map pixel towards the horizon, in pixels of the photo.
    drop, pixel = -directions[2].take(shown), source.camera.frame[0] / source.layers.shape[2]
    stride = np.pi / rows * nearness / (depth.square() * drop * pixel).clamp(min=1e-9)
    lacking = ramp(stride, 0.8, 0.25) * (drop > 0) * ~is_thing
    values[COLOUR] += lacking * grain.take((shown - grain.numel()).clamp(min=0))
    layers = torch.zeros(4, rows, 2 * rows)
    layers.view(4, -1)[:, shown] = values[:4]
    presence.view(-1)[shown] *= torch.where(is_thing, on_thing, on_ground)
    return layers, presence


def _march(source: Source, eye: Tensor) -> Tensor:
    """(2, rows, columns) 1 / the distance at which each ray enters something that stands, and 1 where it does."""
    columns = min(source.nearness.shape[2], 192)
    surface = scaled(source.nearness, round(columns / source.camera.aspect) + 1, columns)
    if not surface.any():
        return torch.zeros(2, MARCH_ROWS, 2 * MARCH_ROWS)
    farthest = FARTHEST * max(float(eye.norm()), 1)
    steps = torch.tensor(np.geomspace(1 / NEAREST, 1 / farthest, STEPS), dtype=torch.float32)[:, None, None]
    u, v, depth = project(source.camera, rays(MARCH_ROWS)[:, None] + eye[:, None] * steps)
    in_frame = torch.maximum((u - 0.5).abs(), (v - 0.5).abs()) < 0.5 + FEATHER
    behind = read(surface, u, v)[0] * depth / steps - 1  # as a share of the surface's depth
    before, after = behind[:-1], behind[1:]
    enters = (before < 0) & (after >= 0) & (after < 2 * THICKNESS) & in_frame[1:]
    between = steps[:-1].lerp(steps[1:], (before / (before - after).clamp(max=-1e-6)).clamp(0, 1))
    return torch.stack([(between * enters).amax(0), enters.any(0)])
