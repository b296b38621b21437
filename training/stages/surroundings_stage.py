"""Stage 6: the surroundings network learns to complete what a lifted photo shows from a spot. All else is frozen."""

from typing import NamedTuple

from torch import Tensor
from torch.nn import functional as F

from ...model_core.light.relight import sun_gate
from ...model_core.networks import layers
from ...model_core.networks.global_light import GlobalLight
from ...model_core.networks.lifting import lift
from ...model_core.networks.local_light import Illumination, LocalLightNet, compose, ground_gains
from ...model_core.networks.photo_net import PhotoNet, Reading, likely_sun, shown_radiance
from ...model_core.networks.shape_net import ShapeNet
from ...model_core.networks.surroundings import Content, LocalRenderer, SurroundingsNet
from ...model_core.scene import sharpen
from ..data.samples import Source
from ..data.spot_samples import MAPS, SPOTS
from . import losses
from .base import Batch, Schedule, Stage, channels_first
from .losses import weighted_mean
from .muon import Muon

LAYER_WEIGHT, CROSS_WEIGHT = 0.5, 0.5


class Frozen(NamedTuple):
    coder: GlobalLight
    local_light: LocalLightNet
    reader: PhotoNet
    shape_net: ShapeNet


def _halved(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 2)


def _for_spots(values: Tensor) -> Tensor:
    return values.repeat_interleave(SPOTS, 0)


def _layer_error(rendered: tuple[Tensor, ...], truth: tuple[Tensor, ...], silhouette: Tensor, level: Tensor) -> Tensor:
    """Each layer's error under the true silhouette, as in equation 5."""
    errors = [
        losses.log_error(_halved(estimate) * silhouette / level, target / level)
        for estimate, target in zip(rendered, truth, strict=True)
    ]
    return errors[0] + errors[1]


class SurroundingsStage(Stage):
    optimiser = Muon
    judged = ("silhouette", "ambient", "light")
    validation_batches = 8

    def __init__(
        self, network: SurroundingsNet, frozen: Frozen, schedule: Schedule, training: Source, validation: Source
    ) -> None:
        super().__init__(schedule, training, validation)
        self.network = network
        self.coder, self.local_light, self.reader, self.shape_net = frozen
        self.renderer = LocalRenderer(self.local_light, network)

    def _daylight(self, reading: Reading) -> tuple[Illumination, Tensor]:
        """The light and the sky as the estimator would give them, for each spot."""
        weather = sun_gate(reading.sunny_logit.sigmoid())[:, None]
        direction, irradiance = likely_sun(reading), reading.sun_irradiance * weather
        light = Illumination(reading.sky_code, reading.sun_code, direction, reading.sky_radiance, irradiance)
        sky = self.coder.decode_sky(reading.sky_code, reading.cloudy_code, direction, weather)
        return Illumination(*map(_for_spots, light)), _for_spots(sky * reading.sky_radiance[..., None, None])

    def _cross_loss(self, content: Content, light: Illumination, spots: Batch, level: Tensor) -> Tensor:
        """The content that this photo gave, rendered under the view's other sun."""
        weights = spots["weight"] * spots["has_other"]
        some = weights.argsort(descending=True, stable=True)[: -(-len(weights) // 3)]
        other = Illumination(*(part[some] for part in light._replace(sun_direction=spots["other_sun_direction"])))
        chosen = Content(*(part[some] for part in content if part is not None))
        rendered = self.renderer.render(chosen, other, spots["other_visibility"][some])
        truth = spots["other_sky_lit"][some], spots["other_sun_lit"][some]
        level = level[some].maximum(layers.luminance(layers.mean_radiance(truth[0] + truth[1]))[..., None, None])
        return weighted_mean(_layer_error(rendered, truth, spots["silhouette"][some], level), weights[some])

    def measure(self, batch: Batch) -> tuple[dict[str, Tensor], list[Tensor]]:
        image, points = channels_first(batch["image"]), batch["points"]
        seen = self.reader.look(image, batch.get("tokens"))
        reading = self.reader.read(seen, batch["rays"])
        lifted = lift(self.shape_net.survey(seen, batch["lens"]), reading, batch["lens"])
        codes, sunlit = self.reader.read_points(reading, points)
        content, renderer = self.network.encode(lifted, reading, points, codes), self.renderer

        spots = {name: channels_first(batch[name].flatten(0, 1)).float() for name in MAPS}
        spots |= {name: batch[name].reshape(-1, 1) for name in ("visibility", "other_visibility")}
        shared = "has_layers", "has_other", "sun_direction", "other_sun_direction", "sun_irradiance"
        spots |= {name: _for_spots(batch[name]) for name in shared} | {"weight": batch["weight"].flatten()}
        (light, sky), weights = self._daylight(reading), spots["weight"]
        visibility = sharpen(sunlit.flatten(0, 1)) * (light.sun_irradiance[:, :1] > 0)
        logits, rendered = renderer.silhouette_logits(content), renderer.render(content, light, visibility)
        logits = _halved(logits)
        from_sky, from_sun = compose(_halved(sky), logits.sigmoid(), *map(_halved, rendered))
        estimate, ambient = from_sky + from_sun, spots["ambient"]
        estimate = estimate * ground_gains(estimate.detach(), shown_radiance(reading, points).flatten(0, 1))

        level = layers.luminance(layers.mean_radiance(ambient)).clamp(min=1e-3)[..., None, None]
        shading, true_shading = (losses.shaded_sphere(maps, 2) for maps in (estimate, ambient))
        # Both get the true sun, or the surroundings would be painted brighter to make up for a weak one.
        direct = losses.sunlit_sphere(spots["sun_direction"], spots["sun_irradiance"] * spots["visibility"])
        outline = F.binary_cross_entropy_with_logits(logits, spots["silhouette"], reduction="none")
        layered = _layer_error(rendered, (spots["sky_lit"], spots["sun_lit"]), spots["silhouette"], level)
        terms = {
            "silhouette": 2 * weighted_mean(outline, weights),
            "local_map": weighted_mean(losses.log_error(estimate / level, ambient / level), weights),
            "layers": LAYER_WEIGHT * weighted_mean(layered, weights * spots["has_layers"]),
            "cross": CROSS_WEIGHT * self._cross_loss(content, light, spots, level),
            "ambient": weighted_mean(((shading + 1e-3) / (true_shading + 1e-3)).log().abs(), weights),
            "light": weighted_mean(losses.relative_error(shading + direct, true_shading + direct).log1p(), weights),
        }
        return terms, [_for_spots((image[:2] / 255) ** 2.2)[: len(ambient)], ambient, estimate, logits.sigmoid()]
