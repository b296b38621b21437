"""The local encoder-renderer's path for a partial panorama, which it completes.

The local code says what kind of place a spot is in. A layout says what stands in each direction, and reaches the
silhouette and the renderer by skip paths, so that what the camera saw stays where it was seen.
"""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import layers, lifting
from .lifting import COLOUR_CHANNELS, PARTIAL_SHAPE, Lifted
from .local_light import LOCAL_CODE, Illumination, LocalLightNet
from .photo_net import Reading

TRAITS = 6  # learnt channels of each lifted cell, which can tell a tree from a wall
PARTIAL_CHANNELS = 3 + COLOUR_CHANNELS + 3 + TRAITS
USUAL_LOG_ALBEDO = -2.0
HUE_SHARPNESS, HUE_DOUBT = 2.5, 0.04  # of the lobe that carries a hue; the steradians of it that are half believed


class Content(NamedTuple):
    """What surrounds some spots, whatever the light. Without a layout, the code says all."""

    codes: Tensor  # (n, 64)
    layouts: Tensor | None = None  # (n, channels, 16, 32): 3 of carried hue, 3 of seen log albedo, and the learnt ones

    def repeated(self, times: int) -> "Content":
        layouts = None if self.layouts is None else self.layouts.repeat(times, 1, 1, 1)
        return Content(self.codes.repeat(times, 1), layouts)


