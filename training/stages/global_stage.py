"""Stage 1: the global encoder-decoder learns skies and suns, whole, from maps that scenery partly hides."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...model_core import panorama
from ...model_core.light import skies
from ...model_core.networks import layers
from ...model_core.networks.global_light import SKY_SHAPE, GlobalLight, SkyAutoencoder, heading
from ...model_core.sun import sun_shape
from ..data import shards
from ..data.physical_sky import fractal, random_sky
from ..data.samples import COLUMN, Sample
from ..data.shards import Record
from . import losses
from .base import Batch, Schedule, Stage, channels_first

INFO_WEIGHT = 0.1


def _skyline(rng: np.random.Generator) -> np.ndarray:
    """A random mask of the sky above roofs and trees."""
    blocks = np.repeat(rng.normal(size=16), SKY_SHAPE[1] // 16)
    heights = np.clip(rng.uniform(0, 12) + 4 * fractal(rng, SKY_SHAPE[1], 1.5)[0] + rng.uniform(0, 6) * blocks, 0, 26)
    return (np.arange(SKY_SHAPE[0])[::-1, None] >= heights).astype(np.float32)


class Skies:
    """Real skies with their scenery masked, and as many physical ones."""

    def __init__(self, panoramas: list[Record]) -> None:
        maps = ({name: value for name, value in record.items() if name != "photo"} for record in panoramas)
        real = [shards.unpacked(record) for record in maps if "sky" in record]
        self.real = [record for record in real if skies.openness(record["sky_mask"][..., None]) > 0.4]

    def _draw(self, rng: np.random.Generator) -> tuple[Sample, str]:
        if self.real and rng.random() < 0.5:
            record = self.real[rng.integers(len(self.real))]
        else:
            made = random_sky(rng, SKY_SHAPE[1])
            record = {"sky": made.radiance, "sky_mask": np.ones(SKY_SHAPE), "sun": vars(made.sun), "patch": made.patch}
            record |= {"share": made.share, "file": "a physical sky"}
        turn, side, sun = int(rng.integers(SKY_SHAPE[1])), rng.choice([-1, 1]), record["sun"]
        sky, mask = (np.roll(record[name][:, ::side], turn, 1) for name in ("sky", "sky_mask"))
        known = mask > 0.9
        shown = known * _skyline(rng) if rng.random() < 0.5 else known
        tint = np.exp(rng.normal(0, 0.12) * np.array([1, 0, -1.2]) + rng.normal(0, 0.04, 3))
        softened = rng.random() ** 4
        patch = (1 - softened) * np.array(record["patch"])[:, ::side] + softened * sun_shape.disc(rng.uniform(0.5, 8))
        sample = {
            "sky": sky * tint,
            "known": known,
            "shown": shown,
            "sun_patch": patch,
            "sun_irradiance": np.array(sun["irradiance"]) * tint * np.exp(rng.normal(0, 0.3)),
            "sun_direction": panorama.to_direction(side * sun["azimuth"] + turn * COLUMN, sun["elevation"]),
            "sunny": record["share"] >= skies.FAINT_SHARE,
        }
        return {name: np.array(value, np.float32) for name, value in sample.items()}, record["file"]

    def batch(self, rng: np.random.Generator, size: int) -> list[tuple[Sample, str]]:
        return [self._draw(rng) for _ in range(size)]


def normalise(sky: Tensor, mask: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """The sky and the sun's cells, in units of the visible sky's mean luminance."""
    level = layers.luminance(layers.mean_radiance(sky, mask)).clamp(min=1e-4)[..., None, None]
    return sky / level, batch["sun_irradiance"][..., None, None] * batch["sun_patch"][:, None] / level


def _sky_losses(
    coder: SkyAutoencoder, sky: Tensor, batch: Batch, anchor: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    known = channels_first(batch["known"])
    code = coder.encode(sky, channels_first(batch["shown"]), anchor)
    decoded = coder.decode(code, anchor)
    shading = losses.relative_error(losses.shaded_sphere(decoded * known), losses.shaded_sphere(sky * known))
    reconstruction = losses.weighted_mean(losses.log_error(decoded, sky) * known, weights)
    info = losses.weighted_mean((coder.encode(decoded, torch.ones_like(known), anchor) - code).square(), weights)
    return reconstruction + 0.3 * losses.weighted_mean(shading, weights), info, decoded


class GlobalStage(Stage):
    def __init__(self, network: GlobalLight, schedule: Schedule, training: Skies, validation: Skies) -> None:
        super().__init__(schedule, training.batch, validation.batch)
        self.network = network

    def measure(self, batch: Batch) -> tuple[dict[str, Tensor], list[Tensor]]:
        shown, anchor, sunny = channels_first(batch["shown"]), batch["sun_direction"], batch["sunny"]
        sky, sun = normalise(channels_first(batch["sky"]), shown, batch)
        sky_loss, sky_info, decoded = _sky_losses(self.network.sky, sky, batch, anchor, 0.3 + 0.7 * sunny)
        cloudy_loss, cloudy_info, cloudy = _sky_losses(
            self.network.cloudy, sky, batch, heading(anchor), 1 - 0.9 * sunny
        )
        sun_code = self.network.sun.encode(sun)
        decoded_sun = self.network.sun.decode(sun_code)
        sun_info = F.mse_loss(self.network.sun.encode(decoded_sun), sun_code)
        # A log-mapped peak hides lost energy, so the sun's total and its shape have losses of their own.
        shape = layers.luminance(decoded_sun) / layers.luminance(decoded_sun).sum((2, 3), keepdim=True)
        spread = -(batch["sun_patch"][:, None] * (shape + 1e-8).log()).sum((1, 2, 3))
        terms = {
            "sky": sky_loss,
            "cloudy": cloudy_loss,
            "sun": 10 * F.mse_loss(layers.log_map(decoded_sun), layers.log_map(sun)),
            "sun_energy": losses.log_error(decoded_sun.sum((2, 3)), sun.sum((2, 3))).mean(),
            "sun_shape": 0.05 * losses.weighted_mean(spread, sunny),
            "info": INFO_WEIGHT * (sky_info + cloudy_info + sun_info),
        }
        return terms, [0.4 * sky * shown, 0.4 * decoded, 0.4 * cloudy, sun, decoded_sun]
