"""`soldnet batch`, the demo and the example scripts, each run as a user would."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from soldnet.cli.batch import job_list

pytest.importorskip("bpy")
PHOTO, EXAMPLES = Path(__file__).parents[1] / "data" / "street.jpg", Path(__file__).parents[2] / "examples"
CUBE = "".join(f"v {x} {y} {z}\n" for x in (0, 1) for y in (0, 1) for z in (0, 1))
CUBE += "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n"


def python(folder, *arguments):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=folder, capture_output=True, text=True, timeout=600
    )


def batch(folder, *arguments):
    status = python(folder, "-m", "soldnet.cli", "batch", *arguments, "--out", "out", "--samples", 2, "--max-side", 120)
    report = json.loads(next(folder.glob("out/batch-report/*.json")).read_text())
    return status, [job["status"] for job in report["jobs"]]


def test_a_bad_job_is_reported_the_rest_go_on_and_a_rerun_skips_them(tmp_path):
    shutil.copy(PHOTO, tmp_path / "Straße #1.jpg")
    (tmp_path / "cube.obj").write_text(CUBE)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "mine.png").write_text("mine")
    rows = [
        "Photo;Model;U;V;Height;Output",
        "Straße #1.jpg;;0,66;0,8;;",
        "gone.jpg;;;;;",
        "Straße #1.jpg;cube.obj;0,2;0,8;0,5;deep/cube #.jpg",
        "Straße #1.jpg;;0,5;0,1;;sky.png",
        "Straße #1.jpg;;;;;mine.png",
        "Straße #1.jpg;;;;;../Straße #1.jpg",
        ";;;;;",
    ]
    (tmp_path / "jobs.csv").write_text("\r\n".join(rows), "cp1252")
    status, results = batch(tmp_path, "jobs.csv")
    assert status.returncode == 1 and results == ["done", "failed", "done", "failed", "failed", "failed"]
    for cause in ("row 3: ", "above the horizon", "no batch made it", "also an input"):
        assert cause in status.stderr
    assert (tmp_path / "out/mine.png").read_text() == "mine" and (
        tmp_path / "Straße #1.jpg"
    ).read_bytes() == PHOTO.read_bytes()
    assert (
        not list(tmp_path.glob("out/**/.partial*")) and (tmp_path / "out/batch-report/part-0-of-1-sheet-1.jpg").exists()
    )
    plate, ball = (
        np.array(Image.open(PHOTO).resize((120, 80)), int),
        np.array(Image.open(tmp_path / "out/Straße #1-lit.png")),
    )
    change = np.abs(ball[..., :3] - plate).mean(2)
    assert change[52:62, 74:84].mean() > 3 * change[55:, :40].mean()
    assert json.loads((tmp_path / "out/deep/cube #.jpg.json").read_text())["sun_visibility"] < 0.3

    (tmp_path / "out/deep/cube #.jpg").unlink()
    assert batch(tmp_path, "jobs.csv")[1][:3] == ["skipped", "failed", "done"]


def test_outputs_never_collide_and_are_not_taken_for_photos(tmp_path):
    for name in ("a.jpg", "A.png", "a-lit.png", "b-lit.png", "b-lit.png.json", "notes.txt", "._a.jpg"):
        (tmp_path / name).touch()
    jobs = job_list.read(tmp_path, tmp_path, None, None, None)
    assert [job.output.name for job in jobs] == ["A-lit-2.png", "a-lit-lit.png", "a-lit-3.png"]
    (tmp_path / "jobs.csv").write_text(
        "photo,u,v,output\na.jpg,,,x\na.jpg,,,X.png\na.jpg,0,5,0,8\na.jpg,2,1\na.jpg,,,y.gif"
    )
    problems = [job.problem for job in job_list.read(tmp_path / "jobs.csv", tmp_path, None, None, None)]
    for problem, cause in zip(problems, ("", "earlier job", "more cells", "u must be", "must end in"), strict=True):
        assert cause in problem and bool(cause) == bool(problem)


def test_the_examples_run_and_a_shard_takes_its_part(tmp_path):
    for script, output in (("relight.py", "still.png"), ("bake_walk.py", "walk.blend")):
        status = python(tmp_path, EXAMPLES / script, "--", PHOTO, tmp_path / output)
        assert status.returncode == 0, status.stderr
    assert np.abs(np.array(Image.open(tmp_path / "still.png"), int)[..., :3] - Image.open(PHOTO)).max() > 30
    status = python(tmp_path, EXAMPLES / "edit_sheet.py", PHOTO, tmp_path / "sheet.jpg")
    assert status.returncode == 0 and Image.open(tmp_path / "sheet.jpg").width > 500, status.stderr

    shutil.copy(PHOTO, tmp_path / "z.jpg")
    status, results = batch(tmp_path, ".", "--model", "walk.blend", "--shard", "2/3")
    assert (status.returncode, results) == (0, ["done"]), status.stderr
    assert [path.name for path in tmp_path.glob("out/*.png")] == ["z-lit.png"]


def test_the_demo_shows_one_object_in_shade_and_one_in_sun(tmp_path):
    status = python(tmp_path, "-m", "soldnet.cli", "demo", "--width", 300, "--samples", 4)
    assert status.returncode == 0, status.stderr
    picture, photo = (
        np.array(Image.open(tmp_path / "out/demo" / name).convert("L"), int) for name in ("demo.png", "demo-photo.jpg")
    )
    shaded, sunlit = (picture[128:150, column - 10 : column + 10] for column in (81, 198))
    assert np.abs(picture - photo)[128:150, 71:91].mean() > 8 and np.percentile(sunlit, 90) > 1.4 * np.percentile(
        shaded, 90
    )
