"""HDSky's factors: each code of the global encoder-decoder, split into parts that mean something, and joined."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..sun import sun_shape
from . import layers
from .global_light import CLOUDY_CODE, SKY_CODE, SUN_CODE, SkyAutoencoder

RESIDUAL = 10


class SunParts(NamedTuple):
    intensity: Tensor  # (n, 3) irradiance, in units of the sky's mean luminance
    shape: Tensor  # (n, 1, 16, 16) shares of it, laid out as in `sun_shape`
    residual: Tensor  # (n, 10) whatever else the code holds


class SunFactors(nn.Module):
    """HDSky's AE2."""

    def __init__(self, width: int) -> None:
        super().__init__()
        cells = sun_shape.CELLS**2
        self.intensity = layers.perceptron(SUN_CODE, width, 3)
        self.shape = layers.perceptron(SUN_CODE, 2 * width, cells)
        self.residual = layers.perceptron(SUN_CODE, width, RESIDUAL)
        self.encoder = layers.perceptron(3 + cells, 2 * width, 2 * width, 2 * width)
        self.joint = nn.Linear(2 * width + RESIDUAL, SUN_CODE)

    def split(self, code: Tensor) -> SunParts:
        shape = self.shape(code).float().softmax(1).view(-1, 1, sun_shape.CELLS, sun_shape.CELLS)
        return SunParts(self.intensity(code).float().clamp(max=8).exp(), shape, self.residual(code).tanh())

    def join(self, parts: SunParts) -> Tensor:
        known = torch.cat([2 * layers.log_map(parts.intensity), layers.log_map(8 * parts.shape).flatten(1)], 1)
        return layers.standardise(self.joint(torch.cat([self.encoder(known), parts.residual], 1)))


class SkyFactors(nn.Module):
    """HDSky's AE3, and its twin for cloudy skies."""

    def __init__(self, code: int, width: int) -> None:
        super().__init__()
        self.intensity = layers.perceptron(code + 1, width, 3)
        self.shape = SkyAutoencoder(code, width, channels=1)

    def split(self, code: Tensor, anchor: Tensor) -> tuple[Tensor, Tensor]:
        """The (n, 3) mean radiance, and the (n, 1, 32, 128) shape, whose mean is 1."""
        shape = self.shape.decode(code, anchor)
        intensity = self.intensity(torch.cat([code, anchor[:, 2:]], 1)).float().exp()
        return intensity, shape / layers.mean_radiance(shape)[..., None, None]

    def join(self, intensity: Tensor, shape: Tensor, anchor: Tensor) -> Tensor:
        return self.shape.encode(intensity[..., None, None] * shape, torch.ones_like(shape), anchor)


class Factors(nn.Module):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.settings = {"width": width}
        self.sun = SunFactors(width)
        self.sky = SkyFactors(SKY_CODE, width)
        self.cloudy = SkyFactors(CLOUDY_CODE, width)
