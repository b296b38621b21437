"""Endless textures from a photo's ground, clouds and leaves, for what lies below and above its frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ... import panorama
from .layers import COLOUR, SKY, blurred, ramp, read, scaled
from .source import Source

CELLS, CELL = 8, 40  # a tile has this many patches each way, this many pixels apart
GRID = 6  # a patch is judged by this many cells each way
WOODED = 0.7  # the share of the photo's top that is leaves, from which they close overhead
TANGLED = 0.23  # the roughness of the photo's top, all the way across, that only branches have
OVERHEAD = 14  # degrees that the top must reach for that, or they may be only a wood's edge


class Kind(NamedTuple):
    sides: tuple[float, ...]  # of a patch, as shares of the photo's. The first that fits is used
    kept: float  # the share of all patches that are drawn from
    calm: float  # how much it counts against a patch that something stands out in it
    evenness: float  # how far each patch is taken towards the usual colour
    width: float  # of a tile, on a plane at a distance of 1
    dome: float  # bends that plane towards the horizon, from 0 for flat to 1 for a sphere


GROUND = Kind((0.2, 0.12, 0.06), kept=0.2, calm=2, evenness=0.8, width=2.2, dome=0)
CLOUDS = Kind((0.3, 0.2, 0.12), kept=0.7, calm=0, evenness=0.45, width=2.8, dome=0.3)
CANOPY = Kind((0.25, 0.15), kept=0.5, calm=0, evenness=0.3, width=0.9, dome=1)


@dataclass(frozen=True, eq=False)
class Textures:
    """(4, side, side) tiles, each None if the photo shows too little of it."""

    ground: Tensor | None
    clouds: Tensor
    canopy: Tensor | None

    @classmethod
    def of(cls, source: Source) -> "Textures":
        own = slice(source.added, None)
        layers, ground, leafiness = source.layers[:, own], source.ground[0, own], source.leafiness[0, own]
        down = torch.linspace(0, 1, layers.shape[1])[:, None]
        is_sky = layers[SKY]
        clouds = _tile(layers, is_sky * (1 - source.glare[0, own]), 1 - down, CLOUDS)
        if clouds is None:
            usual = (layers[COLOUR] * is_sky).sum((1, 2)) / (is_sky.sum() + 20)
            clouds = F.pad(usual, (0, 1))[:, None, None].repeat(1, 2, 2)
        clouds = clouds.maximum(blurred(clouds, CELL / 4) - 0.04)  # without wires, birds and twigs
        clouds[SKY] = 1
        canopy = None
        top = panorama.to_angles(source.camera.rays(0.5, source.added / source.maps.shape[1]))[1]
        if top > OVERHEAD and (leafiness * (1 - is_sky))[: len(down) // 8 + 1].mean() > WOODED:
            canopy = _tile(layers, (leafiness > 0.5) * (down < 0.4) * (1 - ground), 1 - down, CANOPY)
        elif top > OVERHEAD and _is_tangled(layers):
            canopy = _tile(layers, (down < 0.3) * (1 - ground), 1 - down, CANOPY)
        floor = _tile(layers, ground, down, GROUND)
        if floor is None and source.camera.rays(0.5, 1)[2] < 0:  # steps, a slope or tall grass
            floor = _tile(layers, (1 - is_sky) * (down > 0.85), down, GROUND)
        return cls(floor, clouds, canopy)

    def below(self, rays: Tensor) -> Tensor | None:
        """(4, rows, columns) the ground along the rays of a map's lower half."""
        return None if self.ground is None else _on_plane(self.ground, rays, GROUND)

    def grain(self, rays: Tensor) -> Tensor:
        """(1, rows, columns) the fine part of that, as a log factor."""
        if self.ground is None:
            return torch.zeros_like(rays[:1])
        brightness = self.ground[1:2]
        return _on_plane(brightness - blurred(brightness, CELL / 4), rays, GROUND)

    def above(self, rays: Tensor) -> Tensor:
        """The same for its upper half."""
        clouds = _on_plane(self.clouds, rays, CLOUDS)
        if self.canopy is None:
            return clouds
        leaves = _on_plane(self.canopy, rays, CANOPY)
        lumps = (leaves[1:2] - blurred(leaves[1:2], len(rays[0]) / 6))[0]
        return leaves.lerp(clouds, ramp(rays[2] + 0.25 * lumps, 0.95, 1))


