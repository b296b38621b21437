"""How like the true surroundings a map is, in the directions that its photo did not show."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...model_core import Camera, Estimator, colour, panorama, weights
from ...model_core.networks.backbone import Backbone
from ...model_core.sampling import resample
from ...model_core.weights import backbone
from ..data.shards import Record
from .crops import LEVEL, STANDING_POINT, crop, seeded_by
from .measures import NORMALS, light_error
from .observations import Observations

PHOTOS = 4  # of each panorama, evenly spaced from a random heading
MAP_HEIGHT = 512
VIEW, VIEW_YAWS, VIEW_SIDE = Camera(90, 15, 0, 1), (90, 180, 270), 168
BLUR = 3  # pixels


class Judge:
    """The stock DINOv2-small, whole and untuned."""

    def __init__(self) -> None:
        tensors = backbone.pretrained(backbone.BACKBONE, weights.SHIPPED)
        self._backbone = Backbone(tensors, depth=12, rank=0)
        self._norm = tensors["layernorm.weight"].float(), tensors["layernorm.bias"].float()

    @torch.inference_mode()
    def likeness(self, first: Tensor, second: Tensor) -> float:
        """The mean cosine between the class tokens of two sets of (n, 3, side, side) sRGB views."""
        tokens = self._backbone(torch.cat([first, second]))[-1][:, 0]
        ours, theirs = F.layer_norm(tokens, tokens.shape[1:], *self._norm, 1e-6).chunk(2)
        return float(F.cosine_similarity(ours, theirs).mean())


def unseen_views(radiance: np.ndarray, yaw: float = 0) -> Tensor:
    """(3, 3, side, side) sRGB views to the right of, behind and to the left of a heading."""
    rays = np.stack([VIEW.ray_grid(VIEW_SIDE, VIEW_SIDE, yaw + turn) for turn in VIEW_YAWS])
    views = colour.linear_to_srgb(resample(radiance, *panorama.to_map(rays)))
    return torch.tensor(views, dtype=torch.float32).permute(0, 3, 1, 2)


def detail(views: Tensor) -> float:
    """The mean absolute difference from a Gaussian blur."""
    kernel = (-0.5 * (torch.arange(-3 * BLUR, 3 * BLUR + 1) / BLUR) ** 2).softmax(0)
    planes = views.flatten(0, 1)[:, None]
    across = F.conv2d(F.pad(planes, [3 * BLUR] * 4, "reflect"), kernel.view(1, 1, 1, -1))
    return float((planes - F.conv2d(across, kernel.view(1, 1, -1, 1))).abs().mean())


def score_reflections(estimator: Estimator, judge: Judge, record: Record, found: Observations) -> None:
    """The sun's disc is in neither map."""
    rng = seeded_by(record)
    for yaw in rng.uniform(0, 360) + np.arange(PHOTOS) * 360 / PHOTOS:
        photo, gain = crop(rng, record, LEVEL, yaw)
        light = estimator.estimate(photo, LEVEL.hfov, 0, 0).at(*STANDING_POINT)
        sharp = light.panorama(MAP_HEIGHT, sun=False)
        ours, truth = unseen_views(sharp), unseen_views(record["photo"] * np.float32(gain), yaw)
        lit = (panorama.irradiance(one, NORMALS) for one in (panorama.resize(sharp, 128), light.panorama(sun=False)))
        found.add(
            record["place"],
            likeness=judge.likeness(ours, truth),
            detail=detail(ours) / max(detail(truth), 1e-6),
            reflection_light=light_error(*lit),
        )
