"""`soldnet batch`: light and render an object in many photos."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from ...model_core.errors import SoldNetError
from ...model_core.known_surface import KnownSurface
from ..options import SURFACE_HELP, parse_point, parse_shard, within


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("batch", help="light and render an object in many photos")
    parser.add_argument("source", type=Path, metavar="FOLDER|JOBS.csv", help="photos and movies, or a list of jobs")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a rerun skips what is finished")
    defaults = parser.add_argument_group("for jobs that do not say")
    defaults.add_argument(
        "--model", type=Path, help=".blend, .glb, .gltf, .fbx, .obj, .ply or .stl (default: a grey ball)"
    )
    defaults.add_argument(
        "--at", type=parse_point, metavar="U,V", help="where it stands (default: on the ground, low in the middle)"
    )
    defaults.add_argument("--surface", default="", metavar="U,V,WHAT", help=SURFACE_HELP)
    defaults.add_argument("--height", type=within(float, 0.001, 1000), metavar="METRES", help="scale it to this")
    parser.add_argument("--samples", type=within(int, 1, 65536), default=32, help="per pixel (default: 32)")
    parser.add_argument("--max-side", type=within(int, 16, 65536), metavar="PIXELS", help="render no larger than this")
    parser.add_argument("--layers", action="store_true", help="write each render as a multilayer EXR")
    parser.add_argument(
        "--time-limit", type=within(float, 0.001, 1e6), metavar="MINUTES", help="fail a job that takes longer"
    )
    parser.add_argument("--shard", type=parse_shard, default=(0, 1), metavar="I/N", help="do part I of N, from 0")
    parser.add_argument(
        "--weights",
        type=Path,
        default=os.environ.get("SOLDNET_WEIGHTS", "").strip().strip('"') or None,
        metavar="DIR",
        help="a folder made by `soldnet train` (default: SOLDNET_WEIGHTS, or the shipped weights)",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..scratch import remove_abandoned, scratch_in
    from . import job_list, records, sheet
    from .outputs import REPORTS, Outputs
    from .runner import Runner
    from .supervisor import Blender

    out, weights = arguments.out, arguments.weights and arguments.weights.expanduser().resolve()
    if out.exists() and not out.is_dir():
        raise SoldNetError(f"--out must name a folder, but '{out}' is a file")
    if weights and not any(weights.glob("*.safetensors")):
        raise SoldNetError(f"The weights are missing: there are none in {weights}")
    if arguments.surface:
        KnownSurface.parse(arguments.surface)
    options = {name: getattr(arguments, name) for name in ("model", "height", "surface", "samples", "max_side")}
    jobs = job_list.read(arguments.source, out, job_list.Job(point=arguments.at, layers=arguments.layers, **options))
    outputs, (index, count) = Outputs(jobs, out, arguments.source), arguments.shard
    report, results = out / REPORTS / f"part-{index}-of-{count}", []
    remove_abandoned(out)
    with scratch_in(out) as scratch, Blender(report.with_suffix(".log"), weights, arguments.time_limit) as blender:
        runner = Runner(blender, outputs, scratch, weights)
        for job, output in tqdm(outputs.planned[index::count], unit="job", disable=None):
            results.append(result := runner.do(job, output))
            for kind, text in (("error", result.error), ("warning", result.warning)):
                if text:
                    tqdm.write(f"soldnet: {kind}: {job.label}: {text}", sys.stderr)
            if result.status == "done" and not job.output and not result.output.endswith(f"-lit{job.suffix}"):
                tqdm.write(f"{job.photo} -> {result.output}")
    records.write(report.with_suffix(".json"), {"jobs": [result.plain() for result in results]})
    sheet.write(results, report)
    counts = {status: sum(result.status == status for result in results) for status in ("done", "skipped", "failed")}
    print(f"{', '.join(f'{number} {status}' for status, number in counts.items())}. See {report.parent}")
    return 1 if counts["failed"] else 0
