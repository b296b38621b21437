"""The built zip, installed into a clean Blender profile with no network."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from soldnet.cli import extension
from soldnet.model_core import panorama

pytest.importorskip("bpy")
CAMERAS = [(0, -4), (70, -20), (200, 5), (-110, -10)]  # heading to the right of Y, and pitch

SCRIPT = """
import json, sys
from math import radians
import bpy, addon_utils, numpy as np
from mathutils import Vector

archive, photo, cameras = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
addon_utils._is_first_reset()
report = {"warnings": addon_utils._extensions_warnings_get(), "renders": []}
scene, camera = bpy.context.scene, bpy.context.scene.camera
bpy.data.objects.remove(bpy.data.objects["Cube"])
camera.data.background_images.new().image = bpy.data.images.load(photo)
camera.data.angle, camera.location = radians(65), (0, 0, 1.6)
meter = bpy.data.objects.new("Meter", bpy.data.cameras.new("Meter"))
scene.collection.objects.link(meter)
meter.data.type, meter.data.ortho_scale, meter.rotation_euler.x = "ORTHO", 0.4, radians(60)
bpy.ops.mesh.primitive_uv_sphere_add(radius=0.2)
bpy.ops.object.shade_smooth()
ball, white = bpy.context.object, bpy.data.materials.new("White")
white.use_nodes = True
surface = white.node_tree.nodes.new("ShaderNodeBsdfDiffuse")
surface.inputs[0].default_value = 1, 1, 1, 1
white.node_tree.links.new(surface.outputs[0], white.node_tree.get_output_node("ALL").inputs[0])
ball.data.materials.append(white)
render, scene.cycles.samples, scene.cycles.use_denoising = scene.render, 64, False
render.engine, render.image_settings.file_format = "CYCLES", "OPEN_EXR"
for heading, pitch in cameras:
    scene.camera, render.resolution_x, render.resolution_y = camera, 480, 320
    camera.rotation_euler = radians(90 + pitch), 0, radians(-heading)
    bpy.context.view_layer.update()
    right, bottom, depth = camera.data.view_frame(scene=scene)[1]
    ball.location = camera.matrix_world @ (5 * Vector((0.4 * right, 0.6 * bottom, depth))) + Vector((0, 0, 0.2))
    bpy.ops.soldnet.estimate_lighting()
    meter.location = ball.location + Vector((0, -0.866, 0.5))
    scene.camera, render.resolution_x, render.resolution_y = meter, 16, 16
    render.filepath = f"{archive}.{heading}.exr"
    bpy.ops.render.render(write_still=True)
    report["renders"].append(bpy.data.images.load(render.filepath).pixels[:])
report["torch"] = "torch" in sys.modules
addon_utils.disable("bl_ext.user_default.soldnet")
json.dump(report, open(f"{archive}.json", "w"))
"""


def test_a_white_sphere_under_the_installed_addon_matches_the_api(tmp_path, estimator):
    archive, photo = tmp_path / "soldnet.zip", Path(__file__).parents[1] / "data" / "street.jpg"
    extension.build(archive)
    clean = {
        "BLENDER_USER_RESOURCES": str(tmp_path / "profile"),
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": "1",
    }
    (tmp_path / "profile").mkdir()
    command = [sys.executable, "-c", SCRIPT, archive, photo, json.dumps(CAMERAS)]
    subprocess.run(command, env=os.environ | clean, cwd=tmp_path, check=True, timeout=300)
    report = json.loads(Path(f"{archive}.json").read_text())
    assert not report["warnings"] and not report["torch"]

    x, y = np.meshgrid(steps := (np.arange(16) + 0.5) / 8 - 1, steps)
    inside = x * x + y * y < 0.7
    normals = np.column_stack([x[inside], y[inside], np.sqrt(1 - (x * x + y * y)[inside])])
    azimuth, elevation = panorama.to_angles(normals @ [[1, 0, 0], [0, 0.5, 0.866], [0, -0.866, 0.5]])
    for (heading, pitch), pixels in zip(CAMERAS, report["renders"], strict=True):
        local = estimator.estimate(np.array(Image.open(photo)), hfov=65, pitch=pitch, roll=0).at(0.7, 0.8)
        expected = panorama.irradiance(local.panorama(), panorama.to_direction(azimuth - heading, elevation)) / np.pi
        assert np.abs(np.reshape(pixels, (16, 16, 4))[inside][:, :3] - expected).sum() < 0.1 * expected.sum()
