"""The demo and the example scripts, each run as a user would."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("bpy")
PHOTO, EXAMPLES = Path(__file__).parents[1] / "data" / "street.jpg", Path(__file__).parents[2] / "examples"


def python(folder, *arguments):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=folder, capture_output=True, text=True, timeout=600
    )


def test_the_examples_run_and_a_shard_takes_its_part(tmp_path):
    for script, output in (("relight.py", "still.png"), ("bake_walk.py", "walk.blend")):
        status = python(tmp_path, EXAMPLES / script, "--", PHOTO, tmp_path / output)
        assert status.returncode == 0, status.stderr
    assert np.abs(np.array(Image.open(tmp_path / "still.png"), int)[..., :3] - Image.open(PHOTO)).max() > 30
    status = python(tmp_path, EXAMPLES / "edit_sheet.py", PHOTO, tmp_path / "sheet.jpg")
    assert status.returncode == 0 and Image.open(tmp_path / "sheet.jpg").width > 500, status.stderr

    shutil.copy(PHOTO, tmp_path / "z.jpg")
    options = "--model", "walk.blend", "--shard", "2/3", "--out", "out", "--samples", 1, "--max-side", 64
    status = python(tmp_path, "-m", "soldnet.cli", "batch", ".", *options)
    assert status.returncode == 0, status.stderr
    assert [path.name for path in tmp_path.glob("out/*.png")] == ["z-lit.png"]


def test_the_demo_shows_one_object_in_shade_and_one_in_sun(tmp_path):
    status = python(tmp_path, "-m", "soldnet.cli", "demo", "--width", 300, "--samples", 4)
    assert status.returncode == 0, status.stderr
    picture, photo = (
        np.array(Image.open(tmp_path / "out/demo" / name).convert("L"), int) for name in ("demo.png", "demo-photo.jpg")
    )
    shaded, sunlit = picture[104:118, 74:88], picture[100:112, 223:237]  # their foreheads
    assert np.abs(picture - photo)[104:118, 74:88].mean() > 8 and np.median(sunlit) > 1.25 * np.median(shaded)
    assert (photo - picture)[122:142, 246:262].max() > 30  # a shadow on the wall
