"""The local encoder-renderer: a code for what surrounds a spot, and how that looks under any light."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..lighting import MAP_ROWS
from . import layers
from .global_light import SKY_CODE, SUN_CODE

LOCAL_SHAPE = (MAP_ROWS, 2 * MAP_ROWS)
LOCAL_CODE = 64  # its last three numbers are the ground's hue
HUE_SCALE = 5
MAX_GROUND_GAIN = 2.5


class Illumination(NamedTuple):
    """Global light as the renderer takes it."""

    sky_code: Tensor
    sun_code: Tensor
    sun_direction: Tensor  # (n, 3)
    sky_radiance: Tensor  # (n, 3) mean over the upper hemisphere
    sun_irradiance: Tensor  # (n, 3)


def hue(log_colour: Tensor) -> Tensor:
    """(..., 3) -> the same without its brightness, on the scale of a code. Given outright, grass stays green."""
    return HUE_SCALE * (log_colour - log_colour.mean(-1, keepdim=True))


class _MapDecoder(nn.Module):
    """A code -> a 64x128 map. The guide is shown to it at every scale."""

    def __init__(self, code: int, guides: int, width: int, outputs: int) -> None:
        super().__init__()
        widths = [3 * width // 2, width, 3 * width // 4, 3 * width // 8]
        self.seed = layers.perceptron(code, 2 * width, widths[0] * 4 * 8)
        self.steps = nn.ModuleList(layers.RingConv(before + guides, after) for before, after in pairwise(widths))
        self.output = nn.Conv2d(widths[-1], outputs, 1)

    def forward(self, code: Tensor, guide: Tensor) -> Tensor:
        maps = self.seed(code).unflatten(1, (-1, 4, 8))
        for step, scale in zip(self.steps, (4, 2, 1), strict=True):
            maps = F.gelu(step(torch.cat([layers.double(maps), guide[..., ::scale, ::scale]], 1)))
        return layers.double(self.output(maps).float())


class LocalLightNet(nn.Module):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.settings = {"width": width}
        self.encoder = layers.map_encoder(4, LOCAL_SHAPE[0], width // 2, LOCAL_CODE - 3)
        self.silhouette_decoder = _MapDecoder(LOCAL_CODE, 1, width * 2 // 3, 1)
        self.renderer = _MapDecoder(LOCAL_CODE + SKY_CODE + SUN_CODE + 4, 3, width, 6)

    def encode(self, appearance: Tensor, silhouette: Tensor, light: Illumination, visibility: Tensor) -> Tensor:
        """`appearance` is the radiance of all that is not sky. Divided by the ground's light, it is near albedo."""
        ground = light.sky_radiance + light.sun_irradiance * light.sun_direction[:, 2:] * visibility / torch.pi
        albedo = appearance / ground[..., None, None]
        learnt = layers.standardise(self.encoder(torch.cat([2 * layers.log_map(albedo), silhouette], 1)))
        return torch.cat([learnt, hue((albedo[:, :, -MAP_ROWS // 3 :].mean((2, 3)) + 0.005).log())], 1)

    def silhouette_logits(self, code: Tensor) -> Tensor:
        height = layers.directions(32, 64, code.device)[2].expand(len(code), 1, -1, -1)
        below_horizon = layers.directions(*LOCAL_SHAPE, code.device)[2] < 0
        return self.silhouette_decoder(code, height) + 8 * below_horizon

    def render(self, code: Tensor, light: Illumination, visibility: Tensor) -> tuple[Tensor, Tensor]:
        """The surroundings as the sky lights them and as the sun does. Each is linear in its light."""
        rays = layers.directions(32, 64, code.device)
        cosine_mask = torch.einsum("nc,chw->nhw", light.sun_direction, rays)[:, None]
        guide = torch.cat(
            [cosine_mask, rays[2].expand_as(cosine_mask), visibility[..., None, None].expand_as(cosine_mask)], 1
        )
        inputs = torch.cat([code, light.sky_code, light.sun_code, light.sun_direction, visibility], 1)
        from_sky, from_sun = F.softplus(self.renderer(inputs, guide) - 1.5).chunk(2, 1)
        # Level ground catches the sun by the sine of its height; what stands on it catches a low sun too.
        upright = (10 * layers.directions(*LOCAL_SHAPE, code.device)[2] + 1).clamp(0, 1)
        caught = upright + (1 - upright) * (light.sun_direction[:, 2, None, None, None] + 0.03)
        paint = ((1 - upright) * code[:, -3:, None, None].clamp(-8, 8) / HUE_SCALE).exp()
        return (
            from_sky * paint * light.sky_radiance[..., None, None],
            from_sun * paint * caught * light.sun_irradiance[..., None, None] / torch.pi,
        )


def compose(sky: Tensor, silhouette: Tensor, sky_lit: Tensor, sun_lit: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 3, with the sky's light and the sun's kept apart."""
    return F.pad(sky, (0, 0, 0, sky.shape[2])) * (1 - silhouette) + sky_lit * silhouette, sun_lit * silhouette


def ground_gains(radiance: Tensor, shown: Tensor) -> Tensor:
    """(n, 3, rows, 1) factors that give the ground in these maps the (n, 3) radiance that the photo shows there."""
    rows, width = radiance.shape[2:]
    gain = shown / radiance[:, :, -rows // 4 :].mean((2, 3)).clamp(min=1e-9)
    near_ground = (-4 * layers.directions(rows, width, radiance.device)[2, :, :1]).clamp(0, 1)
    return gain.clamp(1 / MAX_GROUND_GAIN, MAX_GROUND_GAIN)[..., None, None] ** near_ground
