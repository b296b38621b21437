"""Stage 3: the estimator learns to read the codes of the two frozen encoder-decoders from a photo."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ...model_core.networks import layers
from ...model_core.networks.global_light import GlobalLight, heading
from ...model_core.networks.local_light import Illumination, LocalLightNet, compose
from ...model_core.networks.meter import Metered
from ...model_core.networks.photo_net import SUN_GRID, PhotoNet, Reading, Seen, likely_sun
from ...model_core.networks.shape_net import ShapeNet
from ..data.samples import MIX, Source
from ..data.shape_labels import SHAPE_LABELS
from . import losses
from .base import Batch, Schedule, Stage, channels_first
from .global_stage import normalise
from .local_stage import true_illumination
from .losses import level_error, weighted_mean
from .muon import Muon
from .shape_stage import shape_losses

ADAPTER_RATE = 0.5  # of the heads' learning rate
SUN_SPREAD = 0.09  # radians over which a true sun's probability is shared between cells
MAPPED_ONE_IN = 3
SHAPE_WEIGHT = 0.7
Losses = dict[str, Tensor]


def _sun_losses(reading: Reading, batch: Batch) -> Losses:
    truth, weights = batch["sun_direction"], batch["has_direction"]
    cells = layers.directions(*SUN_GRID, truth.device).flatten(1)
    areas = layers.solid_angles(*SUN_GRID, truth.device).expand(SUN_GRID).flatten()
    cosines = (truth[..., None] * cells).sum(1)
    position = F.cross_entropy(reading.sun_logits, (cosines / SUN_SPREAD**2 + areas.log()).softmax(1), reduction="none")
    votes = (F.normalize(reading.sun_votes, dim=-1, eps=0.1) - truth[:, None]).norm(dim=-1)
    weather = F.binary_cross_entropy_with_logits(reading.sunny_logit, 0.02 + 0.96 * batch["sunny"], reduction="none")
    return {
        "sun_position": 0.4 * weighted_mean(position, weights),
        "sun_angle": weighted_mean((likely_sun(reading) - truth).norm(dim=1), weights),
        "sun_votes": 0.5 * weighted_mean(votes, weights),
        "weather": 0.5 * weighted_mean(weather, batch["has_weather"]),
    }


def _mask_losses(reading: Reading, batch: Batch) -> Losses:
    logits, truth, weights = reading.visibility_logits[:, 0], batch["sunlit"], batch["sunlit_weight"]
    # Where the weather is unknown, shade may be a shadow or a cloud, so the two answer for it together.
    in_sun = (logits.sigmoid() * reading.sunny_logit.sigmoid()[:, None, None]).clamp(1e-4, 1 - 1e-4)
    logits = torch.where(batch["has_weather"].bool()[:, None, None], logits, in_sun.log() - (1 - in_sun).log())
    errors = (logits.sigmoid() - truth).square() + F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return {"visibility": 1.5 * (errors * weights).sum() / weights.sum().clamp(min=1)}


def _meter_losses(reading: Reading, metered: Metered, truth: Illumination, batch: Batch) -> Losses:
    """The albedo of each cell, the light on open level ground, and the ratio of sun to sky there."""
    sunny, weights = batch["sunny"], batch["seen_sky"] * batch["has_weather"]
    caught = sunny[:, None] * truth.sun_direction[:, 2:] / torch.pi
    ground, true_ground = (light.sky_radiance + caught * light.sun_irradiance for light in (reading, truth))
    ratio, true_ratio = (light.sun_irradiance / light.sky_radiance for light in (reading, truth))
    albedo = level_error(metered.log_albedo.exp(), channels_first(batch["log_albedo"]).exp())
    return {
        "albedo": 0.6 * (albedo * batch["albedo_weight"]).sum() / batch["albedo_weight"].sum().clamp(min=1),
        "ground_votes": 0.2 * weighted_mean(level_error(metered.log_ground.exp(), true_ground), weights),
        "ground_light": 0.6 * weighted_mean(level_error(ground, true_ground), weights),
        "shadow_ratio": 0.3 * weighted_mean(level_error(ratio, true_ratio), weights * sunny),
    }


class EstimatorStage(Stage):
    """Where the adapters learn, so does a first draft of the shape network, so that they keep what it needs."""

    optimiser = Muon
    judged = ("sun_angle", "light", "ground_light")
    validation_batches = 16

    def __init__(
        self,
        network: PhotoNet,
        shape_net: ShapeNet | None,
        coder: GlobalLight,
        renderer: LocalLightNet,
        schedule: Schedule,
        training: Source,
        validation: Source,
    ) -> None:
        super().__init__(schedule, training, validation)
        self.network, self.shape_net, self.coder, self.renderer = network, shape_net, coder, renderer

    def parameter_groups(self) -> list[dict[str, Any]]:
        heads = [value for name, value in self.network.named_parameters() if not name.startswith("backbone.")]
        adapters = {
            "params": list(self.network.backbone.parameters()),
            "lr": ADAPTER_RATE * self.schedule.learning_rate,
        }
        return [{"params": [*heads, *(self.shape_net.parameters() if self.shape_net else ())]}, adapters]

    def _camera_losses(self, seen: Seen, batch: Batch) -> Losses:
        camera, heights = self.network.camera(seen)
        pitch, roll, field = (camera - batch["camera"]).abs().mean(0)
        return {
            "pitch": 3 * pitch,
            "roll": 4 * roll,
            "field": field,
            "rays": 2 * F.l1_loss(heights, batch["ray_heights"]),
        }

    def _shape_loss(self, network: ShapeNet, seen: Seen, batch: Batch) -> Tensor:
        """Over the batch's share of cities. Those of shards of version 1 have no shape to learn from."""
        some = batch["has_shape"].argsort(descending=True, stable=True)[: int(MIX["city"] * len(seen.mean)) or 1]
        cities = {name: batch[name][some] for name in (*SHAPE_LABELS, "lens", "has_shape")}
        terms, _ = shape_losses(network, Seen(*(part[some] for part in seen)), cities)
        return SHAPE_WEIGHT * cities["has_shape"].amin() * torch.stack(list(terms.values())).sum()

    def _global_losses(self, reading: Reading, truth: Illumination, batch: Batch) -> Losses:
        sunny, seen_sky = batch["sunny"], batch["seen_sky"]
        with torch.no_grad():
            cloudy_code = self.coder.cloudy.encode(batch["unit_sky"], batch["clear"], heading(truth.sun_direction))
        codes = (
            weighted_mean((reading.sky_code - truth.sky_code).square(), seen_sky)
            + weighted_mean((reading.sun_code - truth.sun_code).square(), seen_sky * sunny)
            + weighted_mean((reading.cloudy_code - cloudy_code).square(), seen_sky * (1 - 0.9 * sunny))
        )
        sun_error = level_error(reading.sun_irradiance, truth.sun_irradiance)
        return {
            "codes": 0.1 * codes,
            "sky_level": 0.6 * weighted_mean(level_error(reading.sky_radiance, truth.sky_radiance), seen_sky),
            "sun_level": 0.7 * weighted_mean(sun_error, batch["has_light"] * sunny),
        }

    def _sky_losses(self, reading: Reading, anchor: Tensor, batch: Batch) -> tuple[Losses, Tensor]:
        """The loss, and the decoded sky. It is anchored on the true sun, which has losses of its own."""
        decoded = torch.where(
            batch["sunny"].bool()[:, None, None, None],
            self.coder.sky.decode(reading.sky_code, anchor),
            self.coder.cloudy.decode(reading.cloudy_code, heading(anchor)),
        )
        loss = weighted_mean(losses.log_error(decoded, batch["unit_sky"]) * batch["clear"], batch["seen_sky"])
        return {"sky": loss}, decoded * (reading.sky_radiance / layers.mean_radiance(decoded))[..., None, None]

    def _local_losses(
        self, reading: Reading, truth: Illumination, sky: Tensor, batch: Batch
    ) -> tuple[Losses, list[Tensor]]:
        ambient, silhouette = channels_first(batch["ambient"]), channels_first(batch["silhouette"])
        code = self.network.read_points(reading, batch["point"][:, None])[0][:, 0]
        # A tripod under unknown weather has no sun on it, which says nothing of that sun's strength.
        visibility = batch["visibility"][:, None]
        light = Illumination(
            reading.sky_code.detach(),
            reading.sun_code.detach(),
            truth.sun_direction,
            reading.sky_radiance,
            reading.sun_irradiance * batch["sunny"][:, None],
        )
        logits = self.renderer.silhouette_logits(code)
        from_sky, from_sun = compose(sky, logits.sigmoid(), *self.renderer.render(code, light, visibility))
        estimate = from_sky + from_sun

        shading, true_shading = losses.shaded_sphere(estimate), losses.shaded_sphere(ambient)
        direct = losses.sunlit_sphere(truth.sun_direction, light.sun_irradiance * visibility)
        true_direct = losses.sunlit_sphere(truth.sun_direction, truth.sun_irradiance * visibility)
        level = layers.luminance(layers.mean_radiance(ambient)).clamp(min=1e-3)[..., None, None]
        with torch.no_grad():
            true_code = self.renderer.encode(channels_first(batch["appearance"]), silhouette, truth, visibility)
        weights = batch["has_point"]
        terms = {
            "local_code": 0.2 * weighted_mean((code - true_code).square(), batch["has_probe"]),
            "silhouette": weighted_mean(
                F.binary_cross_entropy_with_logits(logits, silhouette, reduction="none"), weights
            ),
            "local_map": 1.5 * weighted_mean(losses.log_error(estimate / level, ambient / level), weights),
            "ambient": weighted_mean(((shading + 1e-3) / (true_shading + 1e-3)).log().abs(), weights),
            "light": weighted_mean(
                torch.log1p(losses.relative_error(shading + direct, true_shading + true_direct)), weights
            ),
        }
        return terms, [ambient, estimate]

    def measure(self, batch: Batch) -> tuple[Losses, list[Tensor]]:
        image = channels_first(batch["image"])
        seen = self.network.look(image, batch.get("tokens"))
        reading, metered = self.network.read_and_meter(seen, batch["rays"])
        assert metered
        sky, clear = channels_first(batch["sky"]), (channels_first(batch["sky_mask"]) > 0.9).float()
        batch = {name: value for name, value in batch.items() if name not in ("files", "tokens")}
        batch |= {"clear": clear, "unit_sky": normalise(sky, clear, batch)[0]}
        batch["seen_sky"] = batch["has_light"] * (layers.mean_radiance(clear)[:, 0] > 0.25)
        truth = true_illumination(self.coder, sky, clear, batch)
        truth = truth._replace(sky_radiance=truth.sky_radiance.clamp(min=1e-4))
        terms = self._camera_losses(seen, batch) | _sun_losses(reading, batch) | _mask_losses(reading, batch)
        terms |= self._global_losses(reading, truth, batch) | _meter_losses(reading, metered, truth, batch)
        if self.shape_net:
            terms["shape"] = self._shape_loss(self.shape_net, seen, batch)

        # Decoding maps is costly, and only some pictures have a point's light to compare them with.
        some = batch["has_point"].argsort(descending=True, stable=True)[: -(-len(image) // MAPPED_ONE_IN)]
        batch = {name: value[some] for name, value in batch.items()}
        reading, truth = (Reading(*(part[some] for part in reading)), Illumination(*(part[some] for part in truth)))
        sky_terms, decoded = self._sky_losses(reading, truth.sun_direction, batch)
        local_terms, maps = self._local_losses(reading, truth, decoded, batch)
        photos = (image[some[:8]] / 255) ** 2.2
        pictures = [photos, channels_first(batch["sunlit"]), reading.visibility_logits.sigmoid(), *maps]
        return terms | sky_terms | local_terms, pictures
