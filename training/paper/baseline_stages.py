"""Train the baselines on the estimator's own data. Each gets the shaded-sphere loss that ours has."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import default_collate
from tqdm import tqdm

from ...model_core import panorama
from ...model_core.networks import layers
from ...model_core.networks.global_light import SKY_SHAPE
from ...model_core.networks.photo_net import PhotoNet
from ...model_core.sun import sun_shape
from ..data.samples import COLUMN, Pictures, Sample, Source
from ..stages import losses
from ..stages.base import Batch, Schedule, Stage, channels_first
from ..stages.global_stage import Skies
from .baselines import AZIMUTHS, Baselines, SingleCodeSky, harmonics, trunk_features
from .relighting import whole_map

DRAWN_AT_ONCE = 16


def _with_sun(sample: Sample, radiance: np.ndarray, visibility: np.ndarray | float = 1) -> np.ndarray:
    size = sun_shape.size(sample["sun_patch"])
    return whole_map(radiance, sample["sun_direction"], size, visibility * sample["sun_irradiance"])


def centred(radiance: np.ndarray, azimuth: float) -> np.ndarray:
    """The upper hemisphere, turned by whole columns until this azimuth is in the middle."""
    return np.roll(radiance[: SKY_SHAPE[0]], SKY_SHAPE[1] // 2 - int(azimuth / COLUMN + SKY_SHAPE[1] / 2), 1)


def _single_sky(sample: Sample, mask: np.ndarray) -> Sample:
    """The sky with its sun, in units of the sky's mean colour, which is `level`."""
    azimuth, known = float(panorama.to_angles(sample["sun_direction"])[0]), (mask > 0.9)[..., None]
    level = (panorama.energy(sample["sky"] * known) + 1e-6) / (panorama.energy(known) + 1e-6)
    sky = _with_sun(sample, np.where(known, sample["sky"], level))
    values = {"sky": centred(sky, azimuth) / level, "level": level, "azimuth": np.radians(azimuth)}
    return {name: np.array(value, np.float32) for name, value in values.items()}


def single_skies(skies: Skies) -> Source:
    return lambda rng, size: [(_single_sky(sample, sample["known"]), file) for sample, file in skies.batch(rng, size)]


@torch.inference_mode()
def read_pictures(pictures: Pictures, network: PhotoNet, count: int, seed: int) -> Source:
    """Pictures that have a point's light go through the estimator's trunk once, and batches are drawn from them."""
    kept: list[tuple[Sample, str]] = []
    rng, device = np.random.default_rng(seed), network.cone_scale.device
    with tqdm(total=count, desc="pictures for the baselines") as progress:
        while len(kept) < count:
            # A probe inside a wall is black, and has no relative error.
            offered = pictures.batch(rng, DRAWN_AT_ONCE)
            if not (drawn := [(one, file) for one, file in offered if one["has_point"] and one["ambient"].any()]):
                continue
            batch = default_collate([sample for sample, _ in drawn])
            image, rays, points = (batch[name].to(device) for name in ("image", "rays", "point"))
            seen = network.look(channels_first(image))
            parts = (*trunk_features(network, seen, rays, points[:, None]), seen.mean)
            for (sample, file), whole, around, mean in zip(drawn, *(part.cpu().numpy() for part in parts), strict=True):
                local = _with_sun(sample, sample["ambient"], sample["visibility"]) / mean
                values = _single_sky(sample, sample["sky_mask"]) | {"whole": whole, "around": around[0], "local": local}
                kept.append((values | {"level": values["level"] / mean, "aimed": sample["has_direction"]}, file))
            progress.update(len(drawn))
    return lambda rng, size: [kept[index] for index in rng.integers(len(kept), size=size)]


def _shading_error(estimate: Tensor, truth: Tensor) -> Tensor:
    return losses.relative_error(losses.shaded_sphere(estimate), losses.shaded_sphere(truth)).log1p().mean()


class SingleCodeStage(Stage):
    def __init__(self, network: SingleCodeSky, schedule: Schedule, training: Source, validation: Source) -> None:
        super().__init__(schedule, training, validation)
        self.network = network

    def measure(self, batch: Batch) -> tuple[dict[str, Tensor], list[Tensor]]:
        sky = channels_first(batch["sky"])
        decoded = self.network.decode(self.network.encode(sky))
        terms = {"sky": losses.log_error(decoded, sky).mean(), "shading": 0.3 * _shading_error(decoded, sky)}
        return terms, [0.4 * sky, 0.4 * decoded]


class BaselinesStage(Stage):
    def __init__(self, coder: SingleCodeSky, schedule: Schedule, training: Source, validation: Source) -> None:
        super().__init__(schedule, training, validation)
        ((sample, _),) = training(np.random.default_rng(0), 1)
        self.network, self.coder = Baselines(len(sample["whole"]), len(sample["around"])), coder

    def _sky_losses(self, batch: Batch) -> dict[str, Tensor]:
        sky, (code, level, logits) = channels_first(batch["sky"]), self.network.read_sky(batch["whole"])
        bins = (torch.arange(AZIMUTHS, device=sky.device) + 0.5) / AZIMUTHS * 2 * torch.pi - torch.pi
        shares = (60 * (bins - batch["azimuth"][:, None]).cos()).softmax(1)
        decoded = self.coder.decode(code) * level[..., None, None]
        return {
            "code": F.mse_loss(code, self.coder.encode(sky)),
            "level": F.l1_loss(level.log(), batch["level"].log()),
            "azimuth": 0.4 * losses.weighted_mean(F.cross_entropy(logits, shares, reduction="none"), batch["aimed"]),
            "sky_shading": _shading_error(decoded, sky * batch["level"][..., None, None]),
        }

    def measure(self, batch: Batch) -> tuple[dict[str, Tensor], list[Tensor]]:
        truth = channels_first(batch["local"])
        half = F.avg_pool2d(truth, 2)
        smooth, lobes = self.network.read_points(batch["whole"], batch["around"], half.shape[2])
        areas = layers.solid_angles(*truth.shape[2:], truth.device)
        found, true = (torch.einsum("nchw,khw->nck", maps * areas, harmonics(truth.device)) for maps in (smooth, truth))
        terms = {
            "harmonics": ((found - true).abs().mean((1, 2)) / true[..., 0].mean(1)).log1p().mean(),
            "harmonics_shading": _shading_error(smooth, truth),
            "gaussians": losses.log_error(lobes, half).mean(),
            "gaussians_shading": _shading_error(lobes, half),
        }
        return terms | self._sky_losses(batch), [0.2 * truth, 0.2 * smooth, 0.2 * lobes]
