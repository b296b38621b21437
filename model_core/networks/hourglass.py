"""The stacked hourglass, which gives features and a sun-visibility mask aligned with the photo's pixels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import layers

CELLS_PER_PATCH = 4  # the mask's resolution


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.GroupNorm(4, outputs), nn.GELU())


class _Hourglass(nn.Module):
    def __init__(self, width: int, levels: int) -> None:
        super().__init__()
        self.down, self.out = _conv(width, width, stride=2), _conv(width, width)
        self.inner = _Hourglass(width, levels - 1) if levels > 1 else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        coarse = F.interpolate(self.inner(self.down(maps)), maps.shape[2:], mode="bilinear")
        return maps + self.out(maps + coarse)


class StackedHourglass(nn.Module):
    def __init__(self, token_width: int, width: int) -> None:
        super().__init__()
        fine = width // 2
        self.stem, self.merge = _conv(6, fine), _conv(fine, width, stride=2)
        self.spread = nn.Linear(token_width, 4 * width)
        self.stack = nn.Sequential(_Hourglass(width, 2), _Hourglass(width, 2))
        self.narrow = nn.Conv2d(width, fine, 1)
        self.mask = nn.Sequential(_conv(fine, fine), nn.Conv2d(fine, 1, 1))

    def forward(self, pixels: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Six channels at the mask's resolution, and patch tokens -> features at half of it, and mask logits."""
        grid = [side // CELLS_PER_PATCH for side in pixels.shape[2:]]
        detail = self.stem(pixels)
        features = self.stack(self.merge(detail) + F.pixel_shuffle(self.spread(tokens).mT.unflatten(2, grid), 2))
        return features, self.mask(detail + layers.double(self.narrow(features))).float()


def sample(maps: Tensor, points: Tensor) -> Tensor:
    """Read (n, channels, rows, columns) maps at (n, a, b, 2) points (u, v)."""
    return F.grid_sample(maps, (2 * points - 1).to(maps.dtype), padding_mode="border", align_corners=False)


def patch_around(maps: Tensor, points: Tensor) -> Tensor:
    """(n, points, 9 * channels): the 3x3 cells around each of (n, points, 2)."""
    steps = torch.arange(-1, 2, device=maps.device)
    offsets = torch.cartesian_prod(steps / maps.shape[3], steps / maps.shape[2])
    return sample(maps, points[:, :, None] + offsets).permute(0, 2, 1, 3).flatten(2)
