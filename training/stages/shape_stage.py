"""Stage 5: the shape network learns distance, normals, sky and ground from the estimator's frozen backbone."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ...model_core.networks.photo_net import PhotoNet, Seen
from ...model_core.networks.shape_net import RUNGS, Shape, ShapeNet, ladder
from ..data.samples import Source
from ..data.shape_labels import SHAPE_LABELS
from .base import Batch, Schedule, Stage, channels_first
from .muon import Muon

NEAR_ENOUGH = math.log(1.2)  # what `sure` is the probability of
FIRST_PASS_WEIGHT = 0.5
Losses = dict[str, Tensor]


def _mean(errors: Tensor, weights: Tensor) -> Tensor:
    return (errors * weights).sum() / weights.sum().clamp(min=1)


def _slope_error(error: Tensor, solid: Tensor) -> Tensor:
    """How unevenly a map of errors runs, which is what bends a wall."""
    total = error.new_zeros(())
    for step in (1, 4):
        some, kept = error[..., ::step, ::step], solid[..., ::step, ::step]
        total = total + _mean(some.diff(dim=2).abs(), kept[:, :, 1:] * kept[:, :, :-1])
        total = total + _mean(some.diff(dim=3).abs(), kept[..., 1:] * kept[..., :-1])
    return total


def _pass_losses(shape: Shape, truth: dict[str, Tensor]) -> Losses:
    error, weights, solid = shape.log_distance - truth["log_distance"], truth["weight"], truth["solid"]
    near_enough = (error.abs() < NEAR_ENOUGH).float()
    sure = F.binary_cross_entropy_with_logits(shape.sure_logits, near_enough, reduction="none")
    return {
        # The log spares a cell that belongs to either of two surfaces from settling between them.
        "distance": 1.5 * _mean((error.abs() / 0.5).log1p(), weights),
        "slope": 0.5 * _slope_error(error, solid),
        "normals": 0.3 * _mean((shape.normals - truth["normals"]).abs().sum(1, keepdim=True), solid),
        "sky": F.binary_cross_entropy_with_logits(shape.sky_logits, 1 - solid, weights.clamp(min=1)),
        "ground": 0.5 * F.binary_cross_entropy_with_logits(shape.ground_logits, truth["ground"], weights.clamp(min=1)),
        "sure": 0.1 * _mean(sure, solid),
    }


def _prominence(truth: dict[str, Tensor]) -> Tensor:
    """More weight for cells that stand out from what is beside them, or posts would be smoothed away."""
    far = truth["log_distance"] + 10 * (1 - truth["solid"])
    sides = F.max_pool2d(F.pad(far, (3, 3, 0, 0), "replicate"), (1, 3), 1)
    left, right = (side - far > 0.25 for side in (sides[..., :-4], sides[..., 4:]))
    return 1 + 0.5 * (left | right) + 2.0 * (left & right)


def _rung_loss(logits: Tensor, truth: dict[str, Tensor]) -> Tensor:
    """Cross-entropy against the two rungs on either side of the true distance."""
    rungs = ladder(logits.device)
    apart = (truth["log_distance"].clamp(rungs[0], rungs[-1]) - rungs).abs() * (RUNGS - 1) / (rungs[-1] - rungs[0])
    return _mean(-((1 - apart).clamp(min=0) * logits.log_softmax(1)).sum(1, keepdim=True), truth["weight"])


def shape_losses(network: ShapeNet, seen: Seen, batch: Batch) -> tuple[Losses, Shape]:
    survey = network.survey(seen, batch["lens"])
    shape = network.refine(survey, seen, batch["lens"])
    truth = {name: channels_first(batch[name]).float() for name in SHAPE_LABELS}
    truth["weight"] = truth["weight"] * _prominence(truth)
    coarse = {name: F.avg_pool2d(maps, 2) for name, maps in truth.items()}
    # A cell on an edge takes the distance of its nearer part, which the second pass can find nowhere else.
    shares = truth["weight"].square()
    coarse["log_distance"] = F.avg_pool2d(truth["log_distance"] * shares, 2) / (F.avg_pool2d(shares, 2) + 1e-6)
    first = torch.stack(list(_pass_losses(survey.shape, coarse).values())).sum()
    terms = {"first_pass": FIRST_PASS_WEIGHT * first, "rungs": 0.15 * _rung_loss(survey.rung_logits, coarse)}
    return terms | _pass_losses(shape, truth), shape


class ShapeStage(Stage):
    optimiser = Muon
    judged = ("distance", "normals")

    def __init__(
        self, network: ShapeNet, reader: PhotoNet, schedule: Schedule, training: Source, validation: Source
    ) -> None:
        super().__init__(schedule, training, validation)
        self.network, self.reader = network, reader

    def measure(self, batch: Batch) -> tuple[Losses, list[Tensor]]:
        image, solid = channels_first(batch["image"]), channels_first(batch["solid"])
        terms, shape = shape_losses(self.network, self.reader.look(image, batch.get("tokens")), batch)
        nearness = [(-maps).exp() * solid for maps in (channels_first(batch["log_distance"]), shape.log_distance)]
        return terms, [(image[:8] / 255) ** 2.2, *nearness, (shape.normals + 1) / 2]
