"""`soldnet bench`. The operators are timed under `cli`, since only the command line may import both sides."""

import argparse
import tempfile
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("bench", help="time the API, the command line and the operators")
    parser.add_argument("--quick", action="store_true", help="leave out 123 megapixels and 1,000 frames")
    parser.add_argument("--device", default="cpu", help="for the API and the command (default: cpu)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...model_core import Estimator
    from . import timing

    estimator, unit, has_blender = Estimator.load(device=arguments.device), timing.unit(), bool(find_spec("bpy"))
    sizes, frames = ((1, 24), [10]) if arguments.quick else ((1, 24, 123), [10, 100, 1000])
    print(f"One unit is {1000 * unit:.1f} ms.\n\n| what | ms | units | peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        photos = {size: timing.write_photo(Path(scratch), size) for size in sizes}
        timings = [
            timing.api_timings(estimator, photos, frames),
            timing.command_timings(photos, arguments.device, has_blender),
        ]
        if has_blender:
            from .operators import operator_timings

            timings.append(operator_timings(photos, frames, Path(scratch, "blender.log")))
        for name, (seconds, megabytes) in chain(*timings):
            memory = round(megabytes) if megabytes else ""
            print(f"| {name} | {1000 * seconds:.1f} | {seconds / unit:.2f} | {memory} |", flush=True)
