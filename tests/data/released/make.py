"""Makes this folder's files. It runs on release 0.2.0 (commit c73af98), not on today's code: `python make.py`."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from soldnet.cli.demo.textures import write_textures
from soldnet.model_core import Estimator, panorama
from soldnet.model_core.map_files import write_map
from soldnet.training import fit, sizes
from soldnet.training.physical_sky import random_sky

HERE = Path(__file__).resolve().parent
PHOTO = HERE.parent / "street.jpg"
POINTS = [(0.66, 0.8), (0.27, 0.8)]


def soldnet(*arguments):
    subprocess.run([sys.executable, "-m", "soldnet.cli", *map(str, arguments)], check=True)


def make_dataset(scratch):
    write_textures(np.random.default_rng(0), scratch / "materials")
    sky = random_sky(np.random.default_rng(30), 256)
    radiance = np.concatenate([sky.upper, np.full_like(sky.upper, 0.5)])
    panorama.add_disc(radiance, sky.sun.direction, 0.5, sky.sun.irradiance)
    write_map(scratch / "hdr" / "first.exr", radiance)
    soldnet("data", scratch, "--out", HERE / "dataset", "--split", "train", "--cities", 1, "--views", 1)


def make_weights(scratch):
    """Narrow networks, trained just enough that no layer is still zero, and the light that they give."""
    schedules = dict.fromkeys(sizes.ON_A_CPU, (12, 2, 2e-3))
    sizes.SIZES["narrow"] = sizes.Size(coder_width=16, width=64, depth=2, rank=2, patches=48, schedules=schedules)
    (HERE / "weights").mkdir()
    for stage in schedules:
        fit.train(stage, fit.Run(HERE / "dataset", scratch / "run", "narrow", workers=0))
        shutil.copy(scratch / "run" / f"{stage}.safetensors", HERE / "weights")
    scene = Estimator.load(HERE / "weights", "cpu").estimate(PHOTO)
    numbers = {
        "camera": [scene.camera.hfov, scene.camera.pitch, scene.camera.roll],
        "sun_direction": scene.sun.direction,
        "sun_irradiance": scene.sun.irradiance,
        "sunny": scene.sunny,
        "points": POINTS,
        "sun_visibility": [light.sun_visibility for light in scene.at_points(POINTS)],
        "irradiance": [light.irradiance(np.vstack([np.eye(3), -np.eye(3)])) for light in scene.at_points(POINTS)],
    }
    (HERE / "weights.json").write_text(json.dumps(numbers, default=lambda value: value.tolist()) + "\n")


def make_results(scratch):
    """In them, FOLDER stands for the folder that the photo was in."""
    photo = shutil.copy(PHOTO, scratch)
    (scratch / "tent.mtl").write_text("newmtl paint\nKd 0.8 0.1 0.1\n")
    corners = "v -0.5 0 -0.5\nv 0.5 0 -0.5\nv 0 0 0.5\nv 0 1 0\n"
    (scratch / "tent.obj").write_text(f"mtllib tent.mtl\n{corners}usemtl paint\nf 1 4 2\nf 2 4 3\nf 3 4 1\n")
    (scratch / "jobs.csv").write_text("photo,model,height,output\nstreet.jpg,,,\nstreet.jpg,tent.obj,1.5,tent.jpg\n")
    soldnet("estimate", photo, "--at", "0.66,0.8", "--at", "0.27,0.8", "--height", 16, "--out", scratch / "lighting")
    soldnet("batch", scratch / "jobs.csv", "--out", scratch / "renders", "--samples", 1, "--max-side", 64)
    ignored = shutil.ignore_patterns("batch-report", "street.jpg", "hdr", "materials", "run")
    for path in scratch.glob("[lr]*/**/*.json"):
        path.write_text(path.read_text().replace(str(scratch), "FOLDER"))
    shutil.copytree(scratch, HERE / "results", ignore=ignored)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for make in (make_dataset, make_weights, make_results):
            make(Path(folder).resolve())
