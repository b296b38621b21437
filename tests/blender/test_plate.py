"""Load Photo, and finding an object in the photo as the viewport shows it."""

import io
import math
from itertools import product

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mathutils import Vector
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from soldnet.model_core import panorama
from soldnet.soldnet_addon import api
from soldnet.soldnet_addon.scene import placement
from soldnet.soldnet_addon.scene.plate import Plate

UNDO_ORIENTATION = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}  # as Pillow's Transpose numbers them


def same_light(first, second):
    normals = panorama.sphere_normals()
    difference = np.abs(first.irradiance(normals) - second.irradiance(normals)).sum()
    turn = panorama.angle_between(first.sun.direction, second.sun.direction)
    return turn < 3 and difference < 0.1 * second.irradiance(normals).sum()


def view_of(scene):
    return Plate.of(scene, scene.camera).view(placement.evaluated(scene))


def test_load_photo_sets_the_plate_the_size_and_a_camera(studio):
    startup = studio.scene.camera
    pose = startup.matrix_world.copy()
    studio.load()
    scene, view = studio.scene, view_of(studio.scene)[0]
    assert (scene.render.resolution_x, scene.render.resolution_y) == (480, 320)
    assert view.camera.hfov == pytest.approx(65.5, abs=0.2)  # 28 mm, from EXIF
    assert view.camera.pitch == pytest.approx(-4, abs=3) and view.camera.roll == pytest.approx(0, abs=2)
    assert scene.camera.data.background_images[0].image.packed_file and startup.matrix_world == pose
    assert scene.soldnet.camera_height == pytest.approx(1.6)
    scene.soldnet.camera_height = 3
    assert scene.camera.location.z == pytest.approx(3)
    studio.light(studio.ball(studio.sun))
    assert studio.state.lighting.disagreement < 0.5
    bpy.ops.soldnet.restore()
    assert scene.camera == startup and not studio.census()[0]["images"]
    studio.load()
    before = studio.census()
    studio.load()
    assert studio.census()[0]["objects"] == before[0]["objects"] and len(studio.census()[0]["images"]) == 1


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_the_plate_is_upright_and_holds_no_location(studio, orientation):
    reference = api.light_of(studio.scene, ball := studio.lit_ball())
    exif, upright = Image.open(studio.photo).getexif(), Image.open(studio.photo)
    exif.get_ifd(IFD.Exif)
    exif[Base.Orientation] = orientation
    exif[IFD.GPSInfo] = {GPS.GPSLatitude: (55.0, 42.0, 3.0), GPS.GPSLatitudeRef: "N"}
    stored = upright.transpose(UNDO_ORIENTATION[orientation]) if orientation > 1 else upright
    stored.save(path := studio.folder / "Straße 写真.jpg", exif=exif, quality=97)
    studio.load(path)
    path.unlink()
    plate = Image.open(io.BytesIO(studio.scene.camera.data.background_images[0].image.packed_file.data))
    assert not plate.getexif() and np.abs(np.array(plate, int) - upright).mean() < 2
    studio.stand(ball, studio.sun)
    studio.light(ball)
    assert same_light(api.light_of(studio.scene, ball), reference)


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"text", "not a JPEG"), (None, "no photo at")])
def test_a_bad_photo_is_refused(studio, content, cause):
    before = studio.census()
    if content is not None:
        (studio.folder / "bad.jpg").write_bytes(content)
    with pytest.raises(RuntimeError, match=cause):
        studio.load(studio.folder / "bad.jpg")
    assert studio.census() == before


def test_a_matched_camera_is_kept_until_the_user_asks(studio):
    camera = studio.scene.camera
    camera.data.lens, camera.data.shift_y = 70, 0.05
    pose = camera.matrix_world.copy()
    studio.load()
    assert studio.scene.camera == camera and camera.matrix_world == pose and camera.data.lens == 70
    studio.light(ball := studio.ball())
    assert studio.state.lighting.disagreement > 10
    yaw = view_of(studio.scene)[0].yaw
    bpy.ops.soldnet.match_camera()
    studio.stand(ball, studio.sun)
    studio.light(ball)
    assert studio.state.lighting.disagreement < 10 and view_of(studio.scene)[0].yaw == pytest.approx(yaw, abs=0.1)


