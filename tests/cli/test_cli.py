import argparse
import io
import json
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from soldnet.cli import extension, main
from soldnet.cli.options import parse_point
from soldnet.cli.scratch import scratch_in
from soldnet.model_core import Estimator, SoldNetError, map_files, panorama
from soldnet.model_core.files import written_whole
from soldnet.model_core.formats.map_files import write_map


@pytest.fixture
def estimate(estimator, monkeypatch, tmp_path):
    """Run `soldnet estimate` into out/ of an empty working folder, reusing the loaded model."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Estimator, "load", lambda **options: estimator)
    return lambda *arguments: main(["estimate", "--out", "out", *map(str, arguments)])


def photo(name):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    sky_and_ground = np.array([[[120, 160, 230]], [[130, 120, 110]]], np.uint8)
    Image.fromarray(sky_and_ground).resize((160, 120)).save(path)
    return path


def report(folder):
    return json.loads(Path("out", folder, "lighting.json").read_text())


def listing(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_estimate_writes_what_the_api_gives(estimate, estimator):
    path = photo("grüne $(gasse).jpg")
    assert estimate(path, "--at", "0.2,0.9", "--at", "1,1", "--hfov", 50, "--pitch", -8, "--height", 32) == 0
    folder = Path("out", path.stem)
    assert listing(folder) == ["lighting.json", "point-1.exr", "point-2.exr", "preview.jpg"]
    written, scene = report(path.stem), estimator.estimate(path, hfov=50, pitch=-8)
    assert (written["version"], written["camera"]["hfov"], written["size"]) == (1, 50, [160, 120])
    assert written["sun"]["azimuth"] == pytest.approx(scene.sun.azimuth, abs=1e-3)
    for point in written["points"]:
        radiance = OpenEXR.File(str(folder / point["map"])).channels()["RGB"].pixels
        np.testing.assert_allclose(radiance, scene.at(point["u"], point["v"]).panorama(32), rtol=1e-3, atol=1e-5)


def test_estimate_writes_the_geometry_when_asked_and_leaves_no_stale_one(estimate, estimator):
    path = photo("field.jpg")
    assert estimate(path, "--geometry", "--height", 16) == 0
    files, geometry = report("field")["geometry"], estimator.estimate(path).geometry
    distance, normals = (OpenEXR.File(f"out/field/{files[name]}").channels()["RGB"].pixels for name in files)
    np.testing.assert_allclose(distance[..., 0], geometry.distance, rtol=1e-3)
    np.testing.assert_allclose(normals, geometry.normals, atol=1e-3)
    assert estimate(path, "--height", 16) == 0
    assert listing("out/field") == ["lighting.json", "point-1.exr", "preview.jpg"]


def test_estimate_reflects_a_panorama(estimate):
    radiance = np.ones((64, 128, 3), np.float32)
    radiance[20:32, 94:98, 1:] = 0.05
    map_files.write_map(Path("own.hdr"), radiance)
    assert estimate(photo("x.jpg"), "--reflect", "own.hdr", "--height", 128) == 0
    red, green, _ = map_files.read_map("out/x/point-1.exr")[52, 192]
    assert red > 5 * green
    assert estimate("x.jpg", "--reflect", "x.jpg") == 1


def test_a_bad_photo_is_reported_and_the_rest_go_on(estimate, capsys):
    Path("empty.jpg").touch()
    assert estimate("empty.jpg", "gone.jpg", photo("good.jpg")) == 1
    errors = capsys.readouterr().err
    assert "'empty.jpg': the file is empty" in errors and "'gone.jpg': No such file" in errors
    assert listing("out") == ["good"]


def test_photos_of_one_name_stay_apart_across_runs(estimate):
    photos = [photo(name) for name in ("a/x.jpg", "b/x.jpg", "a/x.png")]
    assert estimate(*photos[:2]) == estimate(photos[2], photos[1]) == 0
    assert [report(folder)["photo"] for folder in listing("out")] == [str(path.resolve()) for path in photos]


def test_a_rerun_replaces_only_its_own_files(estimate):
    estimate(photo("x.jpg"), "--at", "0,1", "--at", "1,1")
    Path("out/x/notes.txt").touch()
    estimate("x.jpg", "--format", "hdr")
    assert listing("out/x") == ["lighting.json", "notes.txt", "point-1.hdr", "preview.jpg"]


def test_inputs_and_other_folders_are_left_alone(estimate):
    estimate(photo("x.jpg"))
    Path("out/preview").mkdir()
    before = Path("out/x/preview.jpg").read_bytes()
    assert estimate("x.jpg", "out/x/preview.jpg", "--at", "0.1,0.6") == 0
    assert Path("out/x/preview.jpg").read_bytes() == before
    assert listing("out") == ["preview", "preview-2", "x", "x-2"] and not listing("out/preview")


def test_an_error_is_one_line_and_writes_nothing(tmp_path, capsys):
    assert main(["estimate", "x.jpg", "--out", str(tmp_path / "out"), "--weights", str(tmp_path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "weights" in line and not listing(tmp_path)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "soldnet.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "estimate" in result.stdout and "numpy" in imported and not imported & {"torch", "bpy", "lightning"}


@given(st.floats(-1, 2) | st.just(float("nan")), st.floats(-1, 2))
def test_points_parse_only_on_the_photo(u, v):
    if 0 <= u <= 1 and 0 <= v <= 1:
        assert parse_point(f"{u}, {v}") == (u, v)
    else:
        with pytest.raises(argparse.ArgumentTypeError):
            parse_point(f"{u},{v}")


@pytest.mark.parametrize("suffix", [".exr", ".hdr"])
def test_blender_reads_the_maps(tmp_path, suffix):
    bpy = pytest.importorskip("bpy")
    radiance = np.random.default_rng(0).uniform(0.5, 1, (16, 32, 3)).astype(np.float32)
    radiance[-1] = 0
    panorama.add_disc(radiance, panorama.to_direction(30, 40), 0.5, np.full(3, 1e4))
    write_map(tmp_path / f"map{suffix}", radiance)
    image = bpy.data.images.load(str(tmp_path / f"map{suffix}"))
    np.testing.assert_allclose(np.reshape(image.pixels, (16, 32, 4))[::-1, :, :3], radiance, rtol=0.01)
    bpy.data.images.remove(image)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "map.exr").write_text("old")
    with pytest.raises(OSError, match="full"), written_whole(tmp_path / "map.exr") as partial:
        partial.write_text("half")
        raise OSError("the disk is full")
    with pytest.raises(SoldNetError, match=r"\.exr or \.hdr"):
        write_map(tmp_path / "map.png", np.ones((2, 4, 3)))
    assert listing(tmp_path) == ["map.exr"] and (tmp_path / "map.exr").read_text() == "old"


@pytest.mark.parametrize("options", [[], ["--platform", "windows-x64"]])
def test_the_extension_passes_validation(tmp_path, wheels, options):
    bpy = pytest.importorskip("bpy")
    path = tmp_path / "soldnet.zip"
    assert main(["extension", "--out", str(path), *options]) == 0
    validator = Path(bpy.utils.system_resource("SCRIPTS"), "addons_core/bl_pkg/cli/blender_ext.py")
    subprocess.run([sys.executable, validator, "validate", path], check=True)
    with zipfile.ZipFile(path) as archive:
        names, manifest = set(archive.namelist()), tomllib.loads(archive.read(extension.MANIFEST).decode())
    bundled = {name.removeprefix("./") for name in manifest.get("wheels", [])}
    assert bundled == ({f"wheels/{wheel.name}" for wheel in wheels.iterdir()} if options else set())
    assert {extension.BACKBONE, "model_core/weights/estimator.safetensors", *bundled} <= names
    tops = {name.split("/")[0] for name in names - bundled}
    assert tops == {"__init__.py", "LICENSE", "pyproject.toml", extension.MANIFEST, "model_core", "soldnet_addon"}
    assert manifest["version"] == tomllib.loads((extension.ROOT / "pyproject.toml").read_text())["project"]["version"]


def test_a_missing_extra_is_named(tmp_path):
    script = "import sys; sys.modules['bpy'] = None; from soldnet.cli import main; sys.exit(main(['demo']))"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (1, "soldnet: This command needs bpy: pip install bpy\n")


@pytest.mark.parametrize("name", ["写真", "caf\udce9"])
def test_any_name_can_be_printed_to_any_stream(estimate, monkeypatch, name):
    if sys.platform != "linux" and "\udce9" in name:
        pytest.skip("only Linux has file names that are not text")
    for stream in ("stdout", "stderr"):
        monkeypatch.setattr(sys, stream, io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert estimate(photo(f"{name}.jpg"), f"{name}.png", "--height", 8, "--out", name) == 1
    assert listing(name) == [name] and "point-1.exr" in listing(Path(name, name))
    assert all(ascii(name)[1:-1].encode() in stream.buffer.getvalue() for stream in (sys.stdout, sys.stderr))


def test_a_rerun_clears_what_a_killed_run_left_and_not_a_live_runs_files(estimate):
    script = "import os, pathlib; from soldnet.cli.scratch import *\nwith scratch_in(Path('out')) as f: os._exit(0)"
    subprocess.run([sys.executable, "-c", script], check=True)
    Path("out/.partial-0_earlie/result").mkdir(parents=True)
    with scratch_in(Path("out")) as live:
        assert estimate(photo("x.jpg"), "--height", 8) == 0
        assert listing("out") == [live.name, f"{live.name}.lock", "x"]
    assert listing("out") == ["x"]
