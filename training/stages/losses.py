"""Losses that more than one stage uses."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from ...model_core import panorama
from ...model_core.networks import layers


def weighted_mean(errors: Tensor, weights: Tensor) -> Tensor:
    """The mean over samples, each with its weight; 0 when none counts."""
    per_sample = errors.reshape(len(errors), -1).mean(1)
    return (per_sample * weights).sum() / weights.sum().clamp(min=1)


@cache
@torch.inference_mode(False)
def _normals(device: torch.device) -> Tensor:
    return torch.tensor(panorama.sphere_normals(64), device=device)


def shaded_sphere(radiance: Tensor, pooled: int = 4) -> Tensor:
    """(n, 3, 64) irradiance over a sphere's normals, from a map of the whole sphere or its upper half."""
    coarse = F.avg_pool2d(radiance * layers.solid_angles(*radiance.shape[2:], radiance.device), pooled) * pooled**2
    rays = layers.directions(*coarse.shape[2:], radiance.device).flatten(1)
    with torch.autocast(radiance.device.type, enabled=False):
        return coarse.flatten(2) @ (_normals(radiance.device) @ rays).clamp(min=0).T


def sunlit_sphere(direction: Tensor, irradiance: Tensor) -> Tensor:
    """The same for a sun."""
    return irradiance[..., None] * (direction[:, None] * _normals(direction.device)).sum(-1).clamp(min=0)[:, None]


def relative_error(estimate: Tensor, truth: Tensor) -> Tensor:
    """(n,) the light error: sum |estimate - truth| / sum truth."""
    return (estimate - truth).abs().flatten(1).sum(1) / truth.flatten(1).sum(1).clamp(min=1e-6)


def log_error(estimate: Tensor, truth: Tensor) -> Tensor:
    return (layers.log_map(estimate) - layers.log_map(truth)).abs()


def level_error(estimate: Tensor, truth: Tensor) -> Tensor:
    """Log error in brightness, and in colour."""
    error = ((estimate + 1e-4) / (truth + 1e-4)).log()
    return error.mean(1).abs() + 1.5 * (error - error.mean(1, keepdim=True)).abs().mean(1)
