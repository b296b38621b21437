"""`soldnet demo`: make a photo of a street, and let the add-on light two objects in it."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from ...model_core.files import written_whole
from ..options import within


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("demo", help="put a glossy object in sun and one in shade, in a rendered street")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out", "demo"),
        metavar="DIR",
        help="gets demo.png and demo-photo.jpg (default: out/demo)",
    )
    parser.add_argument("--width", type=within(int, 96, 4096), default=1080, help="pixels (default: 1080)")
    parser.add_argument("--samples", type=within(int, 1, 4096), default=16, help="per pixel (default: 16)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ..rendering import logged_to
    from .composite import light_objects
    from .street import render_photo

    photo, picture = arguments.out / "demo-photo.jpg", arguments.out / "demo.png"
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "blender.log")
        print("Rendering a street to stand in for a photo")
        with written_whole(photo) as partial, logged_to(log):
            render_photo(partial, (arguments.width, arguments.width * 2 // 3), arguments.samples, Path(scratch))
        print("Lighting an object in the sun and one in shade")
        with written_whole(picture) as partial, logged_to(log):
            light_objects(photo, arguments.samples, partial)
    print(f"Wrote {picture}")
