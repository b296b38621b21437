"""Run the training stages. A run's folder holds its checkpoints, its logs and its finished weights."""

import logging
import os
import shutil
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, TQDMProgressBar
from lightning.pytorch.loggers import TensorBoardLogger

from ..model_core import Estimator, SoldNetError, weights
from ..model_core.files import written_whole
from ..model_core.networks.factors import Factors
from ..model_core.networks.global_light import GlobalLight
from ..model_core.networks.local_light import LocalLightNet
from ..model_core.networks.photo_net import PhotoNet
from ..model_core.networks.shape_net import ShapeNet
from ..model_core.networks.surroundings import SurroundingsNet
from .data import shards
from .data.frozen import FrozenPictures
from .data.samples import Pictures, Source
from .data.shape_samples import ShapePictures
from .data.spot_samples import SpotPictures
from .scoring.panorama_scores import cone_scales
from .sizes import SIZES
from .stages.averaging import BestAverage
from .stages.base import Schedule, Stage
from .stages.estimator_stage import EstimatorStage
from .stages.factors_stage import FactorsStage
from .stages.global_stage import GlobalStage, Skies
from .stages.local_stage import LocalStage, ProbePairs
from .stages.shape_stage import ShapeStage
from .stages.surroundings_stage import Frozen, SurroundingsStage

FINE_TUNING_RATE = 0.6  # of the usual learning rate
DRAFTS = "checkpoints"  # the folder of the shape network that the estimator stage began
CHECKS = 8  # validations and checkpoints in a stage


@dataclass(frozen=True)
class Run:
    dataset: Path
    folder: Path
    size: str = "small"
    start: Path | None = None  # weights to go on from
    pictures: int = 12_000  # that a frozen backbone reads
    steps: int | None = None
    batch_size: int | None = None
    workers: int = max((os.cpu_count() or 1) - 1, 0)
    seed: int = 0
    accelerator: str = "auto"
    devices: int = 1
    nodes: int = 1
    precision: str | None = None


def check_dataset(dataset: Path) -> None:
    if not (dataset / "train").is_dir():
        raise SoldNetError(f"{dataset} is not a dataset. Make one with `soldnet data`")


def records(run: Run, pattern: str) -> list[list[shards.Record]]:
    """Training and validation records. A dataset with nothing held out is validated on what it trains on."""
    training = shards.read_all(run.dataset, "train", pattern)
    return [training, shards.read_all(run.dataset, "validation", pattern) or training]


def _build(name: str, run: Run) -> Stage:
    size = SIZES[run.size]
    steps, batch_size, rate = size.schedules[name]
    earlier = run.start if run.start and weights.holds(run.start, name) else None
    rate *= FINE_TUNING_RATE if earlier else 1
    schedule = Schedule(run.steps or steps, run.batch_size or batch_size, rate, run.workers, run.seed)

    def started(network: weights.Network) -> weights.Network:
        return weights.load(lambda **_: network, earlier, name).train().requires_grad_() if earlier else network

    if name == "global":
        return GlobalStage(started(GlobalLight(size.coder_width)), schedule, *map(Skies, records(run, "real-hdr-*")))
    coder = weights.load(GlobalLight, run.folder, "global")
    if name == "factors":
        skies = map(Skies, records(run, "real-hdr-*"))
        return FactorsStage(started(Factors(size.coder_width)), coder, schedule, *skies)
    cities = records(run, "city-*")
    if name == "local":
        return LocalStage(started(LocalLightNet(size.coder_width)), coder, schedule, *map(ProbePairs, cities))
    renderer = weights.load(LocalLightNet, run.folder, "local")
    if name == "estimator":
        network = photo_net(run)
        splits = zip(cities, records(run, "real-*"), strict=True)
        training, validation = (Pictures(*split, network.patches).batch for split in splits)
        training = training if size.rank else _kept(name, run, training, network)
        draft = _shape_net(run, network, run.start) if size.rank else None
        return EstimatorStage(network, draft, coder, renderer, schedule, training, validation)
    reader = weights.load_photo_net(run.folder)
    reader.backbone.merge_adapters()
    if name == "shape":
        training, validation = (ShapePictures(split, reader.patches).batch for split in cities)
        shape_net = _shape_net(run, reader, run.folder / DRAFTS, run.start)
        return ShapeStage(shape_net, reader, schedule, _kept(name, run, training, reader), validation)
    frozen = Frozen(coder, renderer, reader, weights.load(ShapeNet, run.folder, "shape"))
    splits = zip(cities, records(run, "real-hdr-*"), strict=True)
    training, validation = (SpotPictures(*split, reader.patches).batch for split in splits)
    surroundings = started(SurroundingsNet(frozen.shape_net.features, reader.project.out_features, size.coder_width))
    return SurroundingsStage(surroundings, frozen, schedule, _kept(name, run, training, reader), validation)


