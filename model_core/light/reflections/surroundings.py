"""A photo's surroundings. They are worked out when a sharp map is first asked for, and serve all points and edits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ... import panorama
from ...geometry.surfaces import Geometry
from ...spots import SpotReader
from ..relight import Daylight, Relighter, to_maps
from . import parallax, quilt, ring
from .layers import COLOUR, SKY, enlarged_map, planes, project, ramp, rays, read
from .parallax import Eye
from .source import Source
from .textures import Textures

EYE_HEIGHT = 0.65  # camera heights, so about a metre. From much lower, the photo's ground is a blur
FARTHEST_EYE = 60  # camera heights. A point beyond it, or in the sky, sees what the camera does
HUE_CHANGE = 0.25  # in the sky's log colour, past which the photo's clouds keep their shape but not their tint


class _Backdrop(NamedTuple):
    """What is the same for every point, at one size of map."""

    drawn: Tensor  # as `quilt.draw`
    grain: Tensor  # as `Textures.grain`


@dataclass(frozen=True, eq=False)
class PhotoSurroundings:
    spots: SpotReader
    daylight: Daylight  # that the photo was taken in
    others: Sequence[tuple["PhotoSurroundings", float]] = ()  # more views of the place, each with its yaw from this
    _backdrops: dict[int, _Backdrop] = field(default_factory=dict, init=False, repr=False)  # by their rows

    @cached_property
    def _sky(self) -> Tensor:
        return Relighter(self.spots.runner).sky(self.daylight)

    @cached_property
    def source(self) -> Source:
        sight, whole = self.spots.sight, self.spots.geometry
        geometry = Geometry(*map(sight.content.cut, (whole.distance, whole.normals, whole.sure, whole.ground)))
        sky, camera = to_maps(self._sky)[0], self.spots.camera.cropped(sight.content)
        return Source.of(sight.content.cut(sight.photo.pixels), camera, geometry, sky, self.daylight.sun)

    @cached_property
    def _quilt(self) -> tuple[ring.Ring, Textures]:
        return ring.choose(self.source, self.daylight.sun), Textures.of(self.source)

    def _backdrop(self, rows: int) -> _Backdrop:
        if rows not in self._backdrops:
            strips, textures = self._quilt
            drawn = quilt.draw(self.source, strips, textures, rows)
            for other, yaw in self.others:
                drawn = drawn.lerp(*other._beside(self, yaw, rows))
            self._backdrops[rows] = _Backdrop(drawn, textures.grain(rays(rows)[:, rows // 2 :]))
        return self._backdrops[rows]

    def _beside(self, main: "PhotoSurroundings", yaw: float, rows: int) -> tuple[Tensor, Tensor]:
        """This photo as a part of another's backdrop, and how far it shows there. It leaves that photo in view."""
        u, v, _ = project(self.source.camera, rays(rows), yaw)
        values = read(self.source.maps[:5], u, v)
        values[COLOUR] += (1 - values[SKY]) * self._relighting(main.daylight)
        main_u = project(main.source.camera, rays(rows))[0]
        presence = values[4] * ramp(0.5 - (u - 0.5).abs(), 0, 0.06) * ramp(v, 1, 0.92) * (v > 0)
        values[4] = 0
        return values, presence * ramp((main_u - 0.5).abs(), 0.38, 0.44)

    def _relighting(self, daylight: Daylight) -> Tensor:
        """(3, 1, 1) the log of how much brighter scenery is under another daylight."""
        new, old = (np.maximum(_on_scenery(light), 1e-20) for light in (daylight, self.daylight))
        return torch.tensor(np.log(new / old), dtype=torch.float32)[:, None, None]

    def eye_over(self, u: float, v: float) -> Eye | None:
        """Where an object that stands at the photo's (u, v) looks round from."""
        rows, columns = self.spots.geometry.distance.shape
        cell = min(int(v * rows), rows - 1), min(int(u * columns), columns - 1)
        if not (distance := float(self.spots.geometry.distance[cell])) < FARTHEST_EYE:
            return None
        point = distance * self.spots.camera.rays(u, v)
        normal = self.spots.geometry.normals[cell]
        if normal[2] > 0.7:
            return Eye(point + EYE_HEIGHT * panorama.UP[0], floor=float(point[2]))
        # On a wall or a bush, the eye stands clear of it.
        point *= max(1 - EYE_HEIGHT / distance, 0.5)
        floor = min(float(point[2]), -1)
        return Eye(np.array([*point[:2], max(point[2], floor + EYE_HEIGHT)]), floor)

    def draw(self, daylight: Daylight, smooth: np.ndarray, eye: Eye | None, rows: int) -> tuple[Tensor, Tensor]:
        """The (3, rows, 2 * rows) radiance around an eye under any daylight, and the share that is sky.

        The estimated map, `smooth`, stands in where the photo tells nothing.
        """
        backdrop, grain = self._backdrop(rows)
        drawn = parallax.seen_from(self.source, eye, backdrop, grain) if eye else backdrop
        logs, is_sky, unknown = drawn[COLOUR], drawn[SKY], drawn[4]
        change = self._hue_change(daylight)
        if change > 0.01:
            logs = logs.lerp(logs.mean(0), is_sky * change)
        sky = self._sky if daylight is self.daylight else Relighter(self.spots.runner).sky(daylight)
        sky = sky[0].clamp(min=1e-20).log()
        behind = enlarged_map(torch.cat([sky, sky[:, -1:].expand_as(sky)], 1), rows)
        radiance = self._relighting(daylight).lerp(behind, is_sky).add_(logs).exp_()
        if unknown.amax() > 0:
            radiance.lerp_(enlarged_map(planes(smooth), rows), unknown)
        return radiance, is_sky

    def _hue_change(self, daylight: Daylight) -> float:
        """0 for a sky of the photo's own colour, rising to 1."""
        if not daylight.level:
            return 1
        ratios = np.log(np.maximum(daylight.sky_radiance / daylight.level, 1e-3) / self.daylight.sky_radiance)
        return float(1 - np.exp(-np.square(ratios.std() / HUE_CHANGE)))


def _on_scenery(daylight: Daylight) -> np.ndarray:
    """RGB irradiance on a mix of the ground and of upright things."""
    sun = daylight.sun
    return 0.75 * np.pi * daylight.sky_radiance + sun.irradiance * (0.15 + 0.4 * max(sun.direction[2], 0))
