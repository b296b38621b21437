"""Lift a photo to 3D, and look at it from a spot: a partial panorama of what the camera saw around that spot."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ..lighting import PROBE_HEIGHT
from . import hourglass, layers
from .photo_net import FLOOR, Reading, likely_sun
from .shape_net import Survey, cell_rays, transformed

PARTIAL_SHAPE = (16, 32)
SPLAT_ROWS = 10  # below these, a spot sees only the surface that it is on
EYE = PROBE_HEIGHT / 1.6  # above its spot, in the heights of a usual camera
SHELLS = (1.0, 3.5)  # camera heights. What lies within one of these distances hides what lies beyond it
FINEST_SPLAT = 0.09  # radians, which is about half a cell of the panorama
COLOUR_CHANNELS = 4


class Lifted(NamedTuple):
    """A photo's cells in space, as (n, channels, rows, columns) maps. Lengths are camera heights."""

    rays: Tensor
    distance: Tensor
    normals: Tensor
    solid: Tensor  # the probability that it is not sky
    colours: Tensor  # 3 of log albedo, and the log of the light on it over the sky's. For sky, 3 of log radiance
    features: Tensor
    lenses: Tensor  # (n, 2, 3, 3)


def lift(survey: Survey, reading: Reading, lenses: Tensor) -> Lifted:
    shape = survey.shape
    normals, solid = F.normalize(shape.normals, dim=1), (-shape.sky_logits).sigmoid()
    facing = (normals * likely_sun(reading)[..., None, None]).sum(1, keepdim=True).clamp(min=0)
    sunlit = F.avg_pool2d(reading.visibility_logits.sigmoid(), 2) * reading.sunny_logit.sigmoid()[:, None, None, None]
    light = 1 + solid * sunlit * facing * (reading.sun_irradiance / reading.sky_radiance / torch.pi)[..., None, None]
    shown = (reading.colours.exp() - FLOOR) * (reading.mean / reading.sky_radiance)[..., None, None]
    colours = torch.cat([(shown / light).clamp(min=0.003), layers.luminance(light)], 1).log()
    distance = shape.log_distance.clamp(-3, 6).exp()
    return Lifted(cell_rays(lenses, *solid.shape[2:]), distance, normals, solid, colours, survey.features, lenses)


def read_at(maps: Tensor, points: Tensor) -> Tensor:
    """(n, points, channels) at (n, points, 2)."""
    return hourglass.sample(maps, points[:, :, None])[..., 0].mT


def stands(lifted: Lifted, points: Tensor) -> Tensor:
    """(n, points, 3) where (n, points, 2) of the photo lie in space."""
    rays = transformed(lifted.lenses[:, 0], F.pad(2 * points - 1, (0, 1), value=1).mT[..., None])[..., 0].mT
    return F.normalize(rays, dim=2) / read_at(1 / lifted.distance, points)


def _gathered(lobes: Tensor, values: Tensor) -> Tensor:
    """(n, channels, cells) values, summed into a panorama's upper rows through (n, 4, cells) spherical Gaussians."""
    directions = layers.directions(SPLAT_ROWS, PARTIAL_SHAPE[1], lobes.device).flatten(1)
    with torch.autocast("cuda" if lobes.is_cuda else "cpu", enabled=False):
        weights = (lobes.mT @ F.pad(directions, (0, 0, 0, 1), value=-1)).clamp_(min=-12).exp_()
    return values @ weights


