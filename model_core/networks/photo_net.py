"""The estimator's network: from a photo to its camera, its global codes, and a local code for any point."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..sun.view_kinds import VIEWS
from . import hourglass, layers
from .backbone import PATCH, Backbone
from .global_light import CLOUDY_CODE, SKY_CODE, SUN_CODE
from .local_light import LOCAL_CODE, hue
from .meter import Evidence, LightMeter, Metered

SUN_GRID = (8, 32)
MAX_ASPECT = 8
SUN_ON_GROUND = 0.17  # the sine of a usual elevation, over pi
SKY_OVER_MEAN, SUN_OVER_MEAN = 0.8, 3.0  # the usual logs of their light over a photo's mean
HUE_TRUST = 0.8
FLOOR = 0.01  # under the log of a pixel


def patch_grid(aspect: float, patches: int) -> tuple[int, int]:
    """The rows and columns of patches that a photo of this shape is resized to."""
    aspect = min(max(aspect, 1 / MAX_ASPECT), MAX_ASPECT)
    return round((patches / aspect) ** 0.5), round((patches * aspect) ** 0.5)


class Seen(NamedTuple):
    """What the network takes from the pixels, before it knows the camera."""

    tokens: Tensor  # (n, 1 + patches, channels)
    pixels: Tensor  # (n, 3, rows, columns) log colour over the photo's mean, at the mask's resolution
    mean: Tensor  # (n, 3) the photo's mean linear colour


class Reading(NamedTuple):
    """The global light, and the features that local light is read from."""

    sun_logits: Tensor  # (n, 256) over SUN_GRID
    sun_votes: Tensor  # (n, patches, 3) each patch's own opinion
    sunny_logit: Tensor  # (n,)
    sky_code: Tensor
    sun_code: Tensor
    cloudy_code: Tensor
    sky_radiance: Tensor  # (n, 3)
    sun_irradiance: Tensor  # (n, 3) supposing that the sun is out
    visibility_logits: Tensor  # (n, 1, rows, columns)
    features: Tensor  # (n, channels, rows / 2, columns / 2)
    colours: Tensor  # (n, 3, rows / 2, columns / 2) as `Seen.pixels`
    context: Tensor  # (n, width) about the whole photo
    sky_gain: Tensor  # (n, 3) the log of the sky's radiance over what the photo's mean would suggest
    mean: Tensor  # as in `Seen`


def likely_sun(reading: Reading) -> Tensor:
    """(n, 3) the mean direction of the sun's distribution."""
    cells = layers.directions(*SUN_GRID, reading.sun_logits.device).flatten(1)
    return F.normalize((reading.sun_logits.softmax(1)[:, None] * cells).sum(2), dim=1)


def shown_radiance(reading: Reading, points: Tensor) -> Tensor:
    """(n, points, 3) the photo's linear colour around (n, points, 2)."""
    colours = hourglass.sample(reading.colours, points[:, :, None])[..., 0].mT
    return (colours.exp() - FLOOR) * reading.mean[:, None]


