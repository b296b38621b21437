"""What a batch keeps, redoes and refuses. A stand-in takes Blender's place, so these are quick."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from soldnet.cli import main
from soldnet.cli.batch import job_list, pictures, supervisor
from soldnet.cli.batch.digests import Digests
from soldnet.cli.batch.job_list import Job
from soldnet.cli.batch.outputs import Outputs, identity
from soldnet.model_core import Sun

OUTPUT, RESULT = Path("out/a-lit.png"), Path("out/a-lit.png.json")


def picture(path, seed=0):
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(256, size=(24, 32, 3), dtype=np.uint8)
    if path.suffix == ".exr":
        OpenEXR.File({}, {"RGB": pixels.astype(np.float32)}).write(str(path))
    else:
        Image.fromarray(pixels).save(path)
    return path


def loads(blender, model):
    """A model here is a list of the files that it loads."""
    paths = [model, *(model.parent / name for name in model.read_text().split())] if model else []
    return {str(path.resolve()): Digests().of(path) for path in paths}


def render(blender, job, path):
    picture(path, seed=list(job.photo.read_bytes()))
    return supervisor.Rendered((0.5, 0.8), Sun(0, 40, np.ones(3), 0.5), 1, "", loads(blender, job.model))


@pytest.fixture
def batch(tmp_path, monkeypatch):
    """Run a batch into out/, and return its jobs' statuses. in/a.jpg is there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SOLDNET_WEIGHTS", raising=False)
    monkeypatch.setattr(supervisor.Blender, "render", render)
    monkeypatch.setattr(supervisor.Blender, "loads", loads)
    picture("in/a.jpg")

    def run(source="in", *options, shard="0/1"):
        status = main(["batch", str(source), "--out", "out", "--shard", shard, *map(str, options)])
        jobs = json.loads(Path(f"out/batch-report/part-{shard.replace('/', '-of-')}.json").read_text())["jobs"]
        assert status == any(job["status"] == "failed" for job in jobs) and not list(Path("out").rglob(".partial*"))
        return [job.get("error") or job["status"] for job in jobs]

    return run


def renders():
    return {path.name: path.read_bytes() for path in Path("out").glob("*.png")}


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])


def test_outputs_never_collide_and_are_not_taken_for_photos(tmp_path):
    for name in ("a.jpg", "A.png", "a-lit.png", "b-lit.png", "b-lit.png.json", "notes.txt", "._a.jpg"):
        (tmp_path / name).touch()
    planned = Outputs(job_list.read(tmp_path, tmp_path, Job()), tmp_path, tmp_path).planned
    assert [output.name for _, output in planned] == ["A-lit-2.png", "a-lit-lit.png", "a-lit-3.png"]
    table = tmp_path / "jobs.csv"
    table.write_text("photo,u,v,output\na.jpg,,,x\na.jpg,,,X.png\na.jpg,0,5,0,8\na.jpg,2,1\na.jpg,,,y.gif")
    planned = Outputs(job_list.read(table, tmp_path, Job()), tmp_path, table).planned
    for (job, _), cause in zip(planned, ("", "earlier job", "more cells", "u must be", "must end in"), strict=True):
        assert cause in job.problem and bool(cause) == bool(job.problem)


STEMS = st.sampled_from(["a", "A", "a-lit", "A-LIT-2", "\u00e9", "e\u0301", "x" * 240, "x" * 241])


@given(st.lists(st.tuples(STEMS, st.none() | STEMS), min_size=1, max_size=8))
def test_no_two_jobs_share_an_output_on_any_file_system(names):
    out = Path("no such folder")
    jobs = [Job(photo=out / f"{photo}.png", output=output and out / output) for photo, output in names]
    planned = Outputs(jobs, out, out).planned
    outputs = [identity(output) for job, output in planned if not job.problem]
    assert len(set(outputs)) == len(outputs) and not set(outputs) & {identity(job.photo) for job in jobs}
    assert not any(job.problem for job, _ in planned if not job.output)


@pytest.mark.parametrize("first_is_gone", [False, True])
def test_another_photos_render_is_never_replaced(batch, first_is_gone):
    assert batch() == ["done"]
    first = renders()
    if first_is_gone:
        shutil.rmtree("in")
    picture("day2/a.jpg", 1)
    assert batch("day2") == ["done"] and batch("day2") == ["skipped"]
    Path("jobs.csv").write_text("photo,output\nday2/a.jpg,a-lit.png")
    assert "render of another photo" in batch("jobs.csv")[0]
    assert sorted(renders()) == ["a-lit-2.png", "a-lit.png"] and renders()["a-lit.png"] == first["a-lit.png"]


def test_a_copied_project_is_finished_and_a_copied_photo_is_another(batch, monkeypatch):
    batch()
    for folder in ("in", "out"):
        shutil.copytree(folder, Path("copy", folder))
    assert batch("copy/in") == ["done"] and len(renders()) == 2
    monkeypatch.chdir("copy")
    assert batch() == ["skipped"]


