"""`soldnet batch`, run as a user would."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from soldnet.cli.batch import supervisor
from soldnet.cli.batch.pictures import is_whole
from soldnet.model_core import SoldNetError

pytest.importorskip("bpy")
PHOTO = Path(__file__).parents[1] / "data" / "street.jpg"
CUBE = "".join(f"v {x} {y} {z}\n" for x in (0, 1) for y in (0, 1) for z in (0, 1))
CUBE += "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n"
COMMAND = [sys.executable, "-m", "soldnet.cli", "batch", "--out", "out", "--samples", "2", "--max-side", "120"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's file names and /proc")


def statuses(folder):
    return [job["status"] for job in json.loads(next(folder.glob("out/batch-report/*.json")).read_text())["jobs"]]


def batch(folder, *arguments, **options):
    status = subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, text=True, timeout=600, **options)
    assert "Traceback" not in status.stderr, status.stderr
    return status, statuses(folder)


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


def children(process):
    return [int(one) for path in Path(f"/proc/{process}/task").glob("*/children") for one in path.read_text().split()]


def workers(process):
    with suppress(OSError):  # a child that has just ended
        return [one for one in children(process) if b"worker" in Path(f"/proc/{one}/cmdline").read_bytes()]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


@on_linux
def test_it_outlives_a_crash_a_killed_worker_and_odd_names(tmp_path):
    names = ["a", "b" * 250, os.fsdecode(b"caf\xe9"), "写真"]
    for name in names:
        shutil.copy(PHOTO, tmp_path / f"{name}.jpg")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    with subprocess.Popen([*COMMAND, "."], cwd=tmp_path, env=ascii_only, stderr=subprocess.PIPE, text=True) as run:
        (first,) = wait_for(lambda: children(run.pid))
        wait_for(lambda: workers(first))
        os.kill(first, signal.SIGSEGV)
        (second,) = wait_for(lambda: set(children(run.pid)) - {first})
        os.kill(wait_for(lambda: workers(second))[0], signal.SIGKILL)
        errors = run.communicate(timeout=600)[1]
    assert statuses(tmp_path) == ["failed", "done", "done", "done"], errors
    assert "killed" in errors and len(errors.splitlines()) == 1
    assert len(list(tmp_path.glob("out/*.png"))) == 3 and not list(tmp_path.glob("out/.partial*"))


@on_linux
@pytest.mark.parametrize(("minutes", "limit", "message"), [(0.04, None, "Blender hung"), (15, 0.02, "time limit")])
def test_a_blender_that_hangs_fails_one_job(tmp_path, monkeypatch, minutes, limit, message):
    os.mkfifo(model := tmp_path / "never.obj")  # opening it waits for ever
    with supervisor.Blender(tmp_path / "log", None, limit) as blender:
        with monkeypatch.context() as patch, pytest.raises(SoldNetError, match=message):
            patch.setattr(supervisor, "IDLE_MINUTES", minutes)
            blender.loads(model)
        assert limit or blender.loads(None) == {}


def test_layers_go_into_one_exr_whose_main_picture_is_the_render(tmp_path):
    import OpenEXR
    from soldnet.model_core.photo import read_photo

    shutil.copy(PHOTO, tmp_path / "street.jpg")
    (tmp_path / "jobs.csv").write_text("photo,output\nstreet.jpg,\nstreet.jpg,flat.png\n")
    status, results = batch(tmp_path, "jobs.csv", "--layers")
    assert results == ["done", "failed"] and "must end in .exr" in status.stderr
    layers = OpenEXR.File(str(path := tmp_path / "out/street-lit.exr")).channels()
    assert {"beauty", "plate", "objects", "shadow", "sun", "sky"} <= set(layers)
    shown, beauty = read_photo(path).pixels[..., 1], layers["beauty"].pixels[..., 1].clip(0, 1) ** (1 / 2.2)
    assert np.corrcoef(shown.ravel(), beauty.ravel())[0, 1] > 0.99
    assert batch(tmp_path, "jobs.csv", "--layers")[1][0] == "skipped"


def test_a_movie_is_tracked_rendered_and_not_done_twice(tmp_path):
    import bpy
    import shots

    frames = tmp_path / "frames"
    frames.mkdir()
    first = shots.save(frames, map(shots.frame, shots.views(4, pan=8)))
    shots.encode(first, 4, fps=30).rename(tmp_path / "pan #1.mp4")
    assert batch(tmp_path, ".")[1] == ["done"] and batch(tmp_path, ".")[1] == ["skipped"]
    clip = bpy.data.movieclips.load(str(output := tmp_path / "out" / "pan #1-lit.mp4"))
    assert (tuple(clip.size), clip.frame_duration, clip.fps) == ((120, 80), 4, 30)
    bpy.data.movieclips.remove(clip)
    assert is_whole(output)
    output.write_bytes(output.read_bytes()[:-20])
    assert not is_whole(output)
