"""The installer, run with the real pip against a folder of tiny stand-in wheels."""

import os
import sys
import time
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from soldnet.model_core import SoldNetError, requirements
from soldnet.model_core.worker import launch

pytest.importorskip("bpy")
import bpy
from soldnet.soldnet_addon import api, preferences
from soldnet.soldnet_addon.install import builds, installation, packages
from soldnet.soldnet_addon.ui import install as buttons


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(installation, "detect_build", lambda cpu_only: builds.choose_build("Linux", "x86_64", "470.82"))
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
    job = install(folder)
    assert job.error is None and "driver 470 is too old" in job.note
    assert contents(folder) == ["install.log", "py"] and not (folder / "old").exists()
    monkeypatch.setattr(sys, "path", [])
    assert set(packages.locate(folder).values()) == {folder}
    assert set(packages.locate(folder.parent).values()) == {None}


def test_the_packages_that_0_2_0_installed_are_found(tmp_path, monkeypatch):
    released = tmp_path / "py{}{}".format(*sys.version_info)
    for module in ("torch", "safetensors", "PIL", "pillow_heif", "OpenEXR", "ephem", "pygeomag"):
        (released / module).mkdir(parents=True)
        (released / module / "__init__.py").touch()
    monkeypatch.setattr(sys, "path", [])
    assert set(packages.locate(packages.folder_in(tmp_path)).values()) == {released}


def test_a_missing_wheel_leaves_nothing(folder, wheels):
    next(wheels.glob("ephem-*")).unlink()
    assert "ephem" in install(folder).error
    assert contents(folder) == ["install.log"]


@pytest.mark.parametrize(
    ("module", "body", "message"),
    [
        ("torch", "raise OSError('a library failed to load')", "a library failed to load"),
        ("torch", "error = OSError('c10.dll'); error.winerror = 1114; raise error", "Visual C++ Redistributable"),
        ("pillow_heif", "import sys; sys.modules['_pillow_heif'] = None", "_pillow_heif"),  # it still imports
    ],
)
def test_packages_that_do_not_work_leave_the_old_ones(folder, wheels, module, body, message):
    (folder / "old").mkdir(parents=True)
    with zipfile.ZipFile(next(wheels.glob(f"{module}-*")), "a") as wheel:
        wheel.writestr(f"{module}/body.py", body)
    assert message in install(folder).error
    assert contents(folder) == ["install.log", "py"] and [path.name for path in folder.iterdir()] == ["old"]


def test_a_swap_that_is_refused_half_way_leaves_the_old_packages(folder, wheels, monkeypatch):
    def rename(path, target):
        if path.name == "new":
            raise PermissionError("Access is denied")
        os.rename(path, target)  # noqa: PTH104

    (folder / "old").mkdir(parents=True)
    monkeypatch.setattr(Path, "rename", rename)
    assert "in use" in install(folder).error
    assert contents(folder) == ["install.log", "py"] and (folder / "old").exists()


def test_no_worker_runs_while_the_packages_are_replaced(folder, wheels, monkeypatch):
    workers, start = [], launch.start
    monkeypatch.setattr(launch, "start", lambda *arguments: workers.append(start(*arguments)) or workers[-1])
    monkeypatch.setattr(preferences, "packages_folder", lambda: folder)
    monkeypatch.delenv("SOLDNET_PYTHON", raising=False)
    photo = Path(__file__).parents[1] / "data" / "street.jpg"
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    with api.enabled():
        api.load_photo(bpy.context.scene, photo)
        assert workers[0].poll() is None and not buttons.needs_attention()
        job = buttons.SOLDNET_OT_install_packages.start()
        assert workers[0].poll() is not None and buttons.needs_attention()
        with pytest.raises(SoldNetError, match="being installed"):
            api.load_photo(bpy.context.scene, photo)
        job.cancel()
        job.join()
        assert len(workers) == 1 and not preferences.packages_missing()


def test_a_home_too_deep_for_windows_is_left_unless_it_has_the_packages(tmp_path, monkeypatch):
    name = "py{}{}".format(*sys.version_info)
    shallow, deep = Path("home"), tmp_path / ("x" * packages.LONGEST_HOME)
    assert packages.folder_in(deep) == deep / name
    monkeypatch.setattr(packages, "sys", SimpleNamespace(platform="win32", version_info=sys.version_info))
    monkeypatch.setenv("LOCALAPPDATA", "Local")
    assert packages.folder_in(shallow) == shallow / name
    assert packages.folder_in(deep) == Path("Local", "SOLD-Net", name)
    (deep / name).mkdir(parents=True)
    assert packages.folder_in(deep) == deep / name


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
    ("system", "gpus", "tag", "note"),
    [
        ("Linux", "", "cpu", ""),
        ("Windows", "", None, ""),
        ("Linux", "NVIDIA-SMI has failed", "cpu", "does not answer"),
        ("Windows", "516.94, 7.5\r\n", None, "Update it to 528"),
        ("Windows", "576.02, 12.0", None, "Update it to 580"),
        ("Linux", "470.82, 3.5", "cpu", "card is too old"),
        ("Windows", "560.94, 8.6", "cu126", ""),
        ("Linux", "580.65.06, 6.1", "cu126", ""),
        ("Windows", "581.15, 12.0\n581.15, 8.6", "cu132", ""),
        ("Darwin", "", None, ""),
    ],
)
def test_the_build_suits_the_computer_and_an_unused_card_is_explained(system, gpus, tag, note):
    build = builds.choose_build(system, "arm64", gpus)
    assert build.tag == tag and note in build.note and bool(note) == bool(build.note)
    assert requirements.torch_arguments(tag)[-1].endswith(tag or requirements.TORCH_VERSION)


def test_old_cards_get_the_last_pytorch_that_was_built_for_them():
    assert requirements.torch_arguments(builds.CUDA_12.tag)[-1] == "torch==2.14.1+cu126"


def test_a_driver_that_knows_no_capabilities_is_still_noticed(tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text('#!/bin/sh\ncase $1 in *compute_cap*) echo "not a valid field"; exit 2;; esac\necho 471.11')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(builds.platform, "system", lambda: "Windows")
    assert "driver 471 is too old" in builds.detect_build(cpu_only=False).note
    assert not builds.detect_build(cpu_only=True).note


def test_intel_macs_are_told_why():
    with pytest.raises(SoldNetError, match="Intel Macs"):
        builds.choose_build("Darwin", "x86_64", "")
