"""A .blend that release 0.2.0 saved, and what a file that is saved now gives away."""

import json
from pathlib import Path

import bpy
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from soldnet.soldnet_addon import api

RELEASED = Path(__file__).parents[1] / "data" / "released"


def stored_suns():
    return [json.loads(image["soldnet_notes"])["sun_hints"] for image in bpy.data.images if "soldnet_notes" in image]


def is_discreet(suns):
    angles = [angle for sun in suns for angle in (sun["elevation"], *(bearing for _, bearing in sun["azimuths"]))]
    return len(suns) <= 1 and all(angle % 4 == 0 for angle in angles)


def test_it_renders_as_it_did_and_can_be_edited_estimated_and_restored(studio):
    bpy.ops.wm.open_mainfile(filepath=str(RELEASED / "lit.blend"))
    scene, ball = studio.scene, bpy.data.objects["Sunlit"]
    assert np.abs(studio.picture(samples=32) - np.array(Image.open(RELEASED / "lit.png"))).mean() < 0.3
    before = api.light_of(scene, ball)
    assert before.sun.size == pytest.approx(3) and scene["soldnet_sun_gain"] == 1.5
    api.edit(scene, sun_azimuth=30)
    assert not np.allclose(api.light_of(scene, ball).sun_lit, before.sun_lit, rtol=0.1)
    assert api.estimate_lighting(scene, scene.camera, []) == ""
    after = api.light_of(scene, ball)
    assert (after.sun.azimuth, after.sun.size) == pytest.approx((30, 3), abs=0.01) and len(scene.soldnet.lights) == 2
    above = np.abs(studio.picture() - np.array(Image.open(RELEASED / "lit.png")))[:30]
    assert above.max() <= 3 and above.mean() < 0.01  # the balls take a little light from the walls
    api.remove_lighting(scene)
    assert scene.world.name == "World" and not bpy.data.objects["Light"].hide_render
    assert scene.view_settings.view_transform == "AgX" and not scene.render.film_transparent
    assert sorted(scene.objects.keys()) == ["Camera", "Light", "SOLD-Net Camera", "Shaded", "Sunlit"]


def test_its_bake_still_plays(studio):
    bpy.ops.wm.open_mainfile(filepath=str(RELEASED / "lit.blend"))
    scene, visibility = bpy.data.scenes["Baked"], []
    for frame in (1, 3):
        scene.frame_set(frame)
        visibility.append(api.light_of(scene, bpy.data.objects["Walker"]).sun_visibility)
    assert scene.soldnet.lighting.frames == (1, 3) and visibility[0] > visibility[1]
    assert api.bake_lighting(scene, scene.camera, [], 1, 2) == ""


def test_it_is_cleaned_of_the_place_as_it_opens(studio):
    bpy.ops.wm.open_mainfile(filepath=str(RELEASED / "lit.blend"))
    assert all(map(is_discreet, stored_suns())) and bpy.data.images["street.exr"].size[:] == (48, 32)
    bpy.ops.wm.save_as_mainfile(filepath=str(path := studio.folder / "cleaned.blend"), compress=False)
    assert b"Example Owner" not in path.read_bytes() and b"latitude\0" not in path.read_bytes()


def test_a_photo_with_a_time_and_a_place_leaves_one_rough_sun(studio):
    exif = Image.open(studio.photo).getexif()
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = "2024:06:01 17:03:22"
    place = {GPS.GPSLatitude: (48.0, 51.0, 30.0), GPS.GPSLongitude: (2.0, 17.0, 40.0), GPS.GPSLongitudeRef: "E"}
    exif[IFD.GPSInfo] = place | {GPS.GPSImgDirection: 355.0, GPS.GPSImgDirectionRef: "T"}
    Image.open(studio.photo).save(path := studio.folder / "placed.jpg", exif=exif, quality=95)
    studio.load(path)
    studio.reopen()
    api.stop_worker()
    studio.light(studio.ball(studio.sun))
    (suns,) = stored_suns()
    assert suns and is_discreet(suns) and "compass" in studio.state.lighting.estimate.sun_source
