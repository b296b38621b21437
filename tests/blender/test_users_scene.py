"""A scene that was there first: its lamps, layers, compositor and floors are worked with, and given back."""

import bpy
import numpy as np
import pytest
from PIL import Image
from scene_dump import differences, dump
from soldnet.soldnet_addon import api, compat
from user_scenes import KEPT, LAMPS, SETUPS, instance, shining


@pytest.mark.parametrize("add", LAMPS)
def test_no_lamp_shines_on_top_of_the_photos_light_and_all_come_back(studio, add):
    add(studio)
    ball = studio.ball()
    before, count = {scene.name: dump(scene) for scene in bpy.data.scenes}, len(shining(studio.scene))
    studio.load_small()
    studio.light(ball)
    studio.reopen()
    assert count and not shining(studio.scene)
    for name in before.keys() - {"Scene"}:
        assert not differences(before[name], dump(bpy.data.scenes[name]))
    bpy.ops.soldnet.restore()
    assert len(shining(studio.scene)) == count and set(bpy.data.scenes.keys()) == before.keys()
    assert not differences(before["Scene"], dump(studio.scene), KEPT)


def test_a_models_headlights_stay_on_and_its_sun_does_not(studio):
    studio.load_small()
    car, model = studio.ball(studio.sun), bpy.data.collections.new("Model")
    headlight, sun, inner = studio.lamp(kind="SPOT"), studio.lamp(), studio.lamp(model, "POINT")
    studio.lamp(model)
    headlight.parent = sun.parent = instance(studio, model).parent = car
    studio.light(car)
    assert set(shining(studio.scene)) == {headlight, inner}
    sun.hide_render = sun.hide_viewport = False
    studio.light(car)
    assert sun in shining(studio.scene)


def test_the_picture_is_the_same_whatever_the_scene_had_and_restore_gives_it_back(studio):
    studio.composite()
    reference = studio.picture()
    assert studio.photo_error(reference) == 0
    for setup in SETUPS:
        studio.__init__(studio.folder)
        setup(studio)
        before = dump(studio.scene)
        (ball,) = studio.composite()
        assert np.abs(studio.picture() - reference).mean() < 0.1, setup.__name__
        bpy.data.objects.remove(ball)
        bpy.ops.soldnet.restore()
        had_tree = "Scene Scene.node_tree.links" in before
        assert not differences(before, dump(studio.scene), KEPT[: 1 if had_tree else 2]), setup.__name__


def test_a_setting_that_the_user_changes_later_stays_theirs(studio):
    studio.composite()
    studio.scene.cycles.samples = 200
    bpy.ops.soldnet.estimate_lighting()
    bpy.ops.soldnet.restore()
    assert studio.scene.cycles.samples == 200 and not studio.scene.render.film_transparent


def _slab(location, scale):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    bpy.context.object.scale = scale
    return bpy.context.object


def test_a_stand_in_is_stood_on_and_gets_the_shadow(studio):
    (ball,) = studio.composite()
    ball.visible_camera = False
    photo, on_ground = np.array(Image.open(studio.photo), int), studio.picture()
    api.mark_holdouts(studio.scene, [_slab((*ball.location.xy, 0.1), (2.5, 2.5, 0.2))])
    studio.stand(ball, studio.sun)
    assert ball.location.z == pytest.approx(0.5, abs=0.01)
    studio.light(ball)
    shadows = [(picture.sum(2) < 0.7 * photo.sum(2)).sum() for picture in (on_ground, studio.picture())]
    assert shadows[1] > 0.75 * shadows[0] > 10


def test_a_stand_in_reflects_as_the_photo_does_and_shades_nothing(studio):
    def paint(picture):
        picture.paste((200, 20, 20), (60, 10, 110, 45))
        return picture

    camera = studio.load_small(change=paint)
    mirror, ball = studio.ball((0.7, 0.7), chrome=True), studio.ball(studio.sun, albedo=0.5)
    api.setup_composite(studio.scene, camera, [ball])
    before = studio.shading(ball, towards=(0, -0.2, 1))[1].mean()
    towards_the_sun = np.array(studio.state.sun.matrix_world)[:3, 2]
    wall, screen = _slab((1.5, mirror.location.y + 1, 2), (6, 0.1, 4)), _slab((0, 0, 0), (0.6,) * 3)
    screen.location = np.array(ball.location) + 3 * towards_the_sun
    api.mark_holdouts(studio.scene, [wall, screen])
    assert studio.shading(ball, towards=(0, -0.2, 1))[1].mean() == pytest.approx(before, rel=0.1)
    red, green, _ = studio.shading(mirror, towards=(0, 1, 0.1), size=32, samples=4)[1].T
    assert (red > 8 * green).mean() > 0.03


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda ball: setattr(ball, "hide_render", True), "disabled in renders"),
        (lambda ball: setattr(ball.users_collection[0], "hide_render", True), "in a collection"),
        (lambda ball: setattr(ball, "scale", (0.001,) * 3), "too small"),
        (lambda ball: setattr(ball, "scale", (50,) * 3), "inside"),
        (lambda ball: setattr(ball.location, "z", -0.35), "under the ground"),
    ],
)
def test_an_object_that_will_not_be_seen_is_named(studio, spoil, cause):
    (ball,) = studio.composite((0.66, 0.7))
    assert api.estimate_lighting(studio.scene, studio.scene.camera, [ball]) == ""
    spoil(ball)
    assert cause in api.estimate_lighting(studio.scene, studio.scene.camera, [ball])


def test_a_scene_that_is_not_on_screen_renders_no_other(studio):
    scene, ball = bpy.data.scenes.new("Other"), studio.ball()
    scene.collection.objects.link(ball)
    camera = api.load_photo(scene, studio.photo, max_side=120)
    api.stand_at(scene, camera, ball, *studio.sun)
    api.setup_composite(scene, camera, [ball])
    assert {node.scene for node in compat.compositor_tree(scene).nodes if node.type == "R_LAYERS"} == {scene}


def test_the_composite_needs_no_gpu_and_the_users_choice_comes_back(studio):
    studio.scene.render.compositor_device = "GPU"
    studio.composite()
    assert studio.scene.render.compositor_device == "CPU"
    api.remove_lighting(studio.scene)
    assert studio.scene.render.compositor_device == "GPU"
