"""A studio's OCIO configuration, another working space, and a plate in a space of the user's choosing."""

import os
import subprocess
import sys

import bpy
import numpy as np
import pytest
from PIL import Image
from soldnet.model_core import colour, panorama
from soldnet.soldnet_addon import api

ACES = "ocio://cg-config-v2.1.0_aces-v1.3_ocio-v2.3"  # built into OpenColorIO
THREE_CLICKS = """
import os, sys, bpy
from soldnet.soldnet_addon import api
with api.enabled():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene, view = bpy.context.scene, bpy.context.scene.view_settings.view_transform
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.4)
    camera = api.load_photo(scene, sys.argv[1])
    api.stand_at(scene, camera, bpy.context.object, 0.66, 0.8)
    api.setup_composite(scene, camera, [bpy.context.object])
    api.edit(scene, sun_tint=(1, 0.5, 0.2), exposure=-1)
    scene.cycles.samples, scene.cycles.use_denoising, scene.render.filepath = 16, False, sys.argv[2]
    bpy.ops.render.render(write_still=True)
    api.remove_lighting(scene)
    assert scene.view_settings.view_transform == view
os._exit(0)
"""


def test_the_picture_is_the_same_under_aces(studio):
    studio.load_small()
    pictures = []
    for name, variables in (("usual.png", {}), ("aces.png", {"OCIO": ACES})):
        command = [sys.executable, "-c", THREE_CLICKS, studio.photo, studio.folder / name]
        subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
        pictures.append(np.array(Image.open(studio.folder / name).convert("RGB"), int))
    ball = (slice(48, 60), slice(74, 85))
    assert studio.photo_error(pictures[1]) <= 1 and np.abs(pictures[0] - pictures[1])[ball].mean() < 3


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="Blender 5 is the first with a choice of working space")
def test_the_picture_is_the_same_in_another_working_space(studio):
    studio.composite()
    before = studio.picture(samples=16)
    bpy.ops.wm.set_working_color_space(working_space="ACEScg")
    after = studio.picture(samples=16)
    assert studio.photo_error(after) <= 1 and np.abs(after - before)[50:62, 74:85].mean() < 3


@pytest.mark.parametrize(("space", "encode"), [("Rec.1886", lambda x: x ** (1 / 2.4)), ("Linear Rec.709", lambda x: x)])
def test_a_plate_is_read_in_the_space_that_it_is_given_and_keeps_its_pixels(studio, space, encode):
    (ball,) = studio.composite()
    reference, normals = api.light_of(studio.scene, ball), panorama.sphere_normals()
    linear = colour.bytes_to_linear(np.array(Image.open(studio.photo)))
    studio.photo = studio.folder / "tagged.png"
    Image.fromarray((encode(linear) * 255 + 0.5).astype(np.uint8)).save(studio.photo)
    image = studio.scene.camera.data.background_images[0].image = bpy.data.images.load(str(studio.photo))
    image.colorspace_settings.name = space
    assert studio.photo_error(studio.picture()) <= 1
    found, expected = api.light_of(studio.scene, ball).irradiance(normals), reference.irradiance(normals)
    assert np.abs(found - expected).sum() < 0.1 * expected.sum()
