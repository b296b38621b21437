"""The rig never goes stale: whatever the user does around it, the next render is right."""

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from PIL import Image, ImageOps
from scene_dump import differences, dump
from soldnet.soldnet_addon import api, compat
from soldnet.soldnet_addon.rig import shade
from soldnet.soldnet_addon.scene import placement, state
from soldnet.soldnet_addon.scene.plate import Plate


def is_same(first, second):
    return np.abs(first - second).mean() < 0.1


@pytest.mark.parametrize("kind", ["LINK_COPY", "FULL_COPY", "EMPTY"])
def test_a_copy_and_its_original_leave_each_other_alone(studio, kind):
    studio.lamp()
    studio.composite(studio.sun, studio.shade)
    original, reference = studio.scene, studio.picture()
    copy, before = studio.copy_scene(kind), dump(original)
    picture = studio.picture(copy)
    assert studio.photo_error(picture) == 0 and (kind == "EMPTY" or is_same(picture, reference))
    api.edit(copy, sun_gain=3, sun_azimuth=20)
    ImageOps.mirror(Image.open(studio.photo)).save(mirrored := studio.folder / "mirrored.png")
    api.load_photo(copy, mirrored)
    assert np.array_equal(studio.picture(copy)[:30], np.array(Image.open(mirrored))[:30])
    api.remove_lighting(copy)
    assert not differences(before, dump(original)) and is_same(studio.picture(), reference)
    lamps = [thing for thing in copy.objects if thing.type == "LIGHT" and not thing.hide_render]
    assert len(lamps) == (0 if kind == "EMPTY" else 2)


def test_editing_the_original_leaves_its_copy_alone(studio):
    studio.composite()
    reference, copy = studio.picture(), studio.copy_scene("LINK_COPY")
    api.edit(studio.scene, exposure=-2, sun_azimuth=90)
    bpy.ops.soldnet.restore()
    assert is_same(studio.picture(copy), reference)


def test_deleting_the_composites_group_loses_none_of_the_users_links(studio):
    tree, result = compat.start_compositor(studio.scene)
    layers, invert = (tree.nodes.new(f"CompositorNode{kind}") for kind in ("RLayers", "Invert"))
    tree.links.new(layers.outputs[0], invert.inputs["Color"])
    tree.links.new(invert.outputs[0], result)
    count = len(tree.nodes)
    studio.composite()
    reference = studio.picture()
    bpy.data.node_groups.remove(studio.state.composite)
    assert is_same(studio.picture(), reference)
    api.remove_lighting(studio.scene)
    assert len(tree.nodes) == count and invert.inputs["Color"].links[0].from_node == layers


def test_any_part_that_is_deleted_is_made_again(studio):
    studio.composite(studio.sun, studio.shade)
    reference = studio.picture()
    groups = [
        ["sun", "catcher"],
        ["world", "composite", "camera"],
        ["collection", "shade"],
        ["sky_lit", "ground_photo"],
        ["detail", "shape"],
    ]
    for names in groups:
        held = [*state.fields(studio.state), (studio.state, "camera")]
        bpy.data.batch_remove([block for holder, name in held if name in names and (block := getattr(holder, name))])
        if not studio.scene.camera:  # Blender refuses to start a render without one, but saving mends the rig too
            studio.reopen()
        assert is_same(studio.picture(), reference), names
    for thing in studio.scene.objects:
        thing.select_set("soldnet" in thing and thing.type == "LIGHT")
    bpy.ops.object.delete()
    assert is_same(studio.picture(), reference)


@pytest.mark.parametrize("crowded", [False, True])
def test_a_move_keeps_the_nodes_and_gives_the_rig_that_building_it_would(studio, crowded):
    camera, ball = studio.load_small(), studio.ball(studio.sun)
    api.setup_composite(studio.scene, camera, [ball, studio.ball(studio.sun)] if crowded else [ball])
    own, before = studio.scene.soldnet, list(studio.scene["soldnet_ground_diffuse"])
    for spot in (studio.sun, studio.shade):
        own.composite.nodes[0]["kept"] = True
        api.stand_at(studio.scene, camera, ball, spot[0] + 0.01, spot[1])
        api.estimate_lighting(studio.scene, camera, [])
        assert "kept" in own.composite.nodes[0] or spot == studio.shade
        moved, drivers = dump(studio.scene), driven(own)
        api.estimate_lighting(studio.scene, camera, [])
        assert "kept" not in own.composite.nodes[0]
        assert not differences(moved, dump(studio.scene)) and drivers == pytest.approx(driven(own))
    assert list(studio.scene["soldnet_ground_diffuse"]) != before


def driven(own):
    """What the drivers of the composite and of the catcher give."""
    depsgraph, catcher = bpy.context.evaluated_depsgraph_get(), own.catcher.active_material
    trees = own.composite.evaluated_get(depsgraph), catcher.evaluated_get(depsgraph).node_tree
    return np.hstack([tree.path_resolve(curve.data_path) for tree in trees for curve in tree.animation_data.drivers])