def _is_tangled(layers: Tensor) -> bool:
    """Whether the top is a web of branches and sky, of any colour. A front full of windows has no gaps of sky."""
    small = scaled(layers[[1, SKY]], 96, 128)
    roughness = (small - blurred(small, 3)).abs().sum(0)[:24].mean(0)
    return bool(blurred(roughness[None, None], 13).quantile(0.1) > TANGLED and small[1, :12].mean() > 0.08)


def _tile(layers: Tensor, usable: Tensor, liking: Tensor, kind: Kind) -> Tensor | None:
    """Patches from where `usable` is 1, laid at random. Those that are liked, calm and of the usual colour count."""
    rows, columns = layers.shape[1:]
    for share in kind.sides:
        step = max(round(share * (rows * columns) ** 0.5 / GRID), 1)
        if step * GRID > min(rows, columns):
            continue
        cells = F.avg_pool2d(torch.cat([layers[COLOUR], torch.stack([usable, liking.expand_as(usable)])]), step)
        if len(corners := (-F.max_pool2d(-cells[3:4], GRID, 1)[0] > 0.8).nonzero()) >= 6:
            break
    else:
        return None
    cells = cells.unfold(1, GRID, 1).unfold(2, GRID, 1)[:, corners[:, 0], corners[:, 1]].flatten(2)
    means = cells.mean(2)
    usual = means[COLOUR].median(1, keepdim=True).values
    unrest = (cells[COLOUR] - means[COLOUR, :, None]).abs().mean(0).amax(1)
    costs = (means[COLOUR] - usual).norm(dim=0) + kind.calm * unrest - means[4]
    ranked = costs.argsort(stable=True)[: max(round(kind.kept * len(corners)), 6)]
    chosen, side = ranked[np.random.default_rng(0).integers(len(ranked), size=CELLS**2)], step * GRID
    cut = torch.stack([layers[:, y : y + side, x : x + side] for y, x in (corners[chosen] * step).tolist()])
    patches = scaled(cut.flatten(0, 1), 2 * CELL, 2 * CELL).unflatten(0, (-1, 4))
    patches[:, COLOUR] += kind.evenness * (usual - means[COLOUR, chosen]).T[..., None, None]
    patches[::3] = patches[::3].flip(3)
    return _overlaid(patches)


def _overlaid(patches: Tensor) -> Tensor:
    """Patches that overlap by half, as a tile that wraps. Each reaches unevenly, which hides the grid."""
    window = torch.hann_window(2 * CELL + 2, periodic=False)[1:-1]
    reach = scaled(torch.rand(len(patches), 6, 6, generator=torch.Generator().manual_seed(0)), 2 * CELL, 2 * CELL)
    weights = (window[:, None] * window * (0.3 + reach[:, None])) ** 3
    quarters = torch.cat([patches * weights, weights], 1).view(CELLS, CELLS, 5, 2, CELL, 2, CELL)
    cells = torch.stack([quarters[:, :, :, y, :, x].roll((y, x), (0, 1)) for y in (0, 1) for x in (0, 1)]).sum(0)
    tile = cells.permute(2, 0, 3, 1, 4).reshape(5, CELLS * CELL, CELLS * CELL)
    return tile[:4] / tile[4]


def _on_plane(tile: Tensor, rays: Tensor, kind: Kind) -> Tensor:
    """A tile repeated over a level plane. Far off, where it would shimmer, it fades to its mean."""
    per_radian, height = rays.shape[1] / (np.pi / 2), rays[2].abs() + kind.dome
    side = min(tile.shape[1], max(round((0.75 + 1.5 * kind.dome) * kind.width * per_radian), 2))
    small = scaled(tile, side, side)
    x, y = rays[:2] / (kind.width * height.clamp(min=1e-3))
    u, v = (0.8 * x + 0.6 * y + 0.3) % 1, (0.6 * x - 0.8 * y + 0.4) % 1  # askew, so that no row of tiles lines up
    return read(small, u, v).lerp_(tile.mean((1, 2), keepdim=True), 1 - ramp(height, 0.02, 0.3))
