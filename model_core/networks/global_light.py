"""The global encoder-decoder: separate codes for the sky and the sun, around an explicit sun position.

Codes describe light in units of the sky's mean luminance, so that exposure is no part of them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..lighting import SKY_SHAPE
from ..sun import sun_shape
from . import layers

SKY_CODE, SUN_CODE, CLOUDY_CODE = 16, 45, 63
_LOBES = (2.0, 8.0, 32.0, 128.0)


def heading(like: Tensor) -> Tensor:
    """The anchor of skies that have no sun: straight ahead."""
    return F.one_hot(torch.ones(len(like), dtype=torch.long, device=like.device), 3).float()


class SkyAutoencoder(nn.Module):
    """Codes the upper hemisphere as seen from an anchor direction, so that turning the anchor turns the sky."""

    def __init__(self, code: int, width: int, channels: int = 3) -> None:
        super().__init__()
        self.encoder = layers.map_encoder(6, SKY_SHAPE[0], width // 2, code)
        self.place = nn.Linear(5 + 2 * len(_LOBES), width)
        self.modulation = layers.perceptron(code + 1, 2 * width, 4 * width)
        self.hidden, self.output = nn.Linear(width, width), layers.perceptron(width, width // 2, channels)

    def encode(self, sky: Tensor, mask: Tensor, anchor: Tensor) -> Tensor:
        """`mask` is 1 where the (n, 3, 32, 128) map shows sky."""
        rays, width = layers.directions(*SKY_SHAPE, sky.device), SKY_SHAPE[1]
        cosine = torch.einsum("nc,chw->nhw", anchor, rays)[:, None]
        seen = torch.cat([layers.log_map(sky) * mask, mask, cosine, rays[2].expand_as(mask)], 1)
        turn = (torch.atan2(anchor[:, 0], anchor[:, 1]) * width / (2 * torch.pi)).round().long()
        columns = (torch.arange(width, device=sky.device) + turn[:, None]) % width
        return layers.standardise(self.encoder(seen.gather(3, columns[:, None, None].expand_as(seen))))

    def decode(self, code: Tensor, anchor: Tensor) -> Tensor:
        """The whole sky, with no scenery in front of it."""
        x, y, z = layers.directions(*SKY_SHAPE, code.device).flatten(1)
        sine, cosine = F.normalize(anchor[:, :2], dim=1)[..., None].unbind(1)
        towards = anchor[:, :1] * x + anchor[:, 1:2] * y + anchor[:, 2:] * z
        height = z.expand_as(towards)
        place = [x * cosine - y * sine, x * sine + y * cosine, height, towards, towards**2]
        place += [torch.exp(lobe * offset) for lobe in _LOBES for offset in (towards - 1, -height)]
        gain1, shift1, gain2, shift2 = self.modulation(torch.cat([code, anchor[:, 2:]], 1))[:, None].chunk(4, -1)
        features = F.gelu(shift1.addcmul(self.place(2 * torch.stack(place, -1)), 1 + gain1))
        features = features + F.gelu(shift2.addcmul(self.hidden(features), 1 + gain2))
        return self.output(features).float().clamp(max=6).exp().mT.unflatten(2, SKY_SHAPE)


class SunAutoencoder(nn.Module):
    """Codes the (n, 3, 16, 16) irradiance in the cells of `sun_shape`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        cells = sun_shape.CELLS**2
        self.encoder = layers.perceptron(3 * cells, 2 * width, 2 * width, SUN_CODE)
        self.decoder = layers.perceptron(SUN_CODE, 2 * width, 2 * width, 3 + cells)

    def encode(self, sun: Tensor) -> Tensor:
        return layers.standardise(self.encoder(layers.log_map(sun).flatten(1)))

    def decode(self, code: Tensor) -> Tensor:
        output = self.decoder(code).float()
        shape = output[:, None, 3:].softmax(2).unflatten(2, (sun_shape.CELLS, sun_shape.CELLS))
        return output[:, :3, None, None].clamp(max=8).exp() * shape


class GlobalLight(nn.Module):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.settings = {"width": width}
        self.sky = SkyAutoencoder(SKY_CODE, width)
        self.sun = SunAutoencoder(width)
        self.cloudy = SkyAutoencoder(CLOUDY_CODE, width)  # HDSky's model of skies with no sun

    def decode_sky(self, sky_code: Tensor, cloudy_code: Tensor, sun_direction: Tensor, weather: Tensor) -> Tensor:
        """The sunny and the cloudy sky, mixed by the (n, 1) weather, with a mean of 1 in each channel."""
        kinds = [
            (weather, self.sky, sky_code, sun_direction),
            (1 - weather, self.cloudy, cloudy_code, heading(sun_direction)),
        ]
        skies = [share[..., None, None] * coder.decode(*given) for share, coder, *given in kinds if share.any()]
        sky = torch.stack(skies).sum(0)
        return sky / layers.mean_radiance(sky)[..., None, None]
