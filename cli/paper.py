"""`soldnet paper`: train the paper's baselines and ablations, and write their tables and plots as one page."""

import argparse
from pathlib import Path
from typing import Any

from ..training.names import HELD_OUT_SPLITS
from .train import COUNT


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("paper", help="reproduce the paper's tables and plots")
    parser.add_argument("--dataset", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="folder for the baselines' runs; a rerun resumes")
    parser.add_argument("--page", type=Path, help="Markdown to write, with images/ beside it (default: OUT/paper.md)")
    parser.add_argument("--split", choices=HELD_OUT_SPLITS, default="validation")
    parser.add_argument("--weights", type=Path, help="to compare (default: the shipped ones)")
    parser.add_argument("--steps", type=COUNT, default=600, help="of each ablation (default: %(default)s)")
    parser.add_argument("--pictures", type=COUNT, default=2500, help="for the baselines (default: %(default)s)")
    parser.add_argument("--workers", type=int, default=0, help="processes that prepare batches")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ..model_core.weights import SHIPPED
    from ..training.fit import Run
    from ..training.paper.reproduce import reproduce

    options = {name: getattr(arguments, name) for name in ("steps", "pictures", "workers")}
    page = arguments.page or arguments.out / "paper.md"
    reproduce(Run(arguments.dataset, arguments.out, **options), arguments.weights or SHIPPED, arguments.split, page)
    print(page)
