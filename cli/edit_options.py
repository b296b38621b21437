"""The arguments of `Scene.edit`, as options."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from ..model_core import SoldNetError, edits
from .options import flag, within


def _tint(text: str) -> list[float]:
    try:
        edits.tinted(np.ones(3), rgb := [float(part) for part in text.split(",")], "a tint")
    except SoldNetError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return rgb


def add(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("edits")
    for name, (low, high, meaning) in edits.NUMBERS.items():
        group.add_argument(flag(name), type=within(float, low, high), metavar="X", help=meaning)
    for name, meaning in edits.TINTS.items():
        group.add_argument(flag(name), type=_tint, metavar="R,G,B", help=meaning)
    for name, meaning in edits.DONORS.items():
        group.add_argument(flag(name), type=Path, metavar="FILE", help=meaning)
    group.add_argument("--sunny", action=argparse.BooleanOptionalAction, help="Say whether the sun is out")


def chosen(arguments: argparse.Namespace, estimator: Any) -> dict[str, Any]:
    values = {name: getattr(arguments, name) for name in (*edits.NUMBERS, *edits.TINTS, *edits.DONORS, "sunny")}
    return {
        name: estimator.from_file(value) if name in edits.DONORS else value
        for name, value in values.items()
        if value is not None
    }
