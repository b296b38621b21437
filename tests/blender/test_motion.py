"""Live mode, baking, and footage."""

import bpy
import numpy as np
import pytest
from PIL import Image
from shots import encode
from soldnet.model_core import colour, panorama
from soldnet.soldnet_addon import api, compat
from soldnet.soldnet_addon.scene import placement
from soldnet.soldnet_addon.scene.plate import Plate

UP = np.array([[0, 0, 1]], np.float32)


def test_live_mode_follows_a_dragged_object(studio):
    ball = studio.lit_ball()
    for live in (False, True):
        studio.state.live = live
        studio.stand(ball, (studio.shade[0] + 0.01 * live, 0.8))
        bpy.context.view_layer.update()
        assert (api.light_of(studio.scene, ball).sun_visibility < 0.2) == live


def walk(studio, ball, *stops):
    for frame, spot in stops:
        studio.stand(ball, spot)
        ball.keyframe_insert("location", frame=frame)
    for curve in compat.keyframed_curves(ball):
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"


@pytest.mark.parametrize("composite", [False, True])
def test_a_bake_goes_smoothly_from_sun_to_shade_without_the_addon(studio, without_addon, composite):
    studio.load()
    ball, scene = studio.ball(), studio.scene
    walk(studio, ball, (1, studio.sun), (40, studio.shade), (50, (0, 0.8)))
    ball.location.x -= 5
    ball.keyframe_insert("location", frame=60)
    scene.frame_end = 60
    bpy.ops.soldnet.bake_lighting(composite=composite)
    lights = []
    for frame in range(1, 61):
        scene.frame_set(frame)
        lights.append(api.light_of(scene, ball))
    levels = np.array([light.irradiance(UP).mean() for light in lights])
    assert levels[39] < 0.4 * levels[0] and np.abs(np.diff(levels)).max() < 0.25 * levels[0]
    assert levels[59] == pytest.approx(levels[49], rel=0.05)  # off the photo, it holds its last light

    name = ball.name
    bpy.ops.wm.save_as_mainfile(filepath=str(studio.folder / "baked.blend"))
    without_addon()
    bpy.ops.wm.open_mainfile(filepath=str(studio.folder / "baked.blend"), use_scripts=False)
    for frame in (1, int(np.abs(levels - levels[[0, 39]].mean()).argmin()) + 1, 40):
        studio.scene.frame_set(frame)
        assert studio.error(bpy.data.objects[name], lights[frame - 1], towards=(0, -0.1, 1)) < (
            0.2 if composite else 0.08
        )


@pytest.mark.parametrize("movie", [False, True])
@pytest.mark.parametrize("kind", ["clip", "image"])
def test_footage_gives_one_steady_sun_and_follows_the_exposure(studio, kind, movie):
    """The camera pans across the photo, and opens by a stop at the fourth frame. The files begin two frames early."""
    studio.load()
    scene, camera, ball = studio.scene, studio.scene.camera, studio.ball(studio.sun)
    wide = Plate.of(scene, camera).view(placement.evaluated(scene))[0]
    studio.light(ball)
    still = api.light_of(scene, ball)
    camera.data.lens *= 1.35
    photo = colour.bytes_to_linear(np.array(Image.open(studio.photo))) / 2
    for frame in range(-1, 7):
        camera.rotation_euler.z = np.radians(6 - 2 * frame)
        camera.keyframe_insert("rotation_euler", frame=frame)
        view = Plate.of(scene, camera).view(placement.evaluated(scene))[0]
        u, v = wide.camera.project(view.camera.ray_grid(200, 300, view.yaw))
        linear = photo[(v * 320).astype(int).clip(0, 319), (u * 480).astype(int).clip(0, 479)] * (
            2 if frame >= 4 else 1
        )
        Image.fromarray(colour.linear_to_bytes(linear)).save(studio.folder / f"frame{frame + 2:03}.png")
        scene.frame_set(frame + 1)
    background, first = camera.data.background_images[0], studio.folder / "frame001.png"
    first = str(encode(first, 8) if movie else first)
    if kind == "clip":
        background.source, background.clip = "MOVIE_CLIP", bpy.data.movieclips.load(first)
        background.clip.frame_offset = 2
    else:
        background.image = bpy.data.images.load(first)
        background.image.source = "MOVIE" if movie else "SEQUENCE"
        user = background.image_user
        user.frame_start, user.frame_duration, user.frame_offset = 1, 6, 2
    scene.frame_set(2)
    before = studio.census()[0]["scenes"]
    api.bake_lighting(scene, camera, [ball], 1, 6)
    assert scene.frame_current == 2 and studio.census()[0]["scenes"] == before

    lights = []
    for frame in range(1, 7):
        scene.frame_set(frame)
        lights.append(api.light_of(scene, ball))
    levels = np.array([light.irradiance(UP).mean() for light in lights])
    assert levels / levels[0] == pytest.approx([1, 1, 1, 2, 2, 2], rel=0.03)
    assert panorama.angle_between(np.array(studio.state.sun.matrix_world)[:3, 2], still.sun.direction) < 20
    assert studio.error(ball, lights[-1], yaw=studio.state.lighting.yaw) < 0.08
    assert bpy.ops.soldnet.estimate_lighting() == {"FINISHED"} and not studio.state.baked