def _splat(lifted: Lifted, values: Tensor, feet: Tensor) -> Tensor:
    """(n, points, layers, 2 + channels, directions) sums of cover, of log range and of the cells' values.

    The layers are the shells from near to far, what lies beyond them, and the sky.
    """
    rays, distance, normals, solid = (maps.flatten(2)[:, None] for maps in lifted[:4])
    offsets = rays * distance - feet[..., None]
    # The surface that the spot is on is looked up instead, since its cells are long slivers from there.
    raised = (offsets[:, :, 2:] / (0.06 + 0.01 * distance) - 0.5).clamp(0, 1)
    upright = 1 - normals[:, :, 2:].clamp(min=0).square() * (1 - raised)
    offsets[:, :, 2] -= EYE
    ranges = offsets.square().sum(2, keepdim=True).sqrt().clamp(min=0.05)
    towards = torch.where(solid > 0.5, offsets / ranges, rays)

    # A cell's solid angle from the camera, and from the spot.
    right, down, forward = lifted.lenses[:, 0, None, :, :, None].unbind(3)
    frame = 4 * right.norm(dim=2, keepdim=True) * down.norm(dim=2, keepdim=True)
    angle = frame / rays.shape[3] * (rays * forward).sum(2, keepdim=True).clamp(0, 1) ** 3
    tilts = [(normals * way).sum(2, keepdim=True).abs().clamp(min=0.3) for way in (towards, rays)]
    angle = (angle * torch.where(solid > 0.5, (distance / ranges).square() * tilts[0] / tilts[1], 1)).clamp(max=1)
    sharpness = 1 / (0.25 * angle + FINEST_SPLAT**2)

    within = [1 / (1 + (ranges / shell).clamp(max=10) ** 4) for shell in SHELLS]
    shares = torch.cat([within[0], within[1] - within[0], 1 - within[1]], 2) * upright * (solid > 0.5)
    shares = torch.cat([shares, (solid <= 0.5).expand_as(ranges)], 2) * angle * sharpness / (2 * torch.pi)
    carried = torch.cat([torch.ones_like(ranges), ranges.log(), values[:, None].expand(-1, feet.shape[1], -1, -1)], 2)
    lobes = torch.cat([towards * sharpness, sharpness], 2).flatten(0, 1)
    shared = (shares[:, :, :, None] * carried[:, :, None]).flatten(2, 3).flatten(0, 1)
    at_once = 1 if lobes.is_cpu else len(lobes)  # the weights of one spot fit a CPU's cache
    sums = torch.cat(list(map(_gathered, lobes.split(at_once), shared.split(at_once)))).float()
    return F.pad(sums, (0, math.prod(PARTIAL_SHAPE) - sums.shape[2])).reshape(*shares.shape[:3], carried.shape[2], -1)


def _floor(lifted: Lifted, values: Tensor, feet: Tensor) -> tuple[Tensor, Tensor]:
    """The level surface under each spot, where the photo shows it: its cover, and its log range and values."""
    directions = layers.directions(*PARTIAL_SHAPE, feet.device).flatten(1)
    ranges = EYE / (-directions[2:]).clamp(min=0.01)
    places = feet[..., None] + F.pad(directions[:2] * ranges, (0, 0, 0, 1))
    shown = transformed(lifted.lenses[:, 1], places.transpose(1, 2))
    grid = (shown[:, :2] / shown[:, 2:].clamp(min=1e-3)).permute(0, 2, 3, 1)
    maps = torch.cat([1 / lifted.distance, values.unflatten(2, lifted.distance.shape[2:])], 1)
    found = F.grid_sample(maps, grid.clamp(-1, 1), align_corners=False, padding_mode="border").transpose(1, 2)
    hidden = (found[:, :, :1] * places.norm(dim=2, keepdim=True)).log().abs() * 4 - 0.3
    inside = (grid.abs().amax(3) < 1.05)[:, :, None] & (directions[2:] < 0)
    return inside * (1 - hidden.clamp(0, 1)), torch.cat([ranges.log().expand_as(hidden), found[:, :, 1:]], 2)


def partial_panoramas(lifted: Lifted, traits: Tensor, feet: Tensor) -> Tensor:
    """(n * points, channels, 16, 32) from just above (n, points, 3) feet.

    The channels are the cover of solid things, that of sky, and, faded by the cover: log range, colours, normals
    and the (n, channels, rows, columns) `traits`.
    """
    values = torch.cat([lifted.colours, lifted.normals, traits.float()], 1).flatten(2)
    sums = _splat(lifted, values, feet)
    covers, means = (2 * sums[:, :, :, :1]).tanh(), sums[:, :, :, 1:] / (sums[:, :, :, :1] + 1e-3)
    near, middle, far, sky = zip(covers.unbind(2), means.unbind(2), strict=True)
    unseen, picture = torch.ones_like(sky[0]), torch.zeros_like(sky[1])
    for cover, mean in (near, _floor(lifted, values, feet), middle, far):
        unseen, picture = unseen * (1 - cover), picture + unseen * cover * mean
    open_sky = unseen * sky[0]
    return torch.cat([1 - unseen, open_sky, picture + open_sky * sky[1]], 2).flatten(0, 1).unflatten(2, PARTIAL_SHAPE)
