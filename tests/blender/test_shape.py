"""The photo's own shape in the composite. The test photo has bollards and a lamp post, and houses on both sides."""

import bpy
import numpy as np
import pytest
from PIL import Image
from soldnet.model_core.formats.map_files import read_map
from soldnet.soldnet_addon import api
from soldnet.soldnet_addon.scene import placement
from soldnet.soldnet_addon.scene.plate import Plate

WALL = 0.95, 0.4  # a house on the right


def view_of(scene):
    return Plate.of(scene, scene.camera).view(placement.evaluated(scene))[0]


def glowing_board(studio, spot, distance):
    """A bright green board, which fills the picture round a point."""
    view = view_of(studio.scene)
    bpy.ops.mesh.primitive_cube_add(size=1, location=view.position + distance * view.camera.rays(*spot))
    board, material = bpy.context.object, bpy.data.materials.new("Green")
    board.scale, material.use_nodes = (0.08 * distance, 0.05, 0.08 * distance), True
    surface = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    surface.inputs["Emission Color"].default_value, surface.inputs["Emission Strength"].default_value = (0, 1, 0, 1), 5
    board.data.materials.append(material)
    return board


def shows_green(studio, spot):
    picture = studio.picture(samples=1)
    return picture[int(spot[1] * picture.shape[0]), int(spot[0] * picture.shape[1]), 1] > 235


@pytest.fixture
def half_size(studio):
    return studio.load_small(change=lambda _: Image.open(type(studio).photo).resize((240, 160), Image.LANCZOS))


def test_the_mesh_leaves_the_photo_as_it_is(studio):
    (ball,) = studio.composite()
    ball.hide_render = True
    assert len(studio.state.shape.data.polygons) > 200
    assert np.array_equal(studio.picture(), np.array(Image.open(studio.photo)))


def test_a_house_hides_what_is_behind_it_until_a_click_or_the_switch_says_otherwise(studio, half_size):
    board = glowing_board(studio, WALL, 40)
    api.setup_composite(studio.scene, half_size, [board])
    assert "behind something in the photo" in api.estimate_lighting(studio.scene, half_size, [])
    assert not shows_green(studio, WALL)
    api.put_in_front(studio.scene, *WALL, in_front=False)
    studio.reopen()
    bpy.ops.soldnet.estimate_lighting()
    assert shows_green(studio, WALL)
    bpy.ops.soldnet.put_in_front(points=WALL)
    assert not shows_green(studio, WALL)
    studio.state.use_shape = False
    assert shows_green(studio, WALL) and not studio.state.shape
    studio.state.use_shape = True
    assert not shows_green(studio, WALL)


def test_an_object_that_is_moved_into_a_wall_is_not_cut(studio, half_size):
    board = glowing_board(studio, WALL, 2)
    api.setup_composite(studio.scene, half_size, [board])
    view = view_of(studio.scene)
    ray = view.camera.rays(*WALL)
    board.location = placement.cast(
        placement.evaluated(studio.scene), [studio.state.stand_ins], placement.Ray(view.position, ray)
    )
    board.scale = 0.6, 0.6, 0.6
    assert shows_green(studio, WALL)


def test_a_shadow_climbs_a_wall(studio, half_size):
    view = view_of(studio.scene)
    api.setup_composite(studio.scene, half_size, [ball := studio.ball(studio.sun, radius=0.5)])
    ray = placement.Ray(view.position, view.camera.rays(*WALL))
    on_wall = placement.cast(placement.evaluated(studio.scene), [studio.state.stand_ins], ray)
    api.edit(studio.scene, sun_visibility=1)
    ball.location, ball.visible_camera = np.array(on_wall) + 2 * np.array(studio.state.sun.matrix_world)[:3, 2], False
    around = slice(61, 68), slice(226, 231)
    shares = []
    for studio.state.use_shape in (True, False):
        shares.append(studio.picture(samples=8)[around].mean() / np.array(Image.open(studio.photo))[around].mean())
    assert shares[0] < 0.8 and shares[1] > 0.98


def test_a_sunlit_surface_does_not_glow_beside_an_object_when_the_sun_is_taken_off_it(studio, half_size):
    ball = studio.ball(studio.sun, radius=0.5)
    api.setup_composite(studio.scene, half_size, [ball])
    api.edit(studio.scene, sun_visibility=0)
    ball.visible_camera = False
    photo, guarded = np.array(Image.open(studio.photo)), studio.picture()
    next(node for node in studio.state.composite.nodes if node.label == "Bounce").mute = True
    plain = studio.picture()
    assert 0 < (guarded - photo).clip(0).sum() < 0.9 * (plain - photo).clip(0).sum()
    assert (guarded - photo).min() == pytest.approx((plain - photo).min(), abs=2)


def test_an_object_stands_on_what_is_clicked_and_is_lit_from_there(studio, half_size):
    ball, spot = studio.ball(), (0.95, 0.5)
    studio.stand(ball, spot)
    foot = np.array(ball.location) - (0, 0, 0.2)
    assert foot[2] > 0.3 and view_of(studio.scene).project(foot) == pytest.approx(spot, abs=0.003)
    studio.light(ball)
    assert studio.state.lights[0].standing.uv == pytest.approx(spot, abs=0.003)
    studio.state.use_shape = False
    studio.stand(ball, spot)
    assert ball.location.z == pytest.approx(0.2)


def test_the_editable_mesh_is_a_stand_in_of_the_users(studio, half_size):
    api.setup_composite(studio.scene, half_size, [glowing_board(studio, WALL, 40)])
    mine = api.make_shape_editable(studio.scene)
    assert not studio.state.shape and not shows_green(studio, WALL)
    mine.data.clear_geometry()
    assert shows_green(studio, WALL)
    bpy.ops.soldnet.restore()
    assert mine.name in studio.scene.objects and mine.visible_camera


def test_objects_keep_their_place_when_the_camera_is_raised(studio):
    lit, other = studio.composite(studio.sun)[0], studio.ball(studio.shade)
    studio.state.camera_height = 4
    studio.picture(samples=1)
    assert studio.state.lighting.view.position[2] == pytest.approx(4)
    for ball, spot in ((lit, studio.sun), (other, studio.shade)):
        assert view_of(studio.scene).project(np.array([*ball.location.xy, 0])) == pytest.approx(spot, abs=0.003)


def test_a_panorama_of_the_users_is_reflected_and_exported(studio):
    (ball,) = studio.composite()
    stripes = np.repeat(np.tile([[40, 40, 40], [220, 220, 220]], (16, 1)), 8, 0)[None].repeat(128, 0)
    Image.fromarray(stripes.astype(np.uint8)).save(path := studio.folder / "stripes.jpg")
    api.edit(studio.scene, reflect_from=bpy.data.images.load(str(path)))
    api.export_map(studio.scene, ball, studio.folder / "map.hdr", 128)
    row = read_map(studio.folder / "map.hdr")[90, :, 1]
    assert np.abs(np.fft.rfft(row - row.mean())).argmax() == 16


def test_an_exported_map_is_sharp_with_no_composite(studio):
    studio.load_small()
    studio.light(ball := studio.ball(studio.sun))
    api.export_map(studio.scene, ball, studio.folder / "map.hdr", 256)
    maps = read_map(studio.folder / "map.hdr"), api.light_of(studio.scene, ball).panorama(256)
    sharp, smooth = (np.abs(np.diff(one[130:], axis=1)).mean() for one in maps)
    assert sharp > 2 * smooth
