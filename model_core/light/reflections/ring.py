"""Choose the ring of scenery round a photo: upright strips of it, at other distances, that join well."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ... import panorama
from ...camera import Camera
from ...lighting import Sun
from .layers import COLOUR, SKY, planes, project, ramp, read, scaled
from .source import Source

SPACING, OVERLAP = 55.0, 11.0  # degrees: from a strip to the next, about, and shared by the two
SHARES = (0.72, 0.85, 0.98)  # of the photo's width that a strip may show
PLACES = 7  # across the photo, for each share
ELEVATIONS = np.linspace(40, -16, 20, dtype=np.float32)  # at which strips are compared
BEAM = 40  # rings that the search keeps
# What a ring is charged for, beside how badly its strips join.
REPEATED, NEAR_THINGS, GLARE, HIDDEN_SUN = 0.5, 2.0, 3.0, 0.5


@dataclass(frozen=True)
class Strip:
    """A part of the photo, as a flat and level backdrop. Its horizon stays on the horizon at any zoom.

    None is flipped: that would mirror its neighbour, and any lettering.
    """

    centre: float = 0  # the tangent of the azimuth in the photo that its middle shows
    zoom: float = 1

    def show(self, maps: Tensor, camera: Camera, azimuths: np.ndarray, elevations: np.ndarray) -> Tensor:
        """A source's maps on a grid of angles from the strip's middle. Their presence also falls to 0 off the photo."""
        x, y, z = np.moveaxis(panorama.to_direction(azimuths, elevations[:, None]), -1, 0)
        u, v, _ = project(camera, planes(np.dstack([x / self.zoom + y * self.centre, y, z / self.zoom])))
        values = read(maps, u, v)
        values[4] *= ramp(v, 1, 0.92) * ramp(v, -0.01, 0.01) * ramp((u - 0.5).abs(), 0.52, 0.48)
        return values


@dataclass(frozen=True)
class Ring:
    """The photo ahead, and then the strips to its right, all the way round."""

    strips: list[Strip]
    joints: list[float]  # the azimuths where each ends and the next begins, rising to under 360
    overlap: float

    @property
    def spans(self) -> list[tuple[float, float]]:
        return list(pairwise([self.joints[-1] - 360, *self.joints]))


class _Candidates:
    """Strips that may fill a place in the ring, and last the photo itself, which fills its own."""

    def __init__(self, source: Source) -> None:
        left, right = _extent(source.lowered)
        self.overlap = min(OVERLAP, (right - left) / 4)
        first, last = right - self.overlap / 2, 360 + left + self.overlap / 2
        self.joints = np.linspace(first, last, round((last - first) / SPACING) + 1)
        self.half = float(self.joints[1] - first) / 2
        low, high = np.tan(np.radians([left, right]))
        reach, self._width = np.tan(np.radians(self.half + self.overlap / 2)), high - low
        self.strips = [
            Strip(float(centre), float(reach / width))
            for width in np.array(SHARES) * min(self._width / 2, 1.1 * reach)
            for centre in np.linspace(low + width, high - width, PLACES)
        ]
        ends = np.array([(-self.half, self.half)] * len(self.strips) + [(last - 360, first)])
        self.strips.append(Strip())
        self._centres, self._zooms = np.array([(strip.centre, strip.zoom) for strip in self.strips]).T

        maps = torch.cat([source.maps[:5], source.nearness * (1 - source.ground), source.glare])
        guide = scaled(maps, round(96 / source.camera.aspect) + 1, 96)
        across, self._inside = np.linspace(-0.4, 0.4, 5) * self.overlap, np.linspace(-self.half, self.half, 9)
        views = [
            strip.show(guide, source.lowered, np.r_[start + across, end + across, self._inside], ELEVATIONS)
            for strip, (start, end) in zip(self.strips, ends, strict=True)
        ]
        self._starts, self._finishes, self._middles = torch.stack(views, 1).split([5, 5, 9], 3)

    def joins(self) -> np.ndarray:
        """(strips, strips) the cost of one following another."""
        return torch.cdist(_outline(self._finishes), _outline(self._starts)).square().numpy() / 100

    def repeats(self) -> np.ndarray:
        """(strips, strips) the cost of having two in one ring."""
        scales = np.log(self._zooms[:, None] / self._zooms) / 0.35
        places = (self._centres[:, None] - self._centres) / (0.2 * self._width)
        return REPEATED * np.exp(-(scales**2) - places**2)

    def misfits(self, azimuth: float, sun: Sun) -> np.ndarray:
        """(strips,) the cost of standing each at this azimuth."""
        presence, nearness, glare = self._middles[4:]
        flaws = (NEAR_THINGS * ramp(nearness, 0.1, 0.4) + GLARE * glare) * presence
        costs = flaws.mean((1, 2)).numpy()
        if not sun.irradiance.any():
            return costs
        cosines = panorama.to_direction(azimuth + self._inside, ELEVATIONS[:, None]) @ sun.direction
        around = np.exp(40 * (cosines - 1)) * (ELEVATIONS[:, None] > 0)
        hidden = (_solid(self._middles).numpy() * around).sum((1, 2)) / (around.sum() + 2)
        return costs + HIDDEN_SUN * hidden


def choose(source: Source, sun: Sun) -> Ring:
    """The cheapest ring that a beam search finds."""
    candidates = _Candidates(source)
    joins, repeats, joints = candidates.joins(), candidates.repeats(), candidates.joints
    paths, totals = np.array([[len(joins) - 1]]), np.zeros(1)
    for joint in joints[1:]:
        costs = totals[:, None] + joins[paths[:, -1]] + repeats[paths].sum(1)
        costs += candidates.misfits(joint - candidates.half, sun)
        if joint == joints[-1]:
            costs += joins[:, -1]
        costs[:, -1] = np.inf
        path, strip = np.unravel_index(np.argsort(costs, None, kind="stable")[:BEAM], costs.shape)
        paths, totals = np.column_stack([paths[path], strip]), costs[path, strip]
    return Ring([candidates.strips[index] for index in paths[0]], joints.tolist(), candidates.overlap)


def _extent(camera: Camera) -> tuple[float, float]:
    """The azimuths of the photo's left and right edges, or usual ones if it looks too steeply to have any."""
    if abs(camera.pitch) > 45:
        return -25, 25
    left, right = np.sort(panorama.to_angles(camera.rays([0, 1], 0.6))[0].clip(-60, 60)).tolist()
    return min(left, -2), max(right, 2)


def _solid(views: Tensor) -> Tensor:
    """The share of views that is not sky. Below the horizon, all is."""
    return ((1 - views[SKY]) * views[4]).maximum(torch.from_numpy(ELEVATIONS[:, None] < 0))


def _outline(views: Tensor) -> Tensor:
    """(strips, n) what two strips must share to join: their skyline, and their scenery's colour."""
    solid = _solid(views)
    return torch.cat([0.4 * views[COLOUR] * solid, 1.5 * solid[None]]).transpose(0, 1).flatten(1)