def pool_cells(maps: Tensor) -> Tensor:
    """Average each patch's 14x14 pixels into 4x4 cells, as adaptive pooling would. Apple's GPU refuses that.

    Half a patch is two cells, which share its middle pixel.
    """
    for _ in range(2):
        halves = maps.unflatten(2, (-1, PATCH // 2))
        maps = torch.stack([halves[:, :, :, :4].mean(3), halves[:, :, :, 3:].mean(3)], 3).flatten(2, 3).mT
    return maps


class _Attention(nn.Module):
    """A small transformer, with learnt queries ahead of the tokens it is given."""

    def __init__(self, width: int, depth: int, queries: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(1, queries, width) * 0.3)
        layer = {"dim_feedforward": 3 * width, "dropout": 0.0, "activation": "gelu", "batch_first": True}
        blocks = (nn.TransformerEncoderLayer(width, width // 32, norm_first=True, **layer) for _ in range(depth))
        self.blocks = nn.Sequential(*blocks, nn.LayerNorm(width))

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The queries' answers, and the patches' tokens without the class token."""
        count = self.queries.shape[1]
        tokens = self.blocks(torch.cat([self.queries.expand(len(tokens), -1, -1), tokens], 1))
        return tokens[:, :count], tokens[:, count + 1 :]


def _one_scale_for_all_views(_: nn.Module, state: dict[str, Tensor], prefix: str, *rest: object) -> None:
    """Weights before version 3 have a single scale for the sun's cone."""
    if (name := f"{prefix}cone_scale") in state:
        state[name] = state[name].expand(len(VIEWS))


def _with_class_slot(patches: Tensor) -> Tensor:
    return F.pad(patches, (0, 0, 1, 0))


class CameraHead(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.project, self.place = nn.Linear(inputs, width), layers.perceptron(2, width, width)
        self.attention = _Attention(width, 2, queries=1)
        self.whole, self.each = layers.perceptron(width, width, 3), nn.Linear(width, 1)

    def forward(self, seen: Seen) -> tuple[Tensor, Tensor]:
        """(n, 3) pitch and roll in radians and the log of the frame's mean side; and each patch's ray's height."""
        rows, columns = (side // hourglass.CELLS_PER_PATCH for side in seen.pixels.shape[2:])
        steps = [torch.arange(count, device=seen.tokens.device) - (count - 1) / 2 for count in (rows, columns)]
        places = self.place(torch.cartesian_prod(*steps) * 6 / (rows * columns) ** 0.5)
        answer, patches = self.attention(self.project(seen.tokens) + _with_class_slot(places))
        return 0.3 * self.whole(answer[:, 0]).float(), 0.3 * self.each(patches)[..., 0].float()


class PhotoNet(nn.Module):
    cone_scale: Tensor

    def __init__(
        self,
        pretrained: Mapping[str, Tensor],
        backbone: str,
        depth: int = 9,
        rank: int = 32,
        width: int = 192,
        patches: int = 300,
        metered: bool = False,
        mirrored: bool = True,
    ) -> None:
        super().__init__()
        self.settings = {"backbone": backbone, "depth": depth, "rank": rank, "width": width, "patches": patches}
        self.settings |= {"metered": metered, "mirrored": mirrored}
        self.patches, self.mirrored = patches, mirrored  # whether it is to read the mirror image too
        self.backbone = Backbone(pretrained, depth, rank)
        self.taps = (depth // 2, depth - 1)
        inputs, fine = len(self.taps) * self.backbone.width, width // 4
        self.dropout = nn.Dropout1d(0.1)  # of whole channels, which is far cheaper to draw
        self.camera = CameraHead(inputs, width * 2 // 3)
        self.project = nn.Linear(inputs, width)
        self.describe = layers.perceptron(3 * hourglass.CELLS_PER_PATCH**2 + 6, width, width)
        self.aim = layers.perceptron(3, width, width)
        self.attention = _Attention(width, 3, queries=3)
        self.vote = nn.Linear(width, 4)
        self.position = layers.perceptron(width, width, SUN_GRID[0] * SUN_GRID[1])
        self.light = layers.perceptron(width, 2 * width, 1 + SKY_CODE + SUN_CODE + CLOUDY_CODE + 8)
        self.hourglass = hourglass.StackedHourglass(width, fine)
        self.local = layers.perceptron(9 * fine + width + 6, 2 * width, width, LOCAL_CODE)
        # Set on held-out pictures, where the network is less right than on those it learnt from.
        self.register_buffer("cone_scale", torch.ones(len(VIEWS)))
        self.meter = LightMeter(width, fine) if metered else None  # weights before version 3 have none
        self.register_load_state_dict_pre_hook(_one_scale_for_all_views)

    def tokens(self, image: Tensor) -> Tensor:
        """`image` is (n, 3, H, W) sRGB bytes, a whole number of patches each way."""
        blocks = self.backbone(image / 255)
        return torch.cat([layers.standardise(blocks[tap].float()) for tap in self.taps], -1)

    def look(self, image: Tensor, tokens: Tensor | None = None) -> Seen:
        """`tokens` spare the backbone's pass, where they were kept from an earlier one."""
        kept = self.dropout((self.tokens(image) if tokens is None else tokens.float()).mT).mT
        # A plain power is near enough to sRGB here: the light is learnt as a multiple of this mean.
        linear = pool_cells((image / 255).pow(2.2))
        mean = linear.mean((2, 3)) + 1e-4
        return Seen(kept, (linear / mean[..., None, None] + FLOOR).log(), mean)

    def attend(self, seen: Seen, rays: Tensor) -> tuple[Tensor, Tensor]:
        """What all the heads share: (n, 3, width) about the whole photo, and (n, patches, width) about its parts."""
        cells = F.pixel_unshuffle(seen.pixels, hourglass.CELLS_PER_PATCH).flatten(2).mT
        exposure = torch.cat([seen.mean.log() + 1.5, 4 * (seen.mean / layers.luminance(seen.mean)).log()], 1)
        described = self.describe(torch.cat([cells, exposure[:, None].expand(-1, cells.shape[1], -1)], -1))
        return self.attention(
            self.project(seen.tokens) + _with_class_slot(described + self.aim(4 * rays.flatten(1, 2)))
        )

    def read(self, seen: Seen, rays: Tensor) -> Reading:
        """`rays` are the (n, rows, columns, 3) directions of the patches."""
        return self.read_and_meter(seen, rays)[0]

    def read_and_meter(self, seen: Seen, rays: Tensor) -> tuple[Reading, Metered | None]:
        """With the meter's workings, which training also judges."""
        answers, patches = self.attend(seen, rays)

        # A patch votes for the sun relative to its own azimuth, so a cue means the same anywhere in the frame.
        across, along, up, weight = self.vote(patches).float().unbind(-1)
        sine, cosine = F.normalize(rays.flatten(1, 2)[..., :2], dim=-1).unbind(-1)
        votes = torch.stack([across * cosine + along * sine, along * cosine - across * sine, up], -1)
        pooled = 4 * (votes * weight.softmax(1)[..., None]).sum(1)
        agreement = (pooled[..., None] * layers.directions(*SUN_GRID, rays.device).flatten(1)).sum(1)
        areas = layers.solid_angles(*SUN_GRID, rays.device).expand(SUN_GRID).flatten()
        sun_logits = self.position(answers[:, 0]).float() + agreement + areas.log()

        sizes = [1, SKY_CODE, SUN_CODE, CLOUDY_CODE, 1, 3, 1, 3]
        sunny, sky, sun, cloudy, sky_level, sky_tint, sun_level, sun_tint = (
            self.light(answers[:, 1]).float().split(sizes, 1)
        )
        sky_gain = sky_level + 0.3 * sky_tint
        fine_rays = F.interpolate(rays.permute(0, 3, 1, 2), seen.pixels.shape[2:], mode="bilinear")
        features, visibility = self.hourglass(torch.cat([seen.pixels, fine_rays], 1), patches)
        first = Reading(
            sun_logits=sun_logits,
            sun_votes=votes,
            sunny_logit=sunny[:, 0],
            sky_code=sky,
            sun_code=sun,
            cloudy_code=cloudy,
            sky_radiance=seen.mean * (SKY_OVER_MEAN + sky_gain).exp(),
            sun_irradiance=seen.mean * (SUN_OVER_MEAN + sun_level + 0.3 * sun_tint).exp(),
            visibility_logits=visibility,
            features=features.float(),
            colours=F.avg_pool2d(seen.pixels, 2),
            context=answers[:, 2].float(),
            sky_gain=sky_gain.detach(),
            mean=seen.mean,
        )
        if self.meter is None:
            return first, None
        shown = Evidence(
            pixels=seen.pixels,
            sunlit=visibility.detach().sigmoid(),
            below=(-20 * fine_rays[:, 2:]).clamp(0, 1),
            features=first.features,
            whole=answers[:, 1].float(),
            mean=seen.mean,
            sunny=sunny.detach().sigmoid(),
            sun_height=likely_sun(first)[:, 2:].detach(),
        )
        metered = self.meter(shown, patches, first.sky_radiance, first.sun_irradiance)
        sky_gain = (metered.sky_radiance.detach() / seen.mean).log() - SKY_OVER_MEAN
        reading = first._replace(
            sky_radiance=metered.sky_radiance, sun_irradiance=metered.sun_irradiance, sky_gain=sky_gain
        )
        return reading, metered

    def read_points(self, reading: Reading, points: Tensor) -> tuple[Tensor, Tensor]:
        """The local codes and (n, points, 1) sun visibilities at (n, points, 2)."""
        features = hourglass.patch_around(reading.features, points)
        pixels = hourglass.patch_around(reading.colours, points).unflatten(-1, (3, 9)).mean(-1)
        context = torch.cat([reading.context, reading.sky_gain], 1)[:, None].expand(-1, points.shape[1], -1)
        visibility = hourglass.sample(reading.visibility_logits, points[:, :, None])[:, 0].sigmoid()
        code = self.local(torch.cat([features, pixels, context], -1)).float()
        # The ground's hue starts from that of its pixels, under the light that probably falls there.
        sunlight = SUN_ON_GROUND * (reading.sunny_logit.sigmoid()[:, None] * reading.sun_irradiance)[:, None]
        light = (reading.sky_radiance[:, None] + visibility * sunlight).detach()
        shown = hue(pixels + (reading.mean[:, None] / light).log())
        return code + F.pad(HUE_TRUST * shown, (LOCAL_CODE - 3, 0)), visibility
