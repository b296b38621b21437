"""Stage 2: the local encoder-renderer learns from probes that were rendered under two lightings."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...model_core import SoldNetError, panorama
from ...model_core.networks import layers
from ...model_core.networks.global_light import SKY_SHAPE, GlobalLight
from ...model_core.networks.local_light import Illumination, LocalLightNet
from ...model_core.sun import sun_shape
from ..data.samples import COLUMN, Sample
from ..data.shards import Record
from . import losses
from .base import Batch, Schedule, Stage, channels_first
from .global_stage import normalise

IDENTITY_WEIGHT, CROSS_WEIGHT, SILHOUETTE_WEIGHT = 0.1, 0.5, 0.05


def probe_pair(
    pair: tuple[Record, Record], index: int, turn: int = 0, side: int = 1, repaint: np.ndarray | float = 1
) -> Sample:
    """One spot under two lightings, stacked on the first axis: turned by columns, mirrored if `side` is -1."""
    lightings = []
    for record in pair:
        probe, sun = record["probes"][index], record["sun"]
        maps = {"sky": record["sky"].unpack(), "silhouette": probe["silhouette"].unpack()}
        maps |= {name: probe[name].unpack() * repaint for name in ("sky_lit", "sun_lit")}
        lighting = {name: np.roll(values[:, ::side], turn, 1) for name, values in maps.items()}
        lighting["sun_direction"] = panorama.to_direction(side * sun["azimuth"] + turn * COLUMN, sun["elevation"])
        lighting["sun_patch"] = sun_shape.disc(sun["size"])
        lightings.append(lighting | {"sun_irradiance": sun["irradiance"], "visibility": [probe["sun_visibility"]]})
    return {name: np.array([one[name] for one in lightings], np.float32) for name in lightings[0]}


class ProbePairs:
    """The views that were probed under two lightings."""

    def __init__(self, cities: list[Record]) -> None:
        self.pairs = [
            (first, second)
            for first, second in pairwise(cities)
            if first["probes"] and (first["file"], first["view"]) == (second["file"], second["view"])
        ]
        if not self.pairs:
            raise SoldNetError("The dataset holds no probes. Run `soldnet data` first")

    def _draw(self, rng: np.random.Generator) -> tuple[Sample, str]:
        pair = self.pairs[rng.integers(len(self.pairs))]
        index, turn, side = (rng.integers(len(pair[0]["probes"])), int(rng.integers(SKY_SHAPE[1])), rng.choice([-1, 1]))
        repaint = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.1, 3)).astype(np.float32)
        return probe_pair(pair, int(index), turn, side, repaint), pair[0]["file"]

    def batch(self, rng: np.random.Generator, size: int) -> list[tuple[Sample, str]]:
        return [self._draw(rng) for _ in range(size)]


@torch.no_grad()
def true_illumination(coder: GlobalLight, sky: Tensor, mask: Tensor, batch: Batch) -> Illumination:
    unit_sky, unit_sun = normalise(sky, mask, batch)
    direction = batch["sun_direction"]
    codes = coder.sky.encode(unit_sky, mask, direction), coder.sun.encode(unit_sun)
    return Illumination(*codes, direction, layers.mean_radiance(sky, mask), batch["sun_irradiance"])


class Rendering(NamedTuple):
    """Both lightings of some pairs. Maps come as a sky-lit and a sun-lit one."""

    light: Illumination
    silhouette: Tensor
    truth: tuple[Tensor, Tensor]
    rendered: tuple[Tensor, Tensor]
    crossed: tuple[Tensor, Tensor]  # from the code that the other lighting gave
    code: Tensor
    other_code: Tensor


def render_pairs(network: LocalLightNet, coder: GlobalLight, pairs: Batch) -> Rendering:
    batch = {name: value.flatten(0, 1) for name, value in pairs.items() if name != "files"}
    sky, silhouette, sky_lit, sun_lit = (
        channels_first(batch[name]) for name in ("sky", "silhouette", "sky_lit", "sun_lit")
    )
    light, visibility = true_illumination(coder, sky, torch.ones_like(sky[:, :1]), batch), batch["visibility"]
    code = network.encode(sky_lit + sun_lit, silhouette, light, visibility)
    other_code = code.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
    rendered, crossed = (network.render(one, light, visibility) for one in (code, other_code))
    return Rendering(light, silhouette, (sky_lit, sun_lit), rendered, crossed, code, other_code)


def _appearance_error(
    rendered: tuple[Tensor, ...], truth: tuple[Tensor, ...], silhouette: Tensor, light: Illumination
) -> Tensor:
    """L1 under the silhouette, at half size to average the probes' noise, plus the error in shading."""
    sky, sun = layers.luminance(light.sky_radiance), layers.luminance(light.sun_irradiance)
    scales = sky, sun / torch.pi * (light.sun_direction[:, 2:] + 0.15) + 0.3 * sky
    error = torch.zeros((), device=sky.device)
    for estimate, target, scale in zip(rendered, truth, scales, strict=True):
        pair = [F.avg_pool2d(maps / scale[..., None, None], 2) for maps in (estimate * silhouette, target)]
        shading = (losses.shaded_sphere(pair[0]) - losses.shaded_sphere(pair[1])).abs().mean()
        error = error + losses.log_error(*pair).mean() + shading
    return error


class LocalStage(Stage):
    def __init__(
        self,
        network: LocalLightNet,
        coder: GlobalLight,
        schedule: Schedule,
        training: ProbePairs,
        validation: ProbePairs,
    ) -> None:
        super().__init__(schedule, training.batch, validation.batch)
        self.network, self.coder = network, coder

    def measure(self, batch: Batch) -> tuple[dict[str, Tensor], list[Tensor]]:
        light, silhouette, truth, rendered, crossed, code, other_code = render_pairs(self.network, self.coder, batch)
        logits = self.network.silhouette_logits(code)
        outline = F.l1_loss(logits.sigmoid(), silhouette)
        terms = {
            "appearance": _appearance_error(rendered, truth, silhouette, light),
            "cross": CROSS_WEIGHT * _appearance_error(crossed, truth, silhouette, light),
            "identity": IDENTITY_WEIGHT * F.l1_loss(code, other_code),
            "silhouette": SILHOUETTE_WEIGHT * outline,
            # L1 alone erases leaves and poles, and with them the sky that they hide.
            "coverage": F.binary_cross_entropy_with_logits(logits, silhouette),
        }
        exposure = 0.5 / layers.luminance(light.sky_radiance)[..., None, None]
        shown = [(from_sky + from_sun) * exposure for from_sky, from_sun in (truth, rendered, crossed)]
        return terms, [*shown, silhouette, logits.sigmoid()]
