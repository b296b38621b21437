"""The shadow catcher and the compositor, by their pixels."""

import bpy
import numpy as np
import pytest
from PIL import Image
from soldnet.model_core import colour, panorama
from soldnet.soldnet_addon import api, compat


def changes(studio, samples=16):
    """The composite's bytes, less the photo's."""
    return np.rint(studio.render(samples, "png")[..., :3] * 255) - np.array(Image.open(studio.photo))


def test_only_the_object_and_its_shadow_change_the_photo(studio):
    ball = studio.lit_ball(albedo=0.5)
    assert studio.scene.view_settings.view_transform == "AgX"
    bpy.ops.soldnet.setup_composite()
    difference = changes(studio)
    assert not difference[:190].any() and (difference[:, :200] != 0).mean() < 0.002
    ball.visible_camera = False
    assert (changes(studio).mean(2) < -40).sum() > 100  # its shadow
    ball.hide_render = True
    assert not changes(studio, 4).any()


def shadow_levels(studio):
    """The median sRGB of the deeper half of what the render darkens."""
    picture, photo = studio.picture(samples=16), np.array(Image.open(studio.photo))
    depth = (picture / np.maximum(photo, 1)).mean(2)
    return np.median(picture[depth <= np.median(depth[depth < 0.9])], 0)


@pytest.mark.parametrize("grade", [(1, 1, 1), (0.8, 0.95, 1.2)], ids=["as it is", "bluer shade"])
def test_a_shadow_has_the_colour_of_the_photos_shadows(studio, grade):
    def graded(picture):
        levels = np.array(picture, float)
        shade = ((130 - levels.mean(2, keepdims=True)) / 40).clip(0, 1)
        return Image.fromarray((levels * np.power(grade, shade)).astype(np.uint8))

    camera = studio.load_small(change=graded)
    ball = studio.ball(studio.sun, radius=0.5, albedo=0.3)
    ball.location.z += 0.5
    api.setup_composite(studio.scene, camera, [ball])
    ball.visible_camera = False
    real = np.median(np.array(Image.open(studio.photo))[60:75, 40:50], (0, 1))
    assert shadow_levels(studio) == pytest.approx(real, abs=12)


def test_the_sliders_set_a_shadows_density_and_colour(studio):
    studio.composite(radius=0.5)[0].visible_camera = False
    matched = shadow_levels(studio)
    api.set_look(studio.scene, shadow_tint=(1, 0.5, 0.5))
    red, green, _ = shadow_levels(studio) - matched
    assert red > 5 and green < -2
    api.set_look(studio.scene, shadow_tint=(1, 1, 1), shadow_density=1.5)
    assert (shadow_levels(studio) < matched - 10).all()
    api.set_look(studio.scene, shadow_density=0)
    assert np.array_equal(studio.picture(), np.array(Image.open(studio.photo)))


def test_a_thing_in_shade_has_a_contact_shadow(studio):
    studio.composite(studio.shade, radius=0.5)[0].visible_camera = False
    darkening = np.array(Image.open(studio.photo)).mean(2) - studio.picture(samples=16).mean(2)
    assert (darkening > 10).sum() > 15


@pytest.mark.parametrize("spot", ["sun", "shade"])
def test_the_catcher_and_the_photo_keep_the_lights_energy(studio, spot):
    ball = studio.lit_ball(getattr(studio, spot), albedo=0.5)
    ball.location.z += 0.05
    before, local = studio.shading(ball)[1].mean(0), api.light_of(studio.scene, ball)
    bpy.ops.soldnet.setup_composite()
    assert studio.shading(ball)[1].mean(0) == pytest.approx(before, rel=0.1)
    smooth, sharp = (light.panorama(256, sun=False) for light in (local, api.light_of(studio.scene, ball)))
    assert panorama.energy(sharp) == pytest.approx(panorama.energy(smooth), rel=0.05) and sharp.std() > smooth.std()


def test_a_chrome_ball_reflects_the_photo(studio):
    picture = np.array(Image.open(studio.photo))
    picture[225:245, 200:440] = 200, 30, 30  # paint on the ground behind the ball
    picture[20:70, 200:280] = 30, 220, 30  # and something far above the street
    Image.fromarray(picture).save(studio.folder / "painted.png")
    studio.load(studio.folder / "painted.png")
    studio.light(ball := studio.ball(studio.sun, chrome=True))
    bpy.ops.soldnet.setup_composite()
    red, green, blue = studio.shading(ball, towards=(0, 1, 0.2), size=48, samples=4)[1].T
    assert (red > 4 * green).sum() > 5 and (green > 4 * np.maximum(red, blue)).sum() > 1


def test_the_users_nodes_follow_the_composite_and_are_joined_up_again(studio):
    studio.lit_ball().hide_render = False
    tree, result = compat.start_compositor(studio.scene)
    layers = next((node for node in tree.nodes if node.type == "R_LAYERS"), None) or tree.nodes.new(
        "CompositorNodeRLayers"
    )
    invert = tree.nodes.new("CompositorNodeInvert")
    tree.links.new(layers.outputs[0], invert.inputs["Color"])
    tree.links.new(invert.outputs[0], result)
    bpy.ops.soldnet.setup_composite()
    photo = colour.bytes_to_linear(np.array(Image.open(studio.photo)))
    np.testing.assert_allclose(studio.render(1)[:100, :, :3], 1 - photo[:100], atol=0.01)
    assert {"Object", "Shadow"} <= set(invert.inputs["Color"].links[0].from_node.outputs.keys())
    bpy.ops.soldnet.restore()
    assert invert.inputs["Color"].links[0].from_node == layers


def test_a_holdout_hides_the_object_and_casts_no_shadow(studio):
    ball = studio.lit_ball()
    bpy.ops.soldnet.setup_composite()
    studio.ball(radius=0.6).location = ball.location
    bpy.ops.soldnet.mark_holdouts()
    assert not changes(studio).any()
