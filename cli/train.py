"""`soldnet download`, `soldnet data`, `soldnet train` and `soldnet evaluate`."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

from ..model_core.errors import SoldNetError
from ..training.names import HELD_OUT_SPLITS, SCORED_PARTS, SPLITS, STAGES
from ..training.sizes import SIZES
from .options import parse_shard, within

COUNT = within(int, 1, 10**9)
HELD_OUT_CITIES, HELD_OUT_VIEWS = 30, 2


def add_parser(subparsers: Any) -> None:
    download = subparsers.add_parser("download", help="fetch Poly Haven's outdoor panoramas and textures")
    download.add_argument("--out", type=Path, required=True, help="data folder; a rerun fetches what it lacks")
    download.add_argument("--limit", type=COUNT, help="at most this many panoramas, and textures")
    download.set_defaults(run=_download)

    data = subparsers.add_parser("data", help="render cities and prepare panoramas for training")
    data.add_argument("data", type=Path, help="folder with hdr/, materials/, and optionally ldr/, street/, props/")
    data.add_argument("--out", type=Path, required=True, help="dataset folder; a rerun goes on where it stopped")
    data.add_argument("--split", choices=SPLITS, action="append", help="may be repeated (default: all three)")
    data.add_argument("--cities", type=int, default=640, help="training cities; 0 for none (default: %(default)s)")
    data.add_argument("--views", type=COUNT, default=4, help="views of each training city (default: %(default)s)")
    data.add_argument("--held-out-cities", type=int, default=HELD_OUT_CITIES, help="for validation, and for test")
    data.add_argument("--seed", type=int, default=0)
    launcher = f"{os.environ.get('RANK', 0)}/{os.environ.get('WORLD_SIZE', 1)}"
    data.add_argument(
        "--shard", type=parse_shard, default=launcher, metavar="I/N", help="do part I of N (default: torchrun's rank)"
    )
    data.set_defaults(run=_make_data)

    train = subparsers.add_parser("train", help="train one stage, or all of them")
    train.add_argument("stage", choices=(*STAGES, "all"))
    train.add_argument("--dataset", type=Path, required=True)
    train.add_argument(
        "--out", type=Path, required=True, help="folder for weights, checkpoints and logs; a rerun resumes"
    )
    train.add_argument(
        "--size", choices=SIZES, help="networks and schedules; the first two suit a CPU (default: small)"
    )
    train.add_argument(
        "--pictures", type=COUNT, help="that a frozen backbone reads, for the two CPU sizes (default: 12000)"
    )
    train.add_argument("--start", type=Path, metavar="DIR", help="weights to fine-tune, which keep their widths")
    train.add_argument("--steps", type=COUNT, help="in place of each stage's own number")
    train.add_argument("--batch-size", type=COUNT, help="for each device, in place of each stage's own")
    train.add_argument("--workers", type=int, help="processes that prepare batches (default: all cores but one)")
    train.add_argument("--seed", type=int)
    train.add_argument("--accelerator", choices=("auto", "cpu", "cuda", "mps"))
    train.add_argument("--devices", type=COUNT, help="on each machine (default: 1)")
    train.add_argument("--nodes", type=COUNT, help="machines (default: 1)")
    train.add_argument("--precision", choices=("32-true", "bf16-mixed"), help="default: bf16-mixed on CUDA")
    train.set_defaults(run=_train)

    evaluate = subparsers.add_parser("evaluate", help="score the weights on held-out pictures")
    evaluate.add_argument("--data", type=Path, help="data folder, for real panoramas and photos")
    evaluate.add_argument("--dataset", type=Path, help="dataset folder, for cities")
    evaluate.add_argument("--split", choices=HELD_OUT_SPLITS, default="validation")
    evaluate.add_argument(
        "--only",
        choices=SCORED_PARTS,
        help="single photos, the sun's cone by kind of view, pans, reflections or shadows (default: all)",
    )
    evaluate.add_argument("--weights", type=Path)
    evaluate.add_argument("--device")
    evaluate.add_argument("--json", action="store_true", help="print JSON in place of a table")
    evaluate.set_defaults(run=_evaluate)


def _require_folder(path: Path | None) -> None:
    if path and not path.is_dir():
        raise SoldNetError(f"{path} is not a folder")


def _download(arguments: argparse.Namespace) -> int:
    from ..training.data import polyhaven

    print(polyhaven.CREDIT)
    failures = polyhaven.download(arguments.out, arguments.limit)
    for failure in failures:
        print(f"soldnet: {failure}", file=sys.stderr)
    return 1 if failures else 0


def _make_data(arguments: argparse.Namespace) -> None:
    _require_folder(arguments.data)
    from ..training.city.generate import generate
    from ..training.data import real
    from .rendering import logged_to

    index, count = arguments.shard
    for split in arguments.split or SPLITS:
        if index == 0:
            real.prepare(arguments.data, arguments.out, split)
        held_out = split != "train"
        cities = range(index, arguments.held_out_cities if held_out else arguments.cities, count)
        views = HELD_OUT_VIEWS if held_out else arguments.views
        with logged_to(Path(os.devnull)):
            generate(arguments.data, arguments.out, split, cities, views, arguments.seed)


def _train(arguments: argparse.Namespace) -> None:
    from ..training.data.shards import OldCities
    from ..training.fit import Run, train

    options = {
        name: value for name, value in vars(arguments).items() if name in Run.__annotations__ and value is not None
    }
    for stage in STAGES if arguments.stage == "all" else [arguments.stage]:
        try:
            train(stage, Run(folder=arguments.out, **options))
        except OldCities as error:
            if arguments.stage != "all":
                raise
            print(f"soldnet: warning: the other stages are done. {error}", file=sys.stderr)
            return


def _evaluate(arguments: argparse.Namespace) -> None:
    if not (arguments.data or arguments.dataset):
        raise SoldNetError("Name what to score on, with --data, --dataset or both")
    _require_folder(arguments.data)
    _require_folder(arguments.dataset)
    from ..model_core import Estimator
    from ..training.scoring import report
    from ..training.scoring.evaluate import evaluate

    results = evaluate(
        Estimator.load(arguments.weights, arguments.device),
        arguments.split,
        arguments.data,
        arguments.dataset,
        [arguments.only] if arguments.only else SCORED_PARTS,
    )
    as_json = json.dumps({title: figure._asdict() for title, figure in results.items()}, indent=2)
    print(as_json if arguments.json else report.table(results))
