"""The camera's look, on plates that were given a known one."""

import bpy
import numpy as np
import pytest
from PIL import Image, ImageFilter
from soldnet.model_core import SoldNetError, colour
from soldnet.soldnet_addon import api, compat
from soldnet.soldnet_addon.rig import look
from soldnet.soldnet_addon.scene import colour_spaces

FACE, RIGHT_SIDE = np.s_[122:158, 184:218], np.s_[122:146, 220:237, 1]  # of the cube


def plate(studio, noise=0, blur=0, curve=lambda linear: linear):
    """The street at 300x200, with a cube that glows evenly in the sunlit part of it."""
    source = Image.open(studio.photo)
    linear = colour.bytes_to_linear(np.array(source.resize((300, 200), Image.BOX)))
    picture = Image.fromarray(colour.linear_to_bytes(curve(linear))).filter(ImageFilter.GaussianBlur(blur))
    noisy = np.array(picture) + np.random.default_rng(0).normal(0, noise, linear.shape)
    studio.photo = studio.folder / "plate.png"
    Image.fromarray(noisy.round().clip(0, 255).astype(np.uint8)).save(studio.photo, exif=source.getexif())
    camera = api.load_photo(studio.scene, studio.photo)
    bpy.ops.mesh.primitive_cube_add(size=1)
    cube, material = bpy.context.object, bpy.data.materials.new("Glow")
    tree = compat.shader_tree(material)
    glow = tree.nodes.new("ShaderNodeEmission")
    tree.links.new(glow.outputs[0], tree.get_output_node("ALL").inputs[0])
    cube.data.materials.append(material)
    glow.inputs[1].default_value = 0.2
    studio.stand(cube, studio.sun)
    api.setup_composite(studio.scene, camera, [cube])
    return glow.inputs[1]


def edge_blur(studio, strength):
    """The spread of the cube's right side, from how much of each pixel it covers."""
    api.set_look(studio.scene, grain=0, shadow_density=0)
    pictures = []
    for strength.default_value in (0, 0.3):
        pictures.append(colour.srgb_to_linear(studio.picture(samples=8)[RIGHT_SIDE] / 255))
    slopes = -np.diff(pictures[1] - pictures[0])
    slopes, x = slopes / slopes.sum(1, keepdims=True), np.arange(slopes.shape[1])
    return np.median(slopes @ x**2 - (slopes @ x) ** 2 - 1 / 12) ** 0.5


def test_a_clean_sharp_plate_gives_next_to_no_grain_blur_or_lift(studio):
    strength = plate(studio)
    assert studio.picture(samples=1)[FACE].std((0, 1)).max() < 1
    assert edge_blur(studio, strength) < 0.65
    strength.default_value = 0
    assert studio.picture(samples=1)[FACE].mean() < 10


def test_the_object_gets_the_plates_grain_and_blur_and_the_rest_is_untouched(studio):
    strength = plate(studio, noise=6, blur=1.5)
    first = studio.picture(samples=1)
    assert first[FACE].std((0, 1)) == pytest.approx([6] * 3, rel=0.2) and studio.photo_error(first) == 0
    studio.scene.frame_set(2)
    second = studio.picture(samples=1)
    assert abs(np.corrcoef(first[FACE].ravel(), second[FACE].ravel())[0, 1]) < 0.15
    assert abs(np.corrcoef(first[FACE][:, 1:].ravel(), first[FACE][:, :-1].ravel())[0, 1]) < 0.25
    assert edge_blur(studio, strength) == pytest.approx(1.5, rel=0.25)
    api.set_look(studio.scene, grain=1, camera_look=False)
    assert studio.picture(samples=1)[FACE].std() < 0.3


@pytest.mark.parametrize(
    "curve",
    [
        lambda linear: 0.88 * linear + 0.12,
        lambda linear: colour.srgb_to_linear(0.2 + 0.68 * colour.linear_to_srgb(linear)),
    ],
    ids=["haze", "faded"],
)
def test_the_object_gets_the_plates_black_and_white(studio, curve):
    strength = plate(studio, noise=2, curve=curve)
    black, white = colour.linear_to_bytes(curve(np.array([0.0, 1.0])))
    for strength.default_value, level in ((0, black), (50, white)):
        assert studio.picture(samples=1)[FACE].mean() == pytest.approx(level, abs=10)


def test_haze_grows_with_distance(studio):
    plate(studio).default_value = 0
    api.set_look(studio.scene, haze=10, black_level=0)
    near, cube = studio.picture(samples=1)[FACE].mean(), bpy.context.object
    camera = studio.scene.camera.location
    cube.location, cube.scale = camera + (cube.location - camera) / 4, cube.scale / 4
    assert 20 < studio.picture(samples=1)[FACE].mean() < 0.65 * near


def test_a_white_ball_in_the_sun_keeps_its_form_with_no_add_on(studio, without_addon):
    ball = studio.composite(radius=0.6)[0]
    ball.data.materials[0].node_tree.nodes[-1].inputs["Color"].default_value = 1, 1, 1, 1
    api.edit(studio.scene, exposure=1)
    api.set_look(studio.scene, camera_look=False)
    clipped = studio.picture().min(2) == 255
    api.set_look(studio.scene, camera_look=True)
    picture = studio.picture()
    assert clipped.sum() > 40 and (picture[clipped] == 255).mean() < 0.1 and np.ptp(picture[clipped][:, 1]) > 8
    without_addon()
    studio.reopen()
    assert np.abs(studio.picture() - picture).max() <= 1


def test_the_objects_alone_take_a_view(studio, without_addon):
    plate(studio).default_value = 2
    census = studio.census()
    with pytest.raises(SoldNetError, match="AgX"):
        api.set_look(studio.scene, grain=0, view="Sepia")
    assert studio.census() == census and studio.scene["soldnet_grain"] == 1
    assert {"AgX", "Filmic", "Standard"} <= set(filter(look.can_show, colour_spaces.views()))
    bpy.ops.soldnet.object_view(view="AgX")
    api.set_look(studio.scene, camera_look=False, shadow_density=0)  # or its glow would light the street
    picture = studio.picture(samples=1)
    without_addon()  # which would hand the scene's view to the objects
    studio.scene.render.use_compositing, studio.scene.view_settings.view_transform = False, "AgX"
    assert np.abs(picture - studio.picture(samples=1))[FACE].max() <= 2 and studio.photo_error(picture) == 0


@pytest.mark.parametrize("change", [{"grain": -1}, {"blur": "1"}, {"haze": np.nan}, {"shadow_tint": 1}, {"gain": 1}])
def test_a_bad_look_is_refused(studio, change):
    studio.composite()
    with pytest.raises(SoldNetError, match=next(iter(change))):
        api.set_look(studio.scene, **change)


def test_a_blender_with_no_denoiser_is_not_asked_for_one(studio, monkeypatch):
    monkeypatch.setattr(compat, "has_denoiser", lambda: False)
    studio.composite()
    assert not studio.scene.cycles.use_denoising and studio.scene.cycles.samples == 256
    api.remove_lighting(studio.scene)
    assert studio.scene.cycles.use_denoising and studio.scene.cycles.samples == 4096
