"""One click, for one object."""

import math
import signal
from contextlib import suppress

import bpy
import numpy as np
import pytest
from soldnet.model_core.worker import client
from soldnet.soldnet_addon import api, jobs, preferences
from soldnet.soldnet_addon.actions import estimate


@pytest.mark.parametrize("in_map", [False, True])
def test_a_ball_renders_as_its_light_says(studio, in_map):
    ball = studio.lit_ball()
    studio.state.sun_in_map = in_map
    light = api.light_of(studio.scene, ball)
    assert light.sun_visibility > 0.8 and light.sun.irradiance.min() > 1
    assert studio.error(ball, light) < 0.06
    lamps = [thing for thing in studio.scene.objects if thing.type == "LIGHT" and not thing.hide_render]
    assert lamps == ([] if in_map else [studio.state.sun])


def test_shade_is_darker_and_has_no_sun(studio):
    ball = studio.lit_ball()
    sunlit, strength = studio.shading(ball)[1].mean(), studio.state.sun.data.energy
    studio.stand(ball, studio.shade)
    assert bpy.ops.soldnet.estimate_lighting() == {"FINISHED"}
    assert studio.state.sun.data.energy < 0.1 * strength
    assert studio.shading(ball)[1].mean() < 0.5 * sunlit


def test_running_again_piles_nothing_up_and_restoring_leaves_nothing(studio):
    ball = studio.ball()
    before, view = studio.census(), studio.scene.view_settings.view_transform
    studio.load()
    studio.stand(ball, studio.sun)
    for operator in (bpy.ops.soldnet.estimate_lighting, bpy.ops.soldnet.setup_composite):
        operator()
        once = studio.census()
        operator()
        assert studio.census() == once != before
    studio.reopen()
    bpy.ops.soldnet.restore()
    assert studio.census()[::2] == before[::2] and studio.scene.world.name == "World"
    assert studio.scene.view_settings.view_transform == view and not studio.scene.render.film_transparent


def test_a_saved_file_renders_the_same_without_the_addon(studio, without_addon):
    ball = studio.lit_ball()
    api.edit(studio.scene, sun_gain=2, sky_tint=(1, 0.5, 0.2))
    name, before = ball.name, studio.shading(ball)[1]
    bpy.ops.wm.save_as_mainfile(filepath=str(studio.folder / "scene.blend"))
    without_addon()
    bpy.ops.wm.open_mainfile(filepath=str(studio.folder / "scene.blend"), use_scripts=False)
    np.testing.assert_allclose(studio.shading(bpy.data.objects[name])[1], before, rtol=1e-3)


def test_undo_brings_back_the_earlier_light(studio):
    name = studio.lit_ball().name
    bpy.ops.ed.undo_push()
    before = api.light_of(studio.scene, bpy.data.objects[name])
    studio.stand(bpy.data.objects[name], studio.shade)
    bpy.ops.soldnet.estimate_lighting()
    assert not np.allclose(api.light_of(studio.scene, bpy.data.objects[name]).sun_lit, before.sun_lit)
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    after = api.light_of(studio.scene, bpy.data.objects[name])
    assert after.sun_visibility == before.sun_visibility and np.array_equal(after.sun_lit, before.sun_lit)


def _no_camera(studio, ball, monkeypatch):
    studio.scene.camera = None


def _no_photo(studio, ball, monkeypatch):
    studio.scene.camera.data.background_images.clear()


def _no_object(studio, ball, monkeypatch):
    ball.select_set(False)


def _off_photo(studio, ball, monkeypatch):
    ball.location.x = 50


def _behind(studio, ball, monkeypatch):
    ball.location.y = -100


def _no_weights(studio, ball, monkeypatch):
    monkeypatch.setenv("SOLDNET_WEIGHTS", str(studio.folder))


def _no_torch(studio, ball, monkeypatch):
    jobs.stop_worker()
    monkeypatch.setattr(preferences, "packages_missing", lambda: True)


def _no_python(studio, ball, monkeypatch):
    monkeypatch.setenv("SOLDNET_PYTHON", str(studio.folder / "python"))


def _cut_short(studio, ball, monkeypatch):
    (studio.folder / "cut.jpg").write_bytes(studio.photo.read_bytes()[:9000])
    studio.scene.camera.data.background_images[0].image = bpy.data.images.load(str(studio.folder / "cut.jpg"))


def _file_gone(studio, ball, monkeypatch):
    _cut_short(studio, ball, monkeypatch)
    (studio.folder / "cut.jpg").unlink()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (_no_camera, "no camera"),
        (_no_photo, "no background photo"),
        (_no_object, "No object is selected"),
        (_off_photo, "off the photo"),
        (_behind, "behind the camera"),
        (_cut_short, "'cut.jpg'.* damaged"),
        (_file_gone, "is missing"),
        (_no_weights, "weights are missing"),
        (_no_torch, "PyTorch is not installed"),
        (_no_python, "cannot be started"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(studio, monkeypatch, spoil, message):
    studio.load()
    spoil(studio, studio.ball(studio.sun), monkeypatch)
    before = studio.census()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.soldnet.estimate_lighting()
    assert studio.census() == before


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="it needs to freeze a process")
def test_a_stalled_worker_times_out_in_a_script(studio, monkeypatch):
    ball = studio.lit_ball()
    jobs.session.worker.process.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch, pytest.raises(api.SoldNetError, match="it stalled"):
        patch.setattr(client, "STALLED_AFTER", 0.2)
        studio.light(ball)
    studio.light(ball)