def test_a_deleted_object_takes_its_light_and_its_shade_with_it(studio):
    studio.composite(studio.shade)
    reference = studio.picture()
    studio.__init__(studio.folder)
    first, last = studio.composite(studio.sun, studio.shade)
    bpy.data.objects.remove(first)
    assert is_same(studio.picture(), reference) and len(studio.state.lights) == 1
    bpy.data.objects.remove(last)
    assert np.array_equal(studio.picture(), np.array(Image.open(studio.photo)))
    studio.load_small("grey.png", lambda picture: picture.convert("L").convert("RGB"))
    assert np.array_equal(studio.picture(), np.array(Image.open(studio.photo)))


@pytest.mark.parametrize("restored", [False, True])
def test_another_photo_brings_its_own_light_and_no_edits(studio, restored):
    (ball,) = studio.composite()
    api.edit(studio.scene, exposure=-2, sun_azimuth=10)
    if restored:
        api.remove_lighting(studio.scene)
    studio.load_small("mirrored.png", ImageOps.mirror)
    if restored:
        api.setup_composite(studio.scene, studio.scene.camera, [ball])
    picture = studio.picture()
    assert api.light_of(studio.scene, ball).sun.azimuth > 45 and studio.scene["soldnet_exposure"] == 0
    studio.light(ball)
    assert is_same(picture, studio.picture())


def test_a_background_that_is_swapped_by_hand_relights_at_the_next_render(studio):
    (ball,) = studio.composite()
    ImageOps.mirror(Image.open(studio.photo)).save(path := studio.folder / "mirrored.png")
    studio.scene.camera.data.background_images[0].image, studio.photo = bpy.data.images.load(str(path)), path
    assert studio.photo_error(studio.picture()) == 0 and api.light_of(studio.scene, ball).sun.azimuth > 45


@pytest.mark.parametrize("percent", [33, 61, 150])
def test_no_size_of_render_has_a_dark_edge(studio, percent):
    camera = studio.load_small(change=lambda picture: picture.resize((121, 83)).point(lambda level: 150 + level // 20))
    api.setup_composite(studio.scene, camera, [ball := studio.ball(studio.sun)])
    ball.hide_render, studio.scene.render.resolution_percentage = True, percent
    assert studio.picture(samples=1).min() >= 149


@pytest.mark.parametrize("size", [(160, 60), (60, 100)])
def test_an_object_keeps_its_place_in_the_photo_in_a_render_of_another_shape(studio, size):
    (ball,) = studio.composite((0.55, 0.65))
    scene = studio.scene
    scene.render.resolution_x, scene.render.resolution_y = size
    ball.hide_render = True
    assert studio.picture(samples=1).sum(2).min() > 0
    view = Plate.of(scene, scene.camera).view(placement.evaluated(scene))[0]
    assert view.project(np.array([*ball.location.xy, 0])) == pytest.approx((0.55, 0.65), abs=0.002)


def test_an_offset_background_follows_the_renders_size_without_the_addon(studio, without_addon):
    camera = studio.load_small()
    camera.data.background_images[0].offset = 0.2, 0
    api.setup_composite(studio.scene, camera, [ball := studio.ball(studio.sun)])
    without_addon()
    studio.scene.render.resolution_percentage = 50
    assert (studio.picture(samples=1)[2].sum(1) > 30).argmax() == pytest.approx(12, abs=1)
    assert world_to_camera_view(studio.scene, camera, ball.location).x > 0.8


@pytest.mark.parametrize("is_lit", [False, True])
def test_a_failure_half_way_through_building_leaves_nothing(studio, monkeypatch, is_lit):
    camera = studio.load_small()
    balls = [studio.ball(spot) for spot in (studio.sun, studio.shade)]
    if is_lit:
        studio.light(balls[0])
    before, census, build = dump(studio.scene), studio.census(), shade.build

    def fail_once(scene):
        monkeypatch.setattr(shade, "build", build)
        raise MemoryError

    monkeypatch.setattr(shade, "build", fail_once)
    with pytest.raises(MemoryError):
        api.setup_composite(studio.scene, camera, balls)
    assert not differences(before, dump(studio.scene), ["Scene.node_tree", "soldnet.version"])
    assert studio.census() == census


def test_a_view_that_is_picked_later_goes_to_the_objects_alone(studio):
    studio.composite()
    before = studio.picture()
    studio.scene.view_settings.view_transform = "Filmic"
    after = studio.picture()
    assert studio.photo_error(after) == 0 and np.abs(after - before).max() > 10
    bpy.ops.soldnet.restore()
    assert studio.scene.view_settings.view_transform == "Filmic"
