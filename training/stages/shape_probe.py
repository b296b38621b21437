"""A small head that exists only in training. It asks the backbone's adapters to keep what the shape network needs."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...model_core.networks import layers
from .base import Batch, channels_first
from .losses import weighted_mean

USUAL_LOG_DISTANCE = 2


class ShapeProbe(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.cells = layers.perceptron(inputs + 3, 128, 4 * 5)

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        """The error in distance, normals and sky, at 2x2 cells a patch."""
        rays = batch["rays"]
        outputs = self.cells(torch.cat([tokens[:, 1:], 8 * rays.flatten(1, 2)], 2)).float()
        maps = F.pixel_shuffle(outputs.mT.unflatten(2, rays.shape[1:3]), 2)
        log_distance, normals, solid_logits = maps.split([1, 3, 1], 1)
        solid = channels_first(batch["solid"])
        depth = (USUAL_LOG_DISTANCE + log_distance - channels_first(batch["log_distance"])).abs().log1p()
        facing = (normals - channels_first(batch["normals"])).abs().sum(1, keepdim=True)
        sky = F.binary_cross_entropy_with_logits(solid_logits, solid, reduction="none")
        return weighted_mean((2 * depth + 0.4 * facing) * solid + sky, batch["has_shape"])
