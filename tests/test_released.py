"""What release 0.2.0 stored opens whole. tests/data/released/make.py made the files."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from soldnet.cli import main
from soldnet.model_core import Estimator, panorama
from soldnet.model_core.formats.map_files import read_map
from soldnet.training.data import samples, shards

RELEASED = Path(__file__).parent / "data" / "released"
PHOTO = RELEASED.parent / "street.jpg"


def test_its_weights_give_the_light_that_they_gave():
    then = json.loads((RELEASED / "weights.json").read_text())
    scene = Estimator.load(RELEASED / "weights", "cpu").estimate(PHOTO)
    lights = scene.at_points(then["points"])
    assert [scene.camera.hfov, scene.camera.pitch, scene.camera.roll] == pytest.approx(then["camera"], abs=0.2)
    assert panorama.angle_between(scene.sun.direction, np.array(then["sun_direction"])) < 1
    assert scene.sunny == pytest.approx(then["sunny"], abs=0.01)
    assert scene.sun.irradiance == pytest.approx(then["sun_irradiance"], rel=0.03)
    assert [light.sun_visibility for light in lights] == pytest.approx(then["sun_visibility"], abs=0.02)
    irradiance = [light.irradiance(np.vstack([np.eye(3), -np.eye(3)])) for light in lights]
    np.testing.assert_allclose(irradiance, then["irradiance"], rtol=0.05)


def test_its_shards_give_training_samples_with_every_label():
    cities, panoramas = (shards.read_all(RELEASED / "dataset", "train", name) for name in ("city-*", "real-*"))
    assert (len(cities), len(panoramas)) == (2, 1)
    batch = samples.Pictures(cities, panoramas, 48).batch(np.random.default_rng(0), 12)
    assert len({file for _, file in batch}) == 2
    for sample, _ in batch:
        assert sample["image"].std() > 1 and all(np.isfinite(value).all() for value in sample.values())
    for label in ("has_direction", "has_weather", "has_light", "has_point", "has_probe", "sunlit_weight"):
        assert any(sample[label].any() for sample, _ in batch), label


def keys(value, prefix=""):
    """The dotted names of all that a JSON value holds."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, prefix)}
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in keys(item, f"{prefix}.{name}")}
    return {prefix}


def test_its_lighting_json_keeps_its_keys_and_its_folder(released_results, estimator, monkeypatch):
    folder = released_results / "lighting" / "street"
    then = json.loads((folder / "lighting.json").read_text())
    assert [read_map(folder / point["map"]).shape for point in then["points"]] == [(16, 32, 3)] * 2
    monkeypatch.setattr(Estimator, "load", lambda *arguments, **options: estimator)
    assert main(["estimate", then["photo"], "--height", "16", "--out", str(folder.parent)]) == 0
    now = json.loads((folder / "lighting.json").read_text())
    assert list(folder.parent.iterdir()) == [folder] and not (folder / "point-2.exr").exists()
    assert keys(then) <= keys(now) and (now["version"], now["size"]) == (1, then["size"])


def test_its_finished_batch_jobs_stay_finished(released_results, capsys):
    pytest.importorskip("bpy")
    out = released_results / "renders"
    before = [(out / name).read_bytes() for name in ("street-lit.png", "tent.jpg")]
    options = ["--out", str(out), "--samples", "1", "--max-side", "64"]
    assert main(["batch", str(released_results / "jobs.csv"), *options]) == 0
    assert "0 done, 2 skipped" in capsys.readouterr().out
    assert [(out / name).read_bytes() for name in ("street-lit.png", "tent.jpg")] == before


@pytest.fixture
def released_results(tmp_path):
    """The results beside their inputs, with the paths and times that they would have had here."""
    folder = shutil.copytree(RELEASED / "results", tmp_path.resolve() / "results")
    shutil.copy(PHOTO, folder)
    for path in folder.rglob("*.json"):
        path.write_text(path.read_text().replace("FOLDER/", json.dumps(f"{folder}{os.sep}")[1:-1]))
    for name, _, time in json.loads((folder / "renders" / "tent.jpg.json").read_text())["made_from"][:2]:
        os.utime(name, ns=(time, time))
    for path in (folder / "tent.mtl", *folder.glob("renders/*")):
        os.utime(path, ns=(time, time))
    return folder
