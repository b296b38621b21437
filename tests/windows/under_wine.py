"""The product on Windows, as far as Wine shows it. `./run test-windows` runs this; its name keeps it out of CI."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image
from soldnet.cli import extension, main

STREET = Path(__file__).parents[1] / "data" / "street.jpg"
CLICKS = Path(__file__).with_name("clicks.py")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("zip") / "soldnet.zip"
    extension.build(path)
    return path


@pytest.fixture(scope="module")
def unzipped(archive, windows):
    """Variables for a Python that has the `soldnet` package, with its backbone, and nothing that the worker needs."""
    package = archive.with_name("soldnet")
    with zipfile.ZipFile(archive) as content:
        content.extractall(package)
    for name in ("cli", "training"):
        shutil.copytree(extension.ROOT / name, package / name)
    return {"PYTHONPATH": windows.path(package.parent)}


@pytest.fixture
def photo(tmp_path, windows):
    """A HEIC with a name that Windows' usual code page lacks, for a Blender that has no extension yet."""
    shutil.rmtree(windows.blender_folder, ignore_errors=True)
    pillow_heif.from_pillow(Image.open(STREET)).save(path := tmp_path / "写真.heic", quality=95)
    return path


def click(windows, estimator, archive, photo, *options):
    """Check the three clicks and a render, and return the folder that the worker took its packages from."""
    report = photo.with_name("report.json")
    result = windows.python("-u", CLICKS, archive, photo, report, *options)
    assert report.exists(), result.stdout
    facts, sun = json.loads(report.read_text()), estimator.estimate(photo).at(0.5, 0.8).sun
    assert facts["sun"] == pytest.approx([sun.azimuth, sun.elevation], abs=0.5)
    render = Image.open(f"{report}.png").convert("RGB")
    difference = np.abs(np.array(render, float) - np.array(Image.open(STREET)))
    assert np.median(difference) < 4 and difference.max() > 50  # the photo, and a cube in it
    longest = max(len(str(path.relative_to(windows.blender_folder))) for path in windows.blender_folder.rglob("*"))
    (packages,) = facts["packages"]
    assert packages.lower().startswith("c:\\users\\a-twenty-letter-name\\appdata\\roaming\\blender foundation\\")
    assert packages.index("Blender\\") + longest < 260
    return packages


def test_the_path_limit_is_on(windows):
    result = windows.python("-I", "-c", "import os; os.makedirs('C:/' + 'deep/' * 60)")
    assert result.returncode and "too long" in result.stdout


def test_the_installer_the_clicks_and_the_command_line(windows, estimator, archive, unzipped, photo, tmp_path):
    packages = click(windows, estimator, archive, photo, "install")
    assert packages.endswith("\\soldnet\\py311")

    jpeg = Path(shutil.copy(STREET, tmp_path / "写真.jpg"))
    path = f"{unzipped['PYTHONPATH']};{packages}"
    result = windows.python("-m", "soldnet.cli", "estimate", jpeg, "--out", tmp_path / "windows", PYTHONPATH=path)
    assert result.returncode == 0, result.stdout
    assert main(["estimate", str(jpeg), "--out", str(tmp_path / "here")]) == 0
    theirs, ours = (json.loads((tmp_path / name / "写真/lighting.json").read_bytes()) for name in ("windows", "here"))
    for angle in ("azimuth", "elevation"):
        assert theirs["sun"][angle] == pytest.approx(ours["sun"][angle], abs=0.1)


def test_the_offline_zip(windows, estimator, downloads, photo, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", (downloads / "wheels").as_uri())
    extension.build(archive := tmp_path / "offline.zip", "windows-x64")
    assert click(windows, estimator, archive, photo).endswith("\\.local\\lib\\python3.11\\site-packages")


def test_a_missing_runtime_is_named(windows, unzipped):
    script = "from soldnet.model_core.worker import launch; launch.require_runtime()"
    assert windows.python("-c", script, **unzipped).returncode == 0
    overrides = windows.variables["WINEDLLOVERRIDES"] + ";msvcp140_atomic_wait=d"
    assert "vc_redist.x64.exe" in windows.python("-c", script, WINEDLLOVERRIDES=overrides, **unzipped).stdout
