"""What is rendered with bpy as a module, whose version pip chooses: the training data and the demo."""

import subprocess
import sys

import bpy
import numpy as np
import pytest
from PIL import Image
from soldnet.model_core import Sun
from soldnet.training.city.materials import plain
from soldnet.training.city.studio import Studio


def test_a_probe_keeps_the_suns_light_apart_from_the_skys(tmp_path):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    studio = Studio(tmp_path)
    bpy.ops.mesh.primitive_plane_add(size=1000)
    bpy.context.object.data.materials.append(plain((0.5, 0.5, 0.5), roughness=1))
    studio.light(np.full((16, 64, 3), (0, 0, 1), np.float32), Sun(0, 90, np.array([np.pi, 0, 0]), 0.5))
    sky_lit, sun_lit, silhouette = studio.probe(np.array([0, 0, 0.25]), 0)
    assert sky_lit[48:].mean((0, 1)) == pytest.approx([0, 0, 0.5], abs=0.05)
    assert sun_lit[48:].mean((0, 1)) == pytest.approx([0.5, 0, 0], abs=0.05)
    assert not silhouette[:30].any() and silhouette[34:].all()


def test_the_demo_adds_objects_to_its_photo_quietly(tmp_path):
    command = [sys.executable, "-m", "soldnet.cli", "demo", "--out", tmp_path, "--width", "120", "--samples", "4"]
    ends_cleanly = bpy.app.version >= (4, 3)  # see conftest.py
    printed = subprocess.run(command, capture_output=True, text=True, check=ends_cleanly).stdout
    photo, picture = (
        np.array(Image.open(tmp_path / name).convert("L"), int) for name in ("demo-photo.jpg", "demo.png")
    )
    changed = np.abs(photo - picture) > 12
    assert 0.01 < changed.mean() < 0.3 and not changed[:20].any() and len(printed.splitlines()) < 6
