"""HDSky's stage: split the frozen global codes into intensity, shape and residual, and join them again."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ...model_core.networks import layers
from ...model_core.networks.factors import Factors, SkyFactors
from ...model_core.networks.global_light import GlobalLight, SkyAutoencoder, heading
from . import losses
from .base import Batch, Schedule, Stage, channels_first
from .global_stage import Skies, normalise

RESIDUAL_NOISE = 0.5


def _sky_losses(
    factors: SkyFactors, coder: SkyAutoencoder, sky: Tensor, mask: Tensor, anchor: Tensor
) -> tuple[dict[str, Tensor], Tensor]:
    code = coder.encode(sky, mask, anchor)
    truth = coder.decode(code, anchor)
    mean = layers.mean_radiance(truth)
    intensity, shape = factors.split(code, anchor)
    joined = factors.join(intensity, shape, anchor)
    decoded = coder.decode(joined, anchor)
    terms = {
        "reconstruction": 0.3 * F.l1_loss(joined, code) + losses.log_error(decoded, truth).mean(),
        "intensity": F.l1_loss(intensity, mean),
        "shape": 3 * losses.log_error(shape, layers.luminance(truth / layers.luminance(mean)[..., None, None])),
    }
    return {name: value.mean() for name, value in terms.items()}, decoded


class FactorsStage(Stage):
    def __init__(
        self, network: Factors, coder: GlobalLight, schedule: Schedule, training: Skies, validation: Skies
    ) -> None:
        super().__init__(schedule, training.batch, validation.batch)
        self.network, self.coder = network, coder

    def _sun_losses(self, sun: Tensor, true_shape: Tensor, sunny: Tensor) -> dict[str, Tensor]:
        factors, coder = self.network.sun, self.coder.sun
        code = coder.encode(sun)
        parts = factors.split(code)
        joined = factors.join(parts)
        decoded = coder.decode(joined)
        noise = RESIDUAL_NOISE * torch.randn_like(parts.residual)
        disturbed = coder.decode(factors.join(parts._replace(residual=parts.residual + noise)))
        crossed = true_shape * (parts.shape + 1e-8).log() + (1 - true_shape) * (1 + 1e-6 - parts.shape).log()
        return {
            "sun_reconstruction": F.l1_loss(joined, code) + 10 * losses.log_error(decoded, sun).mean(),
            "sun_intensity": losses.log_error(parts.intensity, sun.sum((2, 3))).mean(),
            "sun_shape": -0.1 * losses.weighted_mean(crossed.sum((1, 2, 3)), sunny),
            "sun_residual": 10 * losses.log_error(disturbed, decoded).mean(),
        }

    def measure(self, batch: Batch) -> tuple[dict[str, Tensor], list[Tensor]]:
        mask, anchor = channels_first(batch["shown"]), batch["sun_direction"]
        sky, sun = normalise(channels_first(batch["sky"]), mask, batch)
        terms, pictures = self._sun_losses(sun, batch["sun_patch"][:, None], batch["sunny"]), [0.4 * sky]
        for name, towards in (("sky", anchor), ("cloudy", heading(anchor))):
            own, decoded = _sky_losses(getattr(self.network, name), getattr(self.coder, name), sky, mask, towards)
            terms |= {f"{name}_{term}": value for term, value in own.items()}
            pictures.append(0.4 * decoded)
        return terms, pictures
