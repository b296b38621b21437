"""Table 1: the local encoder-renderer with one part left out."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import default_collate

from ...model_core.networks import layers
from ...model_core.networks.global_light import GlobalLight
from ...model_core.networks.local_light import LOCAL_CODE, Illumination, LocalLightNet
from ..data.develop import normal_exposure
from ..scoring.observations import Observations
from ..stages.base import Batch
from ..stages.local_stage import LocalStage, ProbePairs, probe_pair, render_pairs
from .comparisons import map_errors


class WithoutCosineMask(LocalLightNet):
    """The mask is the first channel of the renderer's guide. The sun's direction still comes as three numbers."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.renderer.register_forward_pre_hook(self._blank)

    @staticmethod
    def _blank(_: Any, inputs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        code, guide = inputs
        return code, torch.cat([torch.zeros_like(guide[:, :1]), guide[:, 1:]], 1)


class WithConstantCode(LocalLightNet):
    """It knows nothing of the spot, so it learns the usual surroundings."""

    def encode(self, appearance: Tensor, silhouette: Tensor, light: Illumination, visibility: Tensor) -> Tensor:
        return appearance.new_zeros(len(appearance), LOCAL_CODE)


class WithLightLeftIn(LocalLightNet):
    """As in the paper, the encoder sees the probe as it was lit, scaled only by the sky's brightness."""

    def encode(self, appearance: Tensor, silhouette: Tensor, light: Illumination, visibility: Tensor) -> Tensor:
        grey = layers.luminance(light.sky_radiance).expand(-1, 3)
        return super().encode(appearance, silhouette, light._replace(sky_radiance=grey), 0 * visibility)


class AblatedStage(LocalStage):
    def __init__(self, dropped_loss: str | None, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.dropped_loss = dropped_loss

    def measure(self, batch: Batch) -> tuple[dict[str, Tensor], list[Tensor]]:
        terms, pictures = super().measure(batch)
        return {name: value for name, value in terms.items() if name != self.dropped_loss}, pictures


# name: the network, and the loss that it goes without
ABLATIONS = {
    "whole": (LocalLightNet, None),
    "no-cosine-mask": (WithoutCosineMask, None),
    "no-cross-rendering": (LocalLightNet, "cross"),
    "no-identity": (LocalLightNet, "identity"),
    "constant-code": (WithConstantCode, None),
    "light-left-in": (WithLightLeftIn, None),
    "light-left-in-no-cross-rendering": (WithLightLeftIn, "cross"),
}


@torch.inference_mode()
def score_renderer(network: LocalLightNet, coder: GlobalLight, probes: ProbePairs) -> Observations:
    """Errors under the true silhouette, in the exposure of each lighting's photo."""
    found = Observations()
    for pair in probes.pairs:
        spots = range(len(pair[0]["probes"]))
        result = render_pairs(network, coder, default_collate([probe_pair(pair, index) for index in spots]))
        gains = torch.tensor([normal_exposure(record["photo"].unpack()) for record in pair] * len(spots))
        masks = 1, result.silhouette, result.silhouette  # the truth is rendered under its own
        truth, rendered, crossed = (
            F.avg_pool2d((from_sky + from_sun) * mask * gains[:, None, None, None], 2).numpy()
            for (from_sky, from_sun), mask in zip((result.truth, result.rendered, result.crossed), masks, strict=True)
        )
        for true, own, other in zip(truth, rendered, crossed, strict=True):
            found.add(pair[0]["place"], **map_errors("reconstruction", own, true), **map_errors("cross", other, true))
    return found
