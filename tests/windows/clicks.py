"""What a user does in Blender, run by the Windows Python: ZIP PHOTO REPORT, and `install` to press that button."""

import json
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path

import bpy

ADDON = "bl_ext.user_default.soldnet"


def press(operator, **options):
    assert operator(**options) == {"FINISHED"}


def main(archive, photo, report, install=None):
    press(bpy.ops.extensions.package_install_files, filepath=archive, repo="user_default", enable_on_install=True)
    api, preferences = (import_module(f"{ADDON}.soldnet_addon.{name}") for name in ("api", "preferences"))
    assert preferences.packages_missing() == bool(install)
    if install:
        bpy.context.preferences.system.use_online_access = True
        press(bpy.ops.soldnet.install_packages)
    scene, cube = bpy.context.scene, bpy.context.active_object
    press(bpy.ops.soldnet.load_photo, filepath=photo)
    if install:
        press(bpy.ops.soldnet.install_packages)  # again, now that a worker holds the libraries
    cube.scale = 0.25, 0.25, 0.25
    bpy.context.view_layer.update()
    api.stand_at(scene, scene.camera, cube, 0.5, 0.8)
    press(bpy.ops.soldnet.estimate_lighting)
    press(bpy.ops.soldnet.setup_composite)
    scene.render.engine, scene.render.resolution_percentage = "CYCLES", 100
    scene.cycles.samples, scene.cycles.use_denoising = 4, False
    scene.render.image_settings.file_format, scene.render.filepath = "PNG", f"{report}.png"
    press(bpy.ops.render.render, write_still=True)
    sun = api.light_of(scene, cube).sun
    facts = {
        "sun": [sun.azimuth, sun.elevation],
        "packages": [str(path) for path in preferences.worker_settings().paths],
    }
    api.stop_worker()
    Path(report).write_text(json.dumps(facts))


try:
    main(*sys.argv[1:])
except Exception:
    traceback.print_exc()
os._exit(0)  # bpy 4.2 would crash as Python exits. The report says that all went well