def test_a_run_that_takes_the_name_during_a_render_keeps_it(batch, monkeypatch):
    def overtaken(blender, job, path):
        monkeypatch.setattr(supervisor.Blender, "render", render)
        assert main(["batch", str(picture("day2/a.jpg", 1).parent), "--out", "out"]) == 0
        return render(blender, job, path)

    monkeypatch.setattr(supervisor.Blender, "render", overtaken)
    assert batch() == ["done"] and len(set(renders().values())) == 2
    assert batch() == batch("day2") == ["skipped"]


def test_shards_agree_on_names_in_any_order_and_new_photos_leave_them(batch):
    picture("in/a.png", 1), picture("in/a.tif", 2)
    assert [batch(shard=f"{index}/3") for index in (2, 0, 1)] == [["done"]] * 3
    before = renders()
    picture("in/a.bmp", 3)
    assert batch() == ["done", "skipped", "skipped", "skipped"] and before.items() < renders().items()


@pytest.mark.parametrize("suffix", pictures.FORMATS)
def test_a_cut_off_picture_is_not_whole(tmp_path, suffix):
    path = picture(tmp_path / f"a{suffix}")
    assert pictures.is_whole(path)
    for share in (0.98, 0.5, 0.02, 0):
        cut(path, int(path.stat().st_size * share))
        assert not pictures.is_whole(path)


def test_a_cut_off_write_fails_and_keeps_the_earlier_render(batch, monkeypatch):
    def full_disk(blender, job, path):
        rendered = render(blender, job, path)
        cut(path, 500)
        return rendered

    batch()
    before = renders()
    monkeypatch.setattr(supervisor.Blender, "render", full_disk)
    assert "written whole" in batch("in", "--samples", 3)[0] and renders() == before


@pytest.mark.parametrize(("path", "length"), [(OUTPUT, 0), (OUTPUT, 900), (RESULT, 0), (RESULT, 9), (RESULT, 200)])
def test_a_cut_off_render_or_result_is_done_again(batch, path, length):
    batch()
    before = renders()
    cut(path, length)
    assert batch() == ["done"] and renders() == before and batch() == ["skipped"]


def test_a_cut_off_result_still_guards_its_render(batch):
    batch()
    cut(RESULT, 200)
    assert batch(picture("day2/a.jpg", 1).parent) == ["done"] and len(renders()) == 2


def test_a_retouched_render_and_a_newer_result_are_left_alone(batch):
    batch()
    retouched = picture(OUTPUT, 5).read_bytes()
    assert batch() == ["skipped"] and "edited since" in batch("in", "--samples", 3)[0]
    RESULT.write_text(RESULT.read_text().replace('"version": 2', '"version": 3'))
    assert "newer SOLD-Net" in batch()[0] and OUTPUT.read_bytes() == retouched


def test_every_change_of_content_redoes_a_job_and_a_move_does_not(batch):
    Path("in/weights").mkdir()
    files = {"model.obj": "skin.1 tile.<UDIM>.1 late.1", "skin.1": "a", "tile.1001.1": "a", "weights/a.safetensors": ""}
    for name, text in files.items():
        Path("in", name).write_text(text)

    def run(folder="in", *options):
        return batch(folder, "--model", f"{folder}/model.obj", "--weights", f"{folder}/weights", *options)

    assert run() == ["done"]
    for name in ("skin.1", "tile.1001.1", "tile.1002.1", "late.1", "weights/a.safetensors", "a.jpg"):
        path = Path("in", name)
        path.touch()
        status = path.stat()
        path.write_text("b")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert run() == ["done"] and run() == ["skipped"], name
    shutil.copytree("in", "moved", copy_function=shutil.copyfile), shutil.rmtree("in")
    assert run("moved") == ["skipped"]
    for option in (("--samples", 3), ("--max-side", 99), ("--height", 2), ("--at", "0.1,0.9")):
        assert run("moved", *option) == ["done"] and run("moved") == ["done"]
    assert list(renders()) == ["a-lit.png"]


@pytest.mark.parametrize("change", ["", "render", "texture", "status"])
def test_a_result_of_version_1_is_judged_by_dates(batch, change):
    Path("model.obj").write_text("skin.1"), Path("skin.1").write_text("a"), picture(OUTPUT)
    files = [Path("in/a.jpg").resolve(), Path("model.obj").resolve()]
    stamps = [[str(path), path.stat().st_size, path.stat().st_mtime_ns] for path in files]
    result = {"version": 1, "job": "a.jpg", "photo": "in/a.jpg", "output": str(OUTPUT)}
    result |= {"made_from": [*stamps, "", None, None, 32, None], "status": "started" if change == "status" else "done"}
    RESULT.write_text(json.dumps(result, indent=2))
    if change == "render":
        cut(OUTPUT, 900)
    if change == "texture":
        os.utime("skin.1", (RESULT.stat().st_mtime + 5,) * 2)
    assert batch("in", "--model", "model.obj") == ["done" if change else "skipped"]
    assert json.loads(RESULT.read_text())["version"] == 2 and batch("in", "--model", "model.obj") == ["skipped"]
