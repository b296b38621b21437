"""Small parts that the networks share. Maps are (n, channels, rows, width), laid out as in `panorama`."""

import math
from functools import cache
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .. import colour, panorama

MU = 16


def log_map(radiance: Tensor) -> Tensor:
    """The paper's range compression."""
    return torch.log1p(MU * radiance) / math.log1p(MU)


@cache
@torch.inference_mode(False)
def directions(rows: int, width: int, device: torch.device) -> Tensor:
    """(3, rows, width)."""
    return torch.tensor(panorama.directions(rows, width), device=device).permute(2, 0, 1).contiguous()


@cache
@torch.inference_mode(False)
def solid_angles(rows: int, width: int, device: torch.device) -> Tensor:
    """(rows, 1)."""
    return torch.tensor(panorama.solid_angles(rows, width)[..., 0], device=device)


def luminance(rgb: Tensor) -> Tensor:
    """(n, 3, ...) -> (n, 1, ...)."""
    red, green, blue = colour.LUMINANCE.tolist()
    return red * rgb[:, :1] + green * rgb[:, 1:2] + blue * rgb[:, 2:]


def mean_radiance(radiance: Tensor, mask: Tensor | None = None) -> Tensor:
    """(n, channels) mean over the solid angle that the mask leaves."""
    weights = solid_angles(*radiance.shape[2:], radiance.device) * (torch.ones_like(radiance) if mask is None else mask)
    return (radiance * weights).sum((2, 3)) / weights.sum((2, 3)).clamp(min=1e-6)


def standardise(code: Tensor) -> Tensor:
    """Hold a code to unit variance, so that losses between codes cannot be met by shrinking them."""
    return F.layer_norm(code, code.shape[-1:])


def perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.GELU())]
    return nn.Sequential(*layers[:-1])


class RingConv(nn.Conv2d):
    """A 3x3 convolution that wraps around the panorama."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, 3, stride, padding=(1, 0))
        nn.init.kaiming_normal_(self.weight)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(torch.cat([input[..., -1:], input, input[..., :1]], -1))


def map_encoder(channels: int, rows: int, width: int, code: int) -> nn.Sequential:
    """(n, channels, rows, 128) -> (n, code)."""
    widths = [channels, width // 2, width, 2 * width, 2 * width]
    halvings = [layer for pair in pairwise(widths) for layer in (RingConv(*pair, stride=2), nn.GELU())]
    return nn.Sequential(*halvings, nn.Flatten(), perceptron(rows // 16 * 8 * widths[-1], 4 * width, code))


def double(maps: Tensor) -> Tensor:
    return F.interpolate(maps, scale_factor=2, mode="bilinear")
