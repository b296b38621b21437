"""The installer, run with the real pip against a folder of tiny stand-in wheels."""

import os
import sys
import time
import zipfile

import pytest
from soldnet.model_core import SoldNetError, requirements

pytest.importorskip("bpy")
from soldnet.soldnet_addon.install import builds, installation, packages


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(installation, "detect_build", lambda: builds.CPU)
    return tmp_path / "home é & $x" / "py"


def install(folder):
    job = installation.Installation(folder)
    job.start()
    job.join()
    return job


def contents(folder):
    return sorted(path.name for path in folder.parent.iterdir())


def test_an_install_is_found_and_replaces_the_last(folder, wheels, monkeypatch):
    (folder / "old").mkdir(parents=True)
    abandoned = folder.parent / f"{installation.STAGING_PREFIX}crashed"
    abandoned.mkdir()
    os.utime(abandoned, (0, 0))
    assert install(folder).error is None
    assert contents(folder) == ["install.log", "py"] and not (folder / "old").exists()
    monkeypatch.setattr(sys, "path", [])
    assert set(packages.locate(folder).values()) == {folder}
    assert set(packages.locate(folder.parent).values()) == {None}


def test_a_missing_wheel_leaves_nothing(folder, wheels):
    next(wheels.glob("ephem-*")).unlink()
    assert "ephem" in install(folder).error
    assert contents(folder) == ["install.log"]


def test_packages_that_do_not_import_leave_the_old_ones(folder, wheels):
    (folder / "old").mkdir(parents=True)
    with zipfile.ZipFile(next(wheels.glob("torch-*")), "a") as wheel:
        wheel.writestr("torch/body.py", "raise OSError('a library failed to load')")
    assert "a library failed to load" in install(folder).error
    assert contents(folder) == ["install.log", "py"] and [path.name for path in folder.iterdir()] == ["old"]


def test_cancelling_leaves_nothing(folder, wheels):
    with zipfile.ZipFile(next(wheels.glob("torch-*")), "a") as wheel:
        wheel.writestr("torch/body.py", "import time; time.sleep(600)")
    job = installation.Installation(folder)
    job.start()
    while job.is_alive() and job.progress()[0] < 0.9:
        time.sleep(0.05)
    job.cancel()
    job.join()
    assert job.error is None and contents(folder) == ["install.log"]


@pytest.mark.parametrize(
    ("system", "gpus", "tag"),
    [
        ("Linux", "", "cpu"),
        ("Linux", "NVIDIA-SMI has failed", "cpu"),
        ("Windows", "470.82, 7.5", "cpu"),
        ("Windows", "560.94, 8.6", "cu126"),
        ("Linux", "580.65.06, 6.1", "cu126"),
        ("Windows", "581.15, 12.0\n581.15, 8.6", "cu130"),
        ("Darwin", "", None),
    ],
)
def test_the_build_suits_the_computer(system, gpus, tag):
    assert builds.choose_build(system, "arm64", gpus).tag == tag
    assert requirements.torch_arguments(tag)[-1].endswith(tag or requirements.TORCH_VERSION)


def test_intel_macs_are_told_why():
    with pytest.raises(SoldNetError, match="Intel Macs"):
        builds.choose_build("Darwin", "x86_64", "")
