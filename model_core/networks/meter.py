"""The light meter: it corrects a first guess at the light by what the ground shows in the sun and in the shade."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import layers

USUAL_LOG_ALBEDO = -1.8
EDGE_STEP = 3  # mask cells between the two sides of a shadow's edge
# Daylight, and a camera's white balance, run from amber to blue. They hardly ever stray towards green or magenta.
GREEN_REACH = 0.05


class Evidence(NamedTuple):
    """What is metered, besides the patches' tokens. Maps are (n, channels, rows, columns)."""

    pixels: Tensor  # log colour over the photo's mean, at the mask's resolution
    sunlit: Tensor  # the mask, as probabilities
    below: Tensor  # 1 under the horizon
    features: Tensor  # at half that resolution
    whole: Tensor  # (n, width) about the whole photo
    mean: Tensor  # (n, 3) the photo's mean linear colour
    sunny: Tensor  # (n, 1) a probability
    sun_height: Tensor  # (n, 1) the sine of its elevation


class Metered(NamedTuple):
    sky_radiance: Tensor  # (n, 3)
    sun_irradiance: Tensor  # (n, 3) supposing that the sun is out
    log_albedo: Tensor  # (n, 3, rows / 2, columns / 2)
    log_ground: Tensor  # (n, 3) what white level ground would show in the open, by the cells' votes alone


def edge_ratio(pixels: Tensor, sunlit: Tensor, below: Tensor) -> Tensor:
    """(n, 4) the log of sunlit over shaded ground across shadow edges, and how much edge there is."""
    steps, weight = pixels.new_zeros(len(pixels), 3), pixels.new_zeros(len(pixels), 1)
    for axis in (2, 3):
        length = max(pixels.shape[axis] - EDGE_STEP, 0)
        colours, shares, ground = (
            (maps.narrow(axis, 0, length), maps.narrow(axis, maps.shape[axis] - length, length))
            for maps in (pixels, sunlit, below)
        )
        crossing = (shares[1] - shares[0]) ** 3 * ground[0] * ground[1]
        steps = steps + (crossing * (colours[1] - colours[0])).sum((2, 3))
        weight = weight + crossing.abs().sum((2, 3))
    return torch.cat([steps / (weight + 2), weight.log1p() / 3], 1)


def _as_daylight(first: Tensor, change: Tensor) -> Tensor:
    """(n, 3) a colour with its level and warmth changed, and its tint towards green set anew."""
    log_first = first.log()
    level = log_first.mean(1, keepdim=True) + change[:, :1]
    warmth = (log_first[:, :1] - log_first[:, 2:]) / 2 + 0.3 * change[:, 1:2]
    green = GREEN_REACH * change[:, 2:]
    return (level + torch.cat([warmth - green / 2, green, -warmth - green / 2], 1)).exp()


class LightMeter(nn.Module):
    def __init__(self, width: int, features: int) -> None:
        super().__init__()
        self.spread = nn.Linear(width, 4 * features)
        self.cells = nn.Sequential(
            nn.Conv2d(2 * features + 4, 2 * features, 1), nn.GELU(), nn.Conv2d(2 * features, 5, 1)
        )
        self.mix = nn.Sequential(nn.Linear(width + 25, 2 * width), nn.GELU())
        self.change = nn.Linear(2 * width, 6)
        for values in self.change.parameters():
            nn.init.zeros_(values)

    def forward(self, shown: Evidence, patches: Tensor, sky: Tensor, sun: Tensor) -> Metered:
        """`sky` and `sun` are the first guesses at the sky's radiance and the sun's irradiance."""
        colours, sunlit = F.avg_pool2d(shown.pixels, 2), F.avg_pool2d(shown.sunlit, 2)
        grid = [side // 2 for side in colours.shape[2:]]
        spread = F.pixel_shuffle(self.spread(patches).mT.unflatten(2, grid), 2)
        outputs = self.cells(torch.cat([shown.features, spread.float(), colours, sunlit], 1)).float()
        # A cell's hue is mostly its own, and seldom the light's.
        hue = colours + shown.mean.log()[..., None, None]
        log_albedo = USUAL_LOG_ALBEDO + outputs[:, :3] + hue - hue.mean(1, keepdim=True)

        # Each cell votes for the light on it, as its colour over its albedo: once if open, and once if shaded.
        shaded = shown.sunny[..., None, None] * (1 - sunlit)
        ground = F.avg_pool2d(shown.below, 2)
        odds = (2 * outputs[:, 3:] + (torch.cat([1 - shaded, shaded], 1) * ground + 1e-3).log()).flatten(2)
        votes = (odds.softmax(2)[:, :, None] * (hue - log_albedo).flatten(2)[:, None]).sum(3)

        on_ground = sky + shown.sunny * shown.sun_height * sun / torch.pi
        guesses = torch.stack([on_ground, sky], 1).log().detach()
        plain = [
            (votes - guesses).flatten(1),
            odds.logsumexp(2) / 4 - 1,
            edge_ratio(shown.pixels, shown.sunlit, shown.below) * shown.sunny,
            (shaded * ground).mean((2, 3)),
            ground.mean((2, 3)),
            (sun / sky / 10).log().detach(),
            guesses[:, 0] - layers.luminance(shown.mean).log() - 1.5,
            shown.mean.log() + 1.5,
            shown.sunny,
            shown.sun_height,
        ]
        change = self.change(self.mix(torch.cat([shown.whole, *plain], 1))).float()
        return Metered(_as_daylight(sky, change[:, :3]), _as_daylight(sun, change[:, 3:]), log_albedo, votes[:, 0])
