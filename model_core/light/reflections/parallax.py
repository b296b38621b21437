"""The photo as an eye inside its scene sees it. Lengths are camera heights, from the camera, on its level axes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .layers import COLOUR, enlarged_map, project, ramp, rays, read, scaled
from .source import Source

MARCH_ROWS, STEPS = 64, 32
NEAREST, FARTHEST = 0.2, 40  # from the eye, the latter in units of the eye's own distance from the camera
THICKNESS = 0.2  # of things, as a share of their depth
LOW = 0.2  # what rises less above the floor lies on it
HIGH = 0.3  # above the camera: a wall reaches this, and a car or a person does not
SMEARED = 0.3  # degrees of the photo to a degree of the map. What the camera saw less well is left to the quilt
FEATHER = 0.04  # of the frame


@dataclass(frozen=True, eq=False)
class Eye:
    position: np.ndarray
    floor: float = -1  # the Z of the level ground under it


def seen_from(source: Source, eye: Eye, backdrop: Tensor, grain: Tensor) -> Tensor:
    """A backdrop as `quilt.draw` gives it, under as much of the photo as shows around an eye.

    Close to the eye the photo has too few pixels, so there the ground gets `grain`, which covers the map's lower half.
    """
    rows, drawn = backdrop.shape[1], backdrop.clone()
    directions, offset = rays(rows), torch.tensor(eye.position, dtype=torch.float32)[:, None, None]
    drawn[:, rows // 2 :].lerp_(*_ground(source, directions[:, rows // 2 :], offset, eye.floor, grain))
    to_thing, trust = enlarged_map(_march(source, offset, eye.floor), rows).flatten(1)
    cells = (trust > 0.4).nonzero()[:, 0]
    nearness = to_thing[cells]
    u, v, depth = project(source.camera, directions.view(3, -1)[:, cells] + offset[:, 0] * nearness)
    values = read(source.maps, u, v)
    behind = values[5] * depth / nearness - 1
    shown = values[4] * _framed(u, v) * ramp(behind.abs(), 2 * THICKNESS, THICKNESS) * ramp(trust[cells], 0.4, 0.6)
    values[4], flat = 0, drawn.view(5, -1)
    flat[:, cells] = flat[:, cells].lerp(values[:5], shown)
    return drawn


def _framed(u: Tensor, v: Tensor) -> Tensor:
    return ramp(0.5 - torch.maximum((u - 0.5).abs(), (v - 0.5).abs()), 0, FEATHER)


def _ground(source: Source, directions: Tensor, eye: Tensor, floor: float, grain: Tensor) -> tuple[Tensor, Tensor]:
    """The floor as a part of a backdrop, and how far it shows: wherever nothing hid it from the camera."""
    drop = -directions[2, :, :1]
    nearness = drop / max(float(eye[2]) - floor, 1e-3)
    points = directions.addcmul(eye, nearness)
    u, v, depth = project(source.camera, points)
    values = read(source.maps, u, v)
    height = points[2] / (depth * values[5]).clamp(min=1e-6) - floor
    presence = _framed(u, v) * ramp(height.abs(), 1.5 * LOW, 0.5 * LOW)
    # A step of one map pixel towards the horizon, in pixels of the photo.
    pixel = source.camera.frame[0] / source.maps.shape[2]
    stride = np.pi / (2 * len(drop)) * nearness / (depth.square() * drop * pixel).clamp(min=1e-9)
    values[COLOUR] += ramp(stride, 0.8, 0.25) * grain
    values[4] = 0
    return values[:5], presence


def _march(source: Source, eye: Tensor, floor: float) -> Tensor:
    """(2, rows, columns) 1 / the distance at which each ray enters something that stands, and how far that counts."""
    small = scaled(source.nearness, round(128 / source.camera.aspect) + 1, 128)[:, None]
    surface = F.max_pool2d(-F.max_pool2d(-small, 3, 1, 1), 3, 1, 1)[:, 0]  # without what is too thin to place
    farthest = FARTHEST * max(float(eye.norm()), 1)
    steps = torch.tensor(np.geomspace(1 / NEAREST, 1 / farthest, STEPS), dtype=torch.float32)[:, None, None]
    directions = rays(MARCH_ROWS)
    u, v, depth = project(source.camera, directions[:, None] + eye[:, None] * steps)
    behind = read(surface, u, v)[0] * depth / steps - 1  # as a share of the surface's depth
    before, after = behind[:-1], behind[1:]
    between = steps[:-1].lerp(steps[1:], (before / (before - after).clamp(max=-1e-6)).clamp(0, 1))
    in_frame = torch.maximum((u[1:] - 0.5).abs(), (v[1:] - 0.5).abs()) < 0.5 + FEATHER
    stands = directions[2] / between + eye[2] > floor + 0.25 * LOW
    nearness = (between * ((before < 0) & (after >= 0) & (after < 2 * THICKNESS) & in_frame & stands)).amax(0)

    hit = (nearness > 0).float()
    nearness = _softened(nearness) / _softened(hit).clamp(min=1e-6)
    return torch.stack([nearness.clamp(min=1e-6), _trust(source, eye, nearness, hit)])


def _trust(source: Source, eye: Tensor, nearness: Tensor, hit: Tensor) -> Tensor:
    """Things count by whole columns, from the ground up, so that none has holes or floats.

    Stretching spoils foliage and small things, but a wall bears it.
    """
    directions = rays(MARCH_ROWS)
    points = directions + eye * nearness
    units = points / points.square().sum(0).sqrt().clamp(min=1e-6)
    across, down = (
        (units.roll(1, axis) - units.roll(-1, axis)).square().sum(0).sqrt() * MARCH_ROWS / (2 * np.pi)
        for axis in (2, 1)
    )
    is_sharp = torch.minimum(across / (1 - directions[2] ** 2).sqrt(), down) > SMEARED
    u, v, _ = project(source.camera, points)
    is_high_wall = (read(source.leafiness, u, v)[0] < 0.5) & (points[2] > HIGH * nearness)
    sharp, walled, total = _softened(torch.stack([hit * is_sharp, hit * is_high_wall, hit]).sum(1, keepdim=True), 4)
    kept = ramp(sharp / total.clamp(min=1), 0.4, 0.7).maximum(ramp(walled, 1.5, 3.5))
    gaps = ((1 - _softened(hit)) * (directions[2] > 0)).flip(0).cumsum(0).flip(0)
    return 1.4 * _softened(_softened(hit)) * kept * ramp(gaps, 3, 1.5)


def _softened(values: Tensor, reach: int = 1) -> Tensor:
    """A map's means over three rows, and over this many columns to each side."""
    across = torch.stack([values.roll(step, -1) for step in range(-reach, reach + 1)]).mean(0)
    return (across + across.roll(1, -2) + across.roll(-1, -2)) / 3