@pytest.mark.parametrize("how", ["flipped", "turned", "painted", "relative"])
def test_the_estimate_belongs_to_the_picture_as_shown(studio, how):
    reference = api.light_of(studio.scene, ball := studio.lit_ball())
    background, picture = studio.scene.camera.data.background_images[0], Image.open(studio.photo)
    stored = {"flipped": picture.transpose(0), "turned": picture.transpose(2)}.get(how, picture)
    (Image.new("RGB", picture.size) if how == "painted" else stored).save(studio.folder / "é.png")
    background.image = bpy.data.images.load(str(studio.folder / "é.png"))
    if how == "flipped":
        background.use_flip_x = True
    elif how == "turned":
        background.rotation, background.scale = math.pi / 2, 1.5
    elif how == "painted":
        background.image.pixels = (np.array(picture.convert("RGBA"))[::-1] / 255).ravel()
    else:
        bpy.ops.wm.save_as_mainfile(filepath=str(studio.folder / "scene.blend"))
        background.image.filepath = "//é.png"
    studio.light(ball)
    assert studio.state.lights[0].standing.uv == pytest.approx(studio.sun, abs=0.003)
    assert same_light(api.light_of(studio.scene, ball), reference)


angles, shifts = st.floats(-0.6, 0.6), st.floats(-0.3, 0.3)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.tuples(angles, angles, st.floats(-3, 3)),
    shifts,
    shifts,
    st.sampled_from(["AUTO", "HORIZONTAL", "VERTICAL"]),
    st.booleans(),
)
def test_a_stretched_plate_projects_as_blender_does(studio, turn, shift_x, shift_y, fit, upright):
    scene, data = studio.scene, studio.scene.camera.data
    if not data.background_images:
        data.background_images.new().image = bpy.data.images.new("Plate", 30, 20)
    scene.render.resolution_x, scene.render.resolution_y = (90, 160) if upright else (160, 90)
    scene.camera.rotation_euler = math.pi / 2 + turn[0], turn[1], turn[2]
    data.shift_x, data.shift_y, data.sensor_fit = shift_x, shift_y, fit
    data.background_images[0].frame_method = "STRETCH"
    view = view_of(scene)[0]
    for u, v in product((0.1, 0.8), (0.3, 0.9)):
        x, y, _ = world_to_camera_view(
            scene, scene.camera, Vector(view.position + 5 * view.camera.rays(u, v, view.yaw))
        )
        assert (x, 1 - y) == pytest.approx((u, v), abs=1e-3)


@pytest.mark.parametrize(
    "setup",
    [
        {"frame_method": "FIT", "offset": (0.1, -0.05)},
        {"frame_method": "CROP", "scale": 0.7, "rotation": 0.3, "offset": (-0.05, 0.05)},
        {"frame_method": "STRETCH", "use_flip_y": True, "rotation": 3.0, "scale": 0.8},
    ],
)
def test_the_composite_puts_the_photo_where_the_view_has_it(studio, setup):
    ball, scene = studio.lit_ball(), studio.scene
    picture = np.array(Image.open(studio.photo)) // 2
    picture[92:108, 292:308] = 255, 0, 0
    Image.fromarray(picture).save(studio.folder / "marked.png")
    background = scene.camera.data.background_images[0]
    background.image = bpy.data.images.load(str(studio.folder / "marked.png"))
    for name, value in setup.items():
        setattr(background, name, value)
    scene.render.resolution_x, scene.render.resolution_y = 200, 160
    api.setup_composite(scene, scene.camera)
    ball.hide_render = True
    red, green = np.moveaxis(studio.render(1)[..., :2], -1, 0)
    row, column = np.argwhere((red > 0.5) & (green < 0.1)).mean(0) + 0.5
    view, turn = view_of(scene)
    u = 300 / 480 if turn == 1 else 1 - 300 / 480
    x, y, _ = world_to_camera_view(
        scene, scene.camera, Vector(view.position + view.camera.rays(u, 100 / 320, view.yaw))
    )
    assert (column, row) == pytest.approx((x * 200, (1 - y) * 160), abs=1.2)
