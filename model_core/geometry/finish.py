"""From the shape network's cells to a `Geometry` at the photo's size: flat walls, exact ground and clean edges."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..camera import Camera, Window
from ..networks.shape_net import Shape
from . import edges
from .surfaces import FARTHEST, Geometry, level_nearness

UPRIGHT = 0.2  # a normal that rises or falls by less is a wall's
SAME_SURFACE = 0.04  # the gap in log distance, between a cell and its neighbour's plane, at which they part
STIFFNESS, ROUNDS = 30.0, 40
GRAZING = 0.08  # the cosine between a ray and a normal below which the normal says nothing of distance


def _upright(normals: Tensor) -> Tensor:
    """(3, rows, columns) unit normals, with those of walls made level."""
    normals = normals * normals.square().sum(0).clamp(min=1e-9).rsqrt()
    normals[2] *= (2 * normals[2].abs() / UPRIGHT - 1).clamp(0, 1)
    return normals


def _links(log_distance: Tensor, normals: Tensor, rays: Tensor, solid: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """For neighbours along an axis: the step in log distance that their normals ask for, and how firmly."""

    def pair(maps: Tensor) -> tuple[Tensor, Tensor]:
        return maps.narrow(dim, 0, maps.shape[dim] - 1), maps.narrow(dim, 1, maps.shape[dim] - 1)

    shared = sum(pair(normals)) / 2
    first, second = (-(shared * side).sum(0) for side in pair(rays))
    step = (first.clamp(min=GRAZING) / second.clamp(min=GRAZING)).log()
    joined = (torch.minimum(first, second) > GRAZING) & torch.logical_and(*pair(solid))
    gap = (log_distance.diff(dim=dim) - step) / SAME_SURFACE
    return step, STIFFNESS * joined / (1 + gap**4)


def _spread(flow: Tensor, dim: int) -> Tensor:
    """The transpose of `diff`."""
    return -F.pad(flow, (1, 1) if dim == -1 else (0, 0, 1, 1)).diff(dim=dim)


def flattened(log_distance: Tensor, normals: Tensor, rays: Tensor, solid: Tensor, hold: Tensor) -> Tensor:
    """The log distances nearest to these that slope as the normals do, by conjugate gradients.

    `hold` is how firmly each cell keeps its own.
    """
    links = {dim: _links(log_distance, normals, rays, solid, dim) for dim in (-2, -1)}

    def strain(change: Tensor) -> Tensor:
        return hold * change + sum(_spread(firm * change.diff(dim=dim), dim) for dim, (_, firm) in links.items())

    pulls = [_spread(firm * (step - log_distance.diff(dim=dim)), dim) for dim, (step, firm) in links.items()]
    direction = left = torch.stack(pulls).sum(0)
    for _ in range(ROUNDS):
        pushed, size = strain(direction), left.square().sum() + 1e-12
        length = size / ((direction * pushed).sum() + 1e-12)
        log_distance, left = log_distance + length * direction, left - length * pushed
        direction = left + direction * left.square().sum() / size
    return log_distance


def _adrift(log_distance: Tensor) -> Tensor:
    """Cells that hang between a nearer surface and a farther one."""
    padded, found = F.pad(log_distance[None], (1, 1, 1, 1), "replicate")[0], []
    for steps in (padded[:, 1:-1].diff(dim=0), padded[1:-1].diff(dim=1).T):
        found.append((steps[1:] * steps[:-1] > 0) & (torch.minimum(steps[1:].abs(), steps[:-1].abs()) > edges.JUMP))
    return found[0] | found[1].T


@torch.inference_mode()
def finished(shape: Shape, camera: Camera, pixels: np.ndarray, content: Window) -> Geometry:
    """`shape` is a batch of one, of the photo's content. A border carries on what it touches."""
    log_distance, normals, sky, ground, sure = (maps[0].float().cpu() for maps in shape)
    log_distance, solid, ground = log_distance[0], sky[0] < 0, ground[0].sigmoid()
    rays, normals = torch.from_numpy(camera.cropped(content).ray_grid(*solid.shape)).permute(2, 0, 1), _upright(normals)
    log_distance = flattened(log_distance, normals, rays, solid, 0.3 + sure[0].sigmoid() + 4 * ground)
    nearness = (-log_distance).exp().clamp(min=1 / FARTHEST) * solid
    cells = torch.stack([nearness, *normals, sure[0].sigmoid(), ground * solid], -1).numpy()
    # A surface that is seen at a glancing angle climbs as steeply as a cell in mid-air, but it is sure of itself.
    adrift = _adrift(log_distance) & solid & (ground < 0.5) & (sure[0] < 1)
    fine = edges.snap(cells, content.cut(pixels), adrift.numpy())
    return _grounded(content.padded(fine, *pixels.shape[:2]), camera)


def _grounded(maps: np.ndarray, camera: Camera) -> Geometry:
    """Likely ground is put on the plane, by degrees so that no step shows."""
    plane = level_nearness(camera.ray_grid(*maps.shape[:2]))
    nearness, normals, sure, ground = maps[..., 0], maps[..., 1:4], maps[..., 4], maps[..., 5] * (plane > 0)
    share = (4 * ground - 1).clip(0, 1)
    upward = np.maximum(share, nearness == 0)  # the sky has no normal of its own
    normals = normals * (1 - upward[..., None])
    normals[..., 2] += upward
    return Geometry.from_nearness(nearness * (1 - share) + plane * share, normals, sure.copy(), ground)
