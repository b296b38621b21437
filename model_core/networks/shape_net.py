"""The shape network: from a photo's tokens and its camera to distance, normals, sky and ground.

Each cell tries a ladder of distances. Each rung puts a foot on the level ground somewhere in the picture, and the cell
asks what the picture shows there. So a thing's distance comes from where it stands, which holds in any photo.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..camera import Camera
from . import layers
from .hourglass import CELLS_PER_PATCH
from .photo_net import Seen

RUNGS, NEAREST, FARTHEST = 32, 0.45, 90.0  # the ladder, in camera heights
FOOT_CHANNELS = 6
FINE_PATCHES = 576  # that a photo is read at for its geometry
LOWEST_DIP = 0.004  # of a ray that still meets the ground


def lens(camera: Camera) -> np.ndarray:
    """(2, 3, 3) matrices: from (x, y, 1) in the picture, -1..1 from its top left, to a direction; and back."""
    (right, up, forward), (width, height) = camera.axes(), camera.frame
    centre = forward + camera.shift[0] * right + camera.shift[1] * up
    to_ray = np.column_stack([right * width / 2, -up * height / 2, centre])
    return np.stack([to_ray, np.linalg.inv(to_ray)]).astype(np.float32)


def transformed(matrices: Tensor, vectors: Tensor) -> Tensor:
    """(n, 3, 3) on (n, 3, rows, columns), in full precision."""
    with torch.autocast("cuda" if vectors.is_cuda else "cpu", enabled=False):
        return (matrices @ vectors.flatten(2)).unflatten(2, vectors.shape[2:])


def cell_rays(lenses: Tensor, rows: int, columns: int) -> Tensor:
    """(n, 3, rows, columns) unit directions through the cells of a grid."""
    y, x = ((torch.arange(count, device=lenses.device) + 0.5) * 2 / count - 1 for count in (rows, columns))
    points = torch.stack([x.expand(rows, -1), y[:, None].expand(-1, columns), x.new_ones(rows, columns)])
    rays = transformed(lenses[:, 0], points[None])
    return rays * rays.square().sum(1, keepdim=True).rsqrt()


def ladder(device: torch.device) -> Tensor:
    """(RUNGS, 1, 1) log distances."""
    return torch.linspace(math.log(NEAREST), math.log(FARTHEST), RUNGS, device=device)[:, None, None]


def level_log_distance(rays: Tensor) -> Tensor:
    return -(-rays[:, 2:]).clamp(min=LOWEST_DIP).log()


class Shape(NamedTuple):
    """Maps of (n, channels, rows, columns)."""

    log_distance: Tensor  # in camera heights
    normals: Tensor  # of about unit length
    sky_logits: Tensor
    ground_logits: Tensor
    sure_logits: Tensor  # that the distance is within a fifth


class Survey(NamedTuple):
    """The quick first pass, at 2x2 cells a patch."""

    shape: Shape
    rung_logits: Tensor
    features: Tensor


class _Residual(nn.Sequential):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__(nn.Conv2d(width, width, 3, 1, dilation, dilation), nn.GELU(), nn.Conv2d(width, width, 1))

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def _attention(width: int, depth: int) -> nn.Sequential:
    layer = {"dim_feedforward": 2 * width, "dropout": 0.0, "activation": "gelu", "batch_first": True}
    blocks = (nn.TransformerEncoderLayer(width, width // 32, norm_first=True, **layer) for _ in range(depth))
    return nn.Sequential(*blocks, nn.LayerNorm(width))


def _joined(*maps: Tensor) -> Tensor:
    return torch.cat([part.to(maps[0].dtype) for part in maps], 1).contiguous(memory_format=torch.channels_last)


def _bearings(rays: Tensor) -> Tensor:
    """(n, 5, rows, columns) where cells look, finely near the horizon."""
    return torch.cat([3 * rays[:, :1], 4 * rays[:, 2:], (12 * rays[:, 2:]).tanh(), rays[:, 1:2], _nearness(rays)], 1)


def _nearness(rays: Tensor) -> Tensor:
    return (3 - level_log_distance(rays)).clamp(min=-1) / 2


def _placed(log_distance: Tensor, rays: Tensor) -> Tensor:
    """(n, 3, rows, columns) a guess as the next layers read it: its distance, its height, its gap to the ground."""
    log_distance = log_distance.detach()
    height = 1 + log_distance.clamp(max=6).exp() * rays[:, 2:]
    return torch.cat([log_distance - 2, (2 * height).asinh(), (level_log_distance(rays) - log_distance).tanh()], 1)


def _shape(outputs: Tensor, log_distance: Tensor, rays: Tensor) -> Shape:
    """Seven channels, which correct a distance. The likelier the level ground, the nearer it is drawn to that plane."""
    change, normals, sky, ground, sure = outputs.float().split([1, 3, 1, 1, 1], 1)
    ground = ground - 20 * (rays[:, 2:] > -LOWEST_DIP)
    log_distance = (log_distance + 0.2 * change).lerp(level_log_distance(rays), ground.detach().sigmoid().square())
    return Shape(log_distance, normals, sky, ground, sure)


class ShapeNet(nn.Module):
    def __init__(self, inputs: int, width: int = 128) -> None:
        super().__init__()
        self.settings = {"inputs": inputs, "width": width}
        cells, fine = 3 * width // 8, width // 8
        self.features = cells
        self.dropout = nn.Dropout1d(0.15)
        self.project, self.aim = nn.Linear(inputs, width), layers.perceptron(5, width // 2, width)
        self.attention = _attention(width, 2)
        self.spread, self.stem = nn.Linear(width, 4 * cells), nn.Conv2d(8, cells, 4, 2, 1)
        self.mix = nn.Sequential(_Residual(cells), _Residual(cells))
        self.sweep = nn.Conv2d(cells, 2 * FOOT_CHANNELS + 3 + RUNGS, 1)
        self.absorb, self.settle = nn.Conv2d(4, cells, 3, 1, 1), _Residual(cells)
        self.first = nn.Conv2d(cells, 7, 1)

        self.gather, self.scatter = nn.Conv2d(cells, width, 2, 2), nn.Linear(width, 4 * cells)
        self.review = _attention(width, 1)
        self.polish = nn.Sequential(_Residual(cells, 2), _Residual(cells))
        self.second = nn.Conv2d(cells, 1 + 4 * fine, 1)
        self.detail = nn.Conv2d(3, fine, 3, 1, 1)
        self.last = nn.Sequential(_Residual(fine), nn.GELU(), nn.Conv2d(fine, 7 + 9, 1))

    def _climb(self, features: Tensor, rays: Tensor, lenses: Tensor) -> Tensor:
        """(n, RUNGS, rows, columns) logits: by what lies at each rung's foot, by its height, and by the cell's look."""
        sizes = [FOOT_CHANNELS, FOOT_CHANNELS + 1, 1, 1, RUNGS]
        offers, asks, height, strictness, own = self.sweep(features).float().contiguous().split(sizes, 1)
        distances = ladder(rays.device).exp()
        outwards = transformed(lenses[:, 1], F.pad(rays[:, :2], (0, 0, 0, 0, 0, 1)))
        feet = outwards[:, :, None] * distances - lenses[:, 1, :, 2, None, None, None]
        places = (feet[:, :2] / feet[:, 2:].clamp(min=1e-3)).flatten(2, 3).permute(0, 2, 3, 1)
        # The channel of ones tells a foot in the picture from one outside it.
        found = F.grid_sample(F.pad(offers, (0, 0, 0, 0, 0, 1), value=1), places, align_corners=False)
        heights = (1 + distances * rays[:, 2:]).asinh()
        misfit = F.softplus(2 * strictness) * 3 * (heights - height).abs()
        return 2 * (found.unflatten(2, (RUNGS, -1)) * asks[:, :, None]).sum(1) + own - misfit

    def survey(self, seen: Seen, lenses: Tensor) -> Survey:
        """`lenses` are (n, 2, 3, 3), from `lens`."""
        rows, columns = (side // CELLS_PER_PATCH for side in seen.pixels.shape[2:])
        fine_rays, rays = (cell_rays(lenses, rows * scale, columns * scale) for scale in (CELLS_PER_PATCH, 2))
        bearings = _bearings(fine_rays)
        aims = self.aim(F.avg_pool2d(bearings, CELLS_PER_PATCH).flatten(2).mT)
        patches = self.attention(self.project(self.dropout(seen.tokens[:, 1:].mT).mT) + aims)
        spread = F.pixel_shuffle(self.spread(patches).mT.unflatten(2, (rows, columns)), 2)
        features = self.mix(self.stem(_joined(seen.pixels, bearings)) + spread)

        logits = self._climb(features, rays, lenses)
        odds, rungs = logits.softmax(1), ladder(rays.device)
        log_distance = (odds * rungs).sum(1, keepdim=True)
        doubt = (odds * (rungs - log_distance).abs()).sum(1, keepdim=True).detach()
        features = self.settle(features + self.absorb(_joined(_placed(log_distance, rays), 3 * doubt)))
        return Survey(_shape(self.first(features), log_distance, rays), logits, features)

    def refine(self, survey: Survey, seen: Seen, lenses: Tensor) -> Shape:
        """The second pass, at 4x4 cells a patch. Each fine cell picks its distance among the 3x3 around it."""
        patches = self.gather(survey.features)
        reviewed = self.scatter(self.review(patches.flatten(2).mT)).mT.unflatten(2, patches.shape[2:])
        outputs = self.second(self.polish(survey.features + F.pixel_shuffle(reviewed, 2)))
        log_distance = survey.shape.log_distance + 0.2 * outputs[:, :1].float()
        fine = self.last(self.detail(_joined(seen.pixels)) + F.pixel_shuffle(outputs[:, 1:], 2)).float()

        around = F.unfold(F.pad(log_distance, (1, 1, 1, 1), "replicate"), 3).unflatten(2, log_distance.shape[2:])
        picked = (F.interpolate(around, scale_factor=2) * (3 * fine[:, 7:]).softmax(1)).sum(1, keepdim=True)
        return _shape(2 * fine[:, :7], picked, cell_rays(lenses, *picked.shape[2:]))
