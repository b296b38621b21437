"""Argument types that subcommands share."""

import argparse
from collections.abc import Callable
from typing import Any

from ..model_core.errors import SoldNetError
from ..model_core.known_surface import MATERIALS, KnownSurface

SURFACE_HELP = f"a point of level ground and what it is: {', '.join(MATERIALS)}, or its albedo as one number or R,G,B"


def within(kind: type, low: float, high: float) -> Callable[[str], Any]:
    """An argument type for an int or a float in a range."""

    def number(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}, not {text}")
        return value

    return number


def parse_point(text: str) -> tuple[float, float]:
    """Parse "U,V"."""
    try:
        u, v = map(float, text.split(","))
        if 0 <= u <= 1 and 0 <= v <= 1:
            return u, v
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"a point is two numbers from 0 to 1, such as 0.5,0.8, not {text!r}")


def parse_surface(text: str) -> KnownSurface:
    try:
        return KnownSurface.parse(text)
    except SoldNetError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parse_shard(text: str) -> tuple[int, int]:
    """Parse "I/N"."""
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise argparse.ArgumentTypeError(f"a shard is I/N with I from 0 to N - 1, such as 0/4, not {text!r}")
    return int(index), int(count)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
