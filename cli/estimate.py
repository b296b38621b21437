"""`soldnet estimate`: the light at points of each photo, as files."""

import argparse
import sys
from pathlib import Path
from typing import Any

from ..model_core.camera import LIMITS
from ..model_core.errors import SoldNetError
from ..model_core.lighting import MAX_MAP_HEIGHT, USUAL_POINT
from . import edit_options
from .options import SURFACE_HELP, parse_point, parse_surface, within


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("estimate", help="estimate the light in photos")
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTO")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets a folder for each photo")
    parser.add_argument(
        "--at",
        type=parse_point,
        action="append",
        metavar="U,V",
        help="where an object stands, 0..1 from the top left; may be repeated (default: 0.5,0.8)",
    )
    parser.add_argument(
        "--height", type=within(int, 1, MAX_MAP_HEIGHT), default=256, metavar="ROWS", help="of each map (default: 256)"
    )
    parser.add_argument("--format", choices=("exr", "hdr"), default="exr", help="of each map (default: exr)")
    parser.add_argument(
        "--reflect", type=Path, metavar="FILE", help="a JPEG or HDR panorama for the maps to show, in the photo's light"
    )
    parser.add_argument("--geometry", action="store_true", help="also write the distance and normals, as EXR")
    camera = parser.add_argument_group("camera, in degrees (default: from EXIF, or estimated)")
    camera.add_argument("--hfov", type=within(float, *LIMITS["hfov"]), help="field of view across the width")
    camera.add_argument("--pitch", type=within(float, *LIMITS["pitch"]), help="positive looks up")
    camera.add_argument("--roll", type=within(float, *LIMITS["roll"]), help="positive turns the camera clockwise")
    parser.add_argument(
        "--shadow",
        type=parse_point,
        nargs=3,
        metavar="U,V",
        help="an upright thing's foot, its top and its shadow's tip",
    )
    parser.add_argument("--surface", type=parse_surface, metavar="U,V,WHAT", help=SURFACE_HELP)
    edit_options.add(parser)
    parser.add_argument("--weights", type=Path, metavar="DIR", help="a folder made by `soldnet train`")
    parser.add_argument("--device", help="cpu, cuda or mps (default: the fastest)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..model_core import Estimator
    from ..model_core.estimator import READ_SIDE
    from ..model_core.light.reflections.own import OwnPanorama
    from ..model_core.photo import read_photo
    from .results import Outputs, ResultFolders, write_result
    from .scratch import remove_abandoned

    if arguments.out.exists() and not arguments.out.is_dir():
        raise SoldNetError(f"--out must name a folder, but '{arguments.out}' is a file")
    own = arguments.reflect and OwnPanorama.read(arguments.reflect)
    remove_abandoned(arguments.out)
    estimator = Estimator.load(weights=arguments.weights, device=arguments.device)
    folders = ResultFolders(arguments.out, arguments.photos)
    outputs = Outputs(arguments.height, arguments.format, arguments.geometry)
    failures, changes = 0, edit_options.chosen(arguments, estimator)
    for path in tqdm(arguments.photos, unit="photo", disable=None, leave=False):
        try:
            photo = read_photo(path, READ_SIDE)
            scene = estimator.estimate(
                photo, arguments.hfov, arguments.pitch, arguments.roll, arguments.shadow, arguments.surface
            )
            scene = scene.edit(**changes)
            if own:
                scene = scene.reflecting(own)
            points = arguments.at or [USUAL_POINT]
            folder = write_result(folders, path, photo, scene, points, outputs)
        except (SoldNetError, OSError) as error:
            failures += 1
            named = str(path) in str(error)
            tqdm.write(f"soldnet: {error}" if named else f"soldnet: {path}: {error}", sys.stderr)
            continue
        tqdm.write(f"{path} -> {folder}")
        if scene.doubt:
            tqdm.write(f"soldnet: warning: {path}: {scene.doubt}", sys.stderr)
    return 1 if failures else 0
