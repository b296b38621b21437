"""Argument types that subcommands share."""

import argparse
from collections.abc import Callable
from typing import Any


def within(kind: type, low: float, high: float) -> Callable[[str], Any]:
    """An argument type for an int or a float in a range."""

    def number(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}, not {text}")
        return value

    return number