def photo_net(run: Run) -> PhotoNet:
    """One that is fine-tuned keeps its widths and adapters, or gains the size's. Those learn if the size has any."""
    size = SIZES[run.size]
    earlier = weights.load_photo_net(run.start) if run.start and weights.holds(run.start, "estimator") else None
    names = "backbone", "depth", "rank", "width", "patches"
    settings = earlier.settings if earlier else {name: getattr(size, name) for name in names}
    if settings["backbone"] != size.backbone:
        raise SoldNetError(
            f"The weights in {run.start} are not of the size {run.size}: they tune {settings['backbone']}"
        )
    settings = settings | {"rank": settings["rank"] or size.rank, "metered": True, "mirrored": False}
    network = PhotoNet(weights.pretrained(size.backbone, run.folder), **settings)
    if earlier:
        learnt = {name: value for name, value in earlier.state_dict().items() if value.numel()}
        network.load_state_dict(network.state_dict() | learnt)
    network.backbone.requires_grad_(bool(size.rank))
    return network


def _shape_net(run: Run, reader: PhotoNet, *folders: Path | None) -> ShapeNet:
    """From the first of these folders that has one, or else new."""
    for folder in folders:
        if folder and weights.holds(folder, "shape"):
            return weights.load(ShapeNet, folder, "shape").train().requires_grad_()
    return ShapeNet(reader.project.in_features, SIZES[run.size].shape_width)


def _kept(name: str, run: Run, source: Source, network: PhotoNet) -> Source:
    """Pictures for a frozen backbone. The sizes for a CPU keep a fixed set of them, with their features."""
    if not SIZES[run.size].kept_features:
        return source
    with torch.autocast("cpu", enabled=run.precision == "bf16-mixed"):
        return FrozenPictures(source, network, run.pictures, run.folder / "features" / name, run.seed).batch


def _calibrate(network: PhotoNet, run: Run) -> None:
    """Widen the sun's cone until it holds the sun as often as it says, in each kind of view of held-out places."""
    panoramas = [shards.unpacked(record) for record in shards.read_all(run.dataset, "validation", "real-*")]
    network.cone_scale.mul_(torch.tensor(cone_scales(Estimator.load(run.folder), panoramas)))
    weights.save(network, run.folder, "estimator")


def fit(name: str, run: Run, build: Callable[[], Stage]) -> Stage:
    """Train a stage, or go on from its last checkpoint, and write its weights."""
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    # The frozen networks are meant to be in eval mode, and a rerun is meant to find checkpoints.
    warnings.filterwarnings(
        "ignore", ".*(in eval mode|exists and is not empty|LeafSpec|many workers|ended in the middle)"
    )
    lightning.seed_everything(run.seed, verbose=False)
    torch.backends.cuda.enable_cudnn_sdp(False)  # which compiles anew for each shape of picture
    stage = build()
    every, checkpoints = max(stage.schedule.steps // CHECKS, 1), run.folder / "checkpoints"
    precision = run.precision or ("bf16-mixed" if torch.cuda.is_available() and run.accelerator != "cpu" else "32-true")
    trainer = lightning.Trainer(
        accelerator=run.accelerator,
        devices=run.devices,
        num_nodes=run.nodes,
        precision=precision,  # pyright: ignore[reportArgumentType] (Lightning checks the name)
        max_steps=stage.schedule.steps,
        val_check_interval=every,
        check_val_every_n_epoch=None,
        num_sanity_val_steps=0,
        gradient_clip_val=1,
        log_every_n_steps=25,
        enable_model_summary=False,
        logger=TensorBoardLogger(run.folder, "logs", name),
        callbacks=[
            ModelCheckpoint(checkpoints, name, every_n_train_steps=every, enable_version_counter=False),
            TQDMProgressBar(refresh_rate=10),
            *([BestAverage(stage)] if stage.judged else []),
        ],
    )
    last = checkpoints / f"{name}.ckpt"
    trainer.fit(stage, ckpt_path=last if last.exists() else None, weights_only=True)
    if trainer.is_global_zero:
        weights.save(stage.network, run.folder, name)
    trainer.strategy.barrier()
    return stage


def train(name: str, run: Run) -> None:
    """One of the product's stages."""
    check_dataset(run.dataset)
    if run.start and not any(weights.holds(run.start, other) for other in SIZES[run.size].schedules):
        raise SoldNetError(f"{run.start} holds no weights to start from")
    for other in SIZES[run.size].schedules.keys() - {name}:
        if run.start and weights.holds(run.start, other) and not weights.holds(run.folder, other):
            with written_whole(weights.path_of(run.folder, other)) as partial:
                shutil.copyfile(weights.path_of(run.start, other), partial)
    stage = fit(name, run, lambda: _build(name, run))
    if isinstance(stage, EstimatorStage) and stage.trainer.is_global_zero:
        if stage.shape_net:
            weights.save(stage.shape_net, run.folder / DRAFTS, "shape")
        _calibrate(stage.network, run)