def test_a_killed_worker_is_reported_and_the_next_click_works(studio):
    studio.load()
    ball, before = studio.ball(studio.sun), studio.census()
    jobs.stop_worker()
    run = jobs.Run(estimate.estimate(studio.scene, studio.scene.camera, [ball]))
    run.advance()
    jobs.session.worker.process.kill()
    with pytest.raises(api.SoldNetError, match="estimator stopped"):
        run.advance(wait=True)
    assert studio.census() == before
    assert bpy.ops.soldnet.estimate_lighting() == {"FINISHED"}


def test_a_cancelled_click_changes_nothing(studio):
    studio.load()
    ball, before = studio.ball(studio.sun), studio.census()
    run = jobs.Run(estimate.estimate(studio.scene, studio.scene.camera, [ball]))
    run.advance()
    run.cancel()
    assert run.over and studio.census() == before


def _parented(studio, ball):
    root = bpy.data.objects.new("Root", None)
    studio.scene.collection.objects.link(root)
    root.location, root.rotation_euler.x = (30, 0, 5), 1
    bpy.context.view_layer.update()
    ball.parent, ball.matrix_parent_inverse = root, root.matrix_world.inverted()
    return root


def _instanced(studio, ball):
    root = bpy.data.objects.new("Instance", None)
    studio.scene.collection.objects.link(root)
    root.instance_type, root.instance_collection = "COLLECTION", bpy.data.collections.new("Source")
    ball.users_collection[0].objects.unlink(ball)
    root.instance_collection.objects.link(ball)
    ball.location.x -= 9
    root.location.x = 9
    return root


def _curve(studio, ball):
    bpy.ops.curve.primitive_bezier_circle_add(radius=0.3, location=ball.location)
    bpy.context.object.data.bevel_depth = 0.05
    return bpy.context.object


def _being_edited(studio, ball):
    bpy.ops.object.mode_set(mode="EDIT")
    return ball


def _floating(studio, ball):
    ball.location.z += 0.7
    return ball


def _anchored(studio, ball):
    ball.soldnet_anchor = bpy.data.objects.new("Anchor", None)
    studio.scene.collection.objects.link(ball.soldnet_anchor)
    ball.soldnet_anchor.location = (*ball.location[:2], 0)
    ball.location.x -= 1.5
    return ball


@pytest.mark.parametrize("make", [_parented, _instanced, _curve, _being_edited, _floating, _anchored])
def test_the_spot_is_where_the_thing_stands(studio, make):
    studio.load()
    studio.light(make(studio, studio.ball(studio.sun)))
    assert studio.state.lights[0].standing.uv == pytest.approx(studio.sun, abs=0.003)


def test_a_partly_visible_object_takes_the_nearest_point(studio):
    studio.load()
    ball = studio.ball((1, 0.8))
    ball.location.x += 0.1
    studio.light(ball)
    assert studio.state.lights[0].standing.uv == pytest.approx((1, 0.8), abs=0.003)


def test_centimetres_and_another_language(studio):
    reference = api.light_of(studio.scene, studio.lit_ball())
    bpy.ops.wm.read_homefile(use_empty=True)
    view = bpy.context.preferences.view
    with suppress(TypeError):  # some builds of bpy have no translations
        view.language, view.use_translate_new_dataname = "ja_JP", True
    try:
        studio.scene.unit_settings.scale_length = 0.01
        ball = studio.lit_ball(radius=20)
        assert studio.scene.camera.location.z == pytest.approx(160)
        assert studio.error(ball, reference) < 0.06
        assert bpy.ops.soldnet.setup_composite() == {"FINISHED"}
    finally:
        view.language = "DEFAULT"


@pytest.mark.parametrize("kind", ["LINK_COPY", "FULL_COPY"])
def test_lighting_a_copy_of_the_scene_leaves_the_original(studio, kind):
    ball, original = studio.lit_ball(), studio.scene
    before = api.light_of(original, ball)
    bpy.ops.scene.new(type=kind)
    copy = next(scene for scene in bpy.data.scenes if scene != original)
    api.estimate_lighting(copy, copy.camera, [])
    api.edit(copy, sun_azimuth=before.sun.azimuth + 90, sun_gain=3)
    after = api.light_of(original, ball)
    assert copy.world != original.world and original.soldnet.sun.name not in copy.objects
    assert np.array_equal(after.sun_lit, before.sun_lit) and math.isclose(after.sun.azimuth, before.sun.azimuth)


def test_it_works_after_disabling_and_enabling(studio, without_addon):
    import soldnet

    ball = studio.lit_ball()
    before = studio.census()
    without_addon()
    assert jobs.session.worker is None
    soldnet.register()
    studio.light(ball)
    assert studio.census() == before


def test_a_newer_format_is_left_alone(studio):
    studio.lit_ball()
    studio.state.version += 1
    with pytest.raises(RuntimeError, match="newer SOLD-Net"):
        bpy.ops.soldnet.estimate_lighting()
