"""Train whatever the comparisons lack, score everything, and write the page."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...model_core import Estimator, SoldNetError, weights
from ...model_core.networks.global_light import GlobalLight
from ...model_core.networks.local_light import LocalLightNet
from .. import fit
from ..data import shards
from ..data.samples import Pictures
from ..fit import Run
from ..scoring.observations import Observations
from ..sizes import ON_A_CPU
from ..stages.base import Schedule, Stage
from ..stages.global_stage import Skies
from ..stages.local_stage import ProbePairs
from . import page, plots
from .ablations import ABLATIONS, AblatedStage, score_renderer
from .baseline_stages import BaselinesStage, SingleCodeStage, read_pictures, single_skies
from .baselines import Baselines, SingleCodeSky
from .comparisons import Contestants, mean_content

ABLATION_BATCH, ABLATION_RATE = 12, 1.5e-3
BASELINE_STEPS = 2  # times those of an ablation
BASELINE_BATCH, BASELINE_RATE = 24, 1e-3
VALIDATION_PICTURES = 48
USUAL_VIEWS = 24  # of the training cities, whose mean surroundings are the constant ones


def _checksum(folder: Path, name: str) -> str:
    return format(zlib.crc32((folder / f"{name}.safetensors").read_bytes()), "08x")


def _trained(name: str, run: Run, kind: Callable[..., Any], build: Callable[[], Stage]) -> Any:
    """A run is kept under a name that says what it rests on, so that a rerun on other weights trains again."""
    name = f"{name}-{run.steps}"
    if not (run.folder / f"{name}.safetensors").exists():
        fit.fit(name, run, build)
    return weights.load(kind, run.folder, name)


def _schedule(run: Run, batch_size: int, rate: float, times: int = 1) -> Schedule:
    return Schedule(times * (run.steps or 1), batch_size, rate, run.workers, run.seed)


def ablated(name: str, run: Run, folder: Path) -> LocalLightNet:
    """One of ABLATIONS, as wide as the renderer in `folder`."""
    kind, loss = ABLATIONS[name]

    def build() -> Stage:
        network = kind(**weights.load(LocalLightNet, folder, "local").settings)
        pairs, coder = map(ProbePairs, fit.records(run, "city-*")), weights.load(GlobalLight, folder, "global")
        return AblatedStage(loss, network, coder, _schedule(run, ABLATION_BATCH, ABLATION_RATE), *pairs)

    return _trained(f"{name}-{_checksum(folder, 'global')}", run, kind, build)


def _table_1(run: Run, folder: Path, held_out: ProbePairs) -> dict[str, Observations]:
    coder, shipped = weights.load(GlobalLight, folder, "global"), weights.load(LocalLightNet, folder, "local")
    renderers = {"shipped": shipped} | {name: ablated(name, run, folder) for name in ABLATIONS}
    return {name: score_renderer(network, coder, held_out) for name, network in renderers.items()}


def _contestants(run: Run, folder: Path) -> Contestants:
    def build_coder() -> Stage:
        sources = (single_skies(Skies(split)) for split in fit.records(run, "real-hdr-*"))
        return SingleCodeStage(SingleCodeSky(), _schedule(run, *ON_A_CPU["global"][1:], BASELINE_STEPS), *sources)

    def build_heads() -> Stage:
        splits = zip(fit.records(run, "city-*"), fit.records(run, "real-hdr-*"), strict=True)
        pools = [Pictures([view for view in views if view["probes"]], real, trunk.patches) for views, real in splits]
        counts = run.pictures, min(run.pictures, VALIDATION_PICTURES)
        sources = (read_pictures(pool, trunk, count, run.seed) for pool, count in zip(pools, counts, strict=True))
        return BaselinesStage(coder, _schedule(run, BASELINE_BATCH, BASELINE_RATE, BASELINE_STEPS), *sources)

    estimator, trunk = Estimator.load(folder), weights.load_photo_net(folder)
    trunk.to(estimator.device).backbone.merge_adapters()
    coder = _trained("single-code", run, SingleCodeSky, build_coder)
    heads = _trained(f"baselines-{_checksum(folder, 'estimator')}-{run.pictures}", run, Baselines, build_heads)
    views = [view for view in fit.records(run, "city-*")[0] if view["probes"]]
    usual = mean_content(estimator, views[:: max(len(views) // USUAL_VIEWS, 1)])
    return Contestants(estimator, trunk.cpu(), heads, coder.cpu(), usual)


def reproduce(run: Run, folder: Path, split: str, path: Path) -> None:
    """`folder` holds the weights to compare, and `path` gets the page."""
    fit.check_dataset(run.dataset)
    if not (cities := shards.read_all(run.dataset, split, "city-*")):
        raise SoldNetError(f"{run.dataset} has no cities in its {split} split. Make them with `soldnet data`")
    renderers = _table_1(run, folder, ProbePairs(cities))
    results = _contestants(run, folder).score(cities, shards.read_all(run.dataset, split, "real-hdr-*"))
    plots.examples(results, run.folder / "examples.jpg")
    page.write(path, renderers, results, split=split, steps=run.steps, pictures=run.pictures)