def _ring(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(layers.RingConv(inputs, outputs, stride), nn.GELU())


def _silent(inputs: int, outputs: int) -> nn.Conv2d:
    """An output for each of 2x2 finer cells, which starts by changing nothing."""
    layer = nn.Conv2d(inputs, 4 * outputs, 1)
    for values in layer.parameters():
        nn.init.zeros_(values)
    return layer


def _enlarged(outputs: Tensor) -> Tensor:
    """`_silent`'s outputs, at the size of the maps, and blurred just enough to hide the grid of 2x2."""
    maps = F.pad(F.pixel_shuffle(outputs.float(), 2), (1, 1, 1, 1), "replicate")
    maps = maps[:, :, :-2] + 2 * maps[:, :, 1:-1] + maps[:, :, 2:]
    return layers.double((maps[..., :-2] + 2 * maps[..., 1:-1] + maps[..., 2:]) / 16)


def _cosines(directions: Tensor) -> Tensor:
    rays = layers.directions(*PARTIAL_SHAPE, directions.device)
    return (directions[..., None, None] * rays).sum(1, keepdim=True)


@cache
@torch.inference_mode(False)
def _hue_lobes(device: torch.device) -> Tensor:
    """(cells, cells) how far each direction of the upper half lends its hue to each other."""
    rays = layers.directions(PARTIAL_SHAPE[0] // 2, PARTIAL_SHAPE[1], device).flatten(1)
    return (HUE_SHARPNESS * ((rays[:, :, None] * rays[:, None]).sum(0) - 1)).exp()


def _carried_hue(partial: Tensor) -> Tensor:
    """(n, 3, 16, 32) the log hue of what stands around, carried on into the unseen directions beside it.

    A red wall goes on being red beyond the frame. Left to the network, it turns the grey of most training walls.
    """
    rows, width = PARTIAL_SHAPE[0] // 2, PARTIAL_SHAPE[1]
    upper = partial[:, :, :rows]
    solid, sky, albedo = upper[:, :1], upper[:, 1:2], upper[:, 3:6]
    weights = (1 - 4 * sky).clamp(min=0) * layers.solid_angles(rows, width, partial.device)
    shown = (torch.cat([solid, albedo - albedo.mean(1, keepdim=True)], 1) * weights).flatten(2)
    spread = (shown @ _hue_lobes(partial.device)).float().unflatten(2, (rows, width))
    return F.pad(spread[:, 1:] / (spread[:, :1] + HUE_DOUBT) * (1 - solid - sky), (0, 0, 0, rows))


class SurroundingsNet(nn.Module):
    """`features` and `context` are the widths of the lifted photo's features and of the reading's context."""

    def __init__(self, features: int, context: int, width: int = 64) -> None:
        super().__init__()
        self.settings = {"features": features, "context": context, "width": width}
        fine, middle = width // 2, 3 * width // 4
        self.traits, self.dropout = nn.Conv2d(features, TRAITS, 1), nn.Dropout(0.25)
        self.summary = layers.perceptron(LOCAL_CODE + 2 * features + context + 13, 2 * width, width)
        self.stem = _ring(PARTIAL_CHANNELS + 4, fine)
        self.down = nn.Sequential(_ring(fine, middle, 2), _ring(middle, middle))
        self.bottom = _ring(middle, width, 2)
        self.across = layers.perceptron(4 * width + width, 2 * width, 4 * width + fine)
        self.turn = nn.Sequential(_ring(width, width), _ring(width, middle))
        self.rise, self.last = _ring(middle, fine), _ring(fine, fine)
        self.outline = _silent(fine, 1)
        self.lighting = nn.Linear(4, fine)
        self.shade = nn.Sequential(nn.Conv2d(3 + fine + 3, fine, 1), nn.GELU(), nn.Conv2d(fine, fine, 1))
        self.paint = nn.Sequential(nn.GELU(), _silent(fine, 7))

    def _summarise(self, lifted: Lifted, reading: Reading, points: Tensor, feet: Tensor, codes: Tensor) -> Tensor:
        """(n * points, width) what is known of each spot and its photo, apart from directions."""
        levels = torch.cat([reading.sun_irradiance / reading.sky_radiance / 10, reading.mean * 5], 1).log()
        whole = torch.cat([lifted.features.float().mean((2, 3)), reading.context], 1)
        plain = torch.cat([levels, reading.sky_gain, reading.sunny_logit.sigmoid()[:, None]], 1)
        whole, plain = (values[:, None].expand(-1, points.shape[1], -1) for values in (whole, plain))
        learnt = self.dropout(torch.cat([codes, lifting.read_at(lifted.features.float(), points), whole], 2))
        return self.summary(torch.cat([learnt, plain, feet.asinh()], 2)).flatten(0, 1)

    def encode(self, lifted: Lifted, reading: Reading, points: Tensor, codes: Tensor) -> Content:
        """For (n, points, 2) of the photos and their (n, points, 64) codes, as one batch of n * points."""
        feet = lifting.stands(lifted, points)
        partial = lifting.partial_panoramas(lifted, self.traits(lifted.features), feet)
        seen = partial[:, :1] + partial[:, 1:2]
        albedo = partial[:, 3:6] + USUAL_LOG_ALBEDO * (1 - seen)
        rays = layers.directions(*PARTIAL_SHAPE, feet.device).expand(len(partial), -1, -1, -1)
        to_camera = _cosines(-F.normalize(feet.flatten(0, 1), dim=1))
        maps = [2 * partial[:, :2], partial[:, 2:3], albedo - USUAL_LOG_ALBEDO, partial[:, 6:], rays, to_camera]

        fine = self.stem(torch.cat(maps, 1).contiguous(memory_format=torch.channels_last))
        middle = self.down(fine)
        coarse = self.bottom(middle)
        summary = self._summarise(lifted, reading, points, feet, codes)
        # What is seen ahead tells of what stands behind, which no convolution reaches.
        hints = self.across(torch.cat([coarse.mean(3).flatten(1), summary], 1))
        rows, everywhere = hints.split([4 * coarse.shape[1], fine.shape[1]], 1)
        coarse = self.turn(coarse + rows.unflatten(1, (-1, 4, 1)))
        middle = self.rise(middle + layers.double(coarse))
        layout = self.last(fine + layers.double(middle) + everywhere[..., None, None])
        return Content(codes.flatten(0, 1), torch.cat([_carried_hue(partial), albedo, layout.float()], 1))

    def silhouette_change(self, layouts: Tensor) -> Tensor:
        """What a layout adds to the logits of the code's silhouette."""
        return 2 * _enlarged(self.outline(layouts[:, 6:]))

    def gains(self, layouts: Tensor, light: Illumination, visibility: Tensor, plain: Tensor) -> tuple[Tensor, Tensor]:
        """What a layout multiplies the code's sky-lit and sun-lit maps by. `plain` is the first, under a unit sky."""
        cosine_mask = _cosines(light.sun_direction)
        height = layers.directions(*PARTIAL_SHAPE, layouts.device)[2].expand_as(cosine_mask)
        guide = torch.cat([2 * cosine_mask, height, visibility[..., None, None].expand_as(height)], 1)
        lighting = self.lighting(torch.cat([light.sun_direction, visibility], 1))[..., None, None]
        outputs = _enlarged(self.paint(self.shade(torch.cat([layouts[:, 3:], guide], 1)) * (1 + lighting) + lighting))
        trust, by_sky, by_sun = outputs.split([1, 3, 3], 1)
        hue, albedo = F.interpolate(layouts[:, :6], plain.shape[2:], mode="bilinear").chunk(2, 1)
        repaint = hue + (trust - 1).sigmoid() * (albedo - (plain + 1e-3).log())
        return (repaint + by_sky).clamp(-8, 5).exp(), (repaint + by_sun).clamp(-8, 5).exp()


class LocalRenderer(NamedTuple):
    """Both paths of the local encoder-renderer. Weights of version 1 have only the code's."""

    local_light: LocalLightNet
    surroundings: SurroundingsNet | None

    def silhouette_logits(self, content: Content) -> Tensor:
        logits = self.local_light.silhouette_logits(content.codes)
        if self.surroundings is None or content.layouts is None:
            return logits
        return logits + self.surroundings.silhouette_change(content.layouts)

    def render(self, content: Content, light: Illumination, visibility: Tensor) -> tuple[Tensor, Tensor]:
        """Equation 2: the surroundings as the sky lights them and as the sun does. Each is linear in its light."""
        if self.surroundings is None or content.layouts is None:
            return self.local_light.render(content.codes, light, visibility)
        under_white = light._replace(sky_radiance=torch.ones_like(light.sky_radiance))
        plain, sun_lit = self.local_light.render(content.codes, under_white, visibility)
        by_sky, by_sun = self.surroundings.gains(content.layouts, light, visibility, plain)
        return plain * by_sky * light.sky_radiance[..., None, None], sun_lit * by_sun
