"""Export Layers, read back by another library."""

import bpy
import numpy as np
import pytest
from PIL import Image
from soldnet.model_core import SoldNetError, colour
from soldnet.soldnet_addon import api

OpenEXR = pytest.importorskip("OpenEXR")


def export(studio, samples=8):
    """Each layer as (rows, columns, channels)."""
    studio.scene.cycles.samples, studio.scene.cycles.use_denoising = samples, False
    bpy.ops.soldnet.export_layers(filepath=str(path := studio.folder / "shot #1.exr"))
    found = {}
    for part in OpenEXR.File(str(path), separate_channels=True).parts:
        for name, channel in sorted(part.channels.items(), key=lambda item: "RGBAV".index(item[0][-1])):
            found.setdefault(name.split(".")[0], []).append(channel.pixels)
    return {name: np.dstack(channels) for name, channels in found.items()}


def test_the_layers_rebuild_the_picture_and_the_scene_is_left_as_it_was(studio):
    ball = studio.composite(radius=0.5)[0]
    api.set_look(studio.scene, grain=2, blur=2, black_level=2)
    census, picture = studio.census(), studio.picture(samples=8)
    layers = export(studio)
    plate, shadow, sun, sky = (layers[name][..., :3] for name in ("plate", "shadow", "sun", "sky"))
    alpha = layers["objects"][..., 3:]
    rebuilt = plate * shadow * (1 - alpha) + sun + sky
    assert np.abs(colour.linear_to_bytes(rebuilt) - picture).max() <= 1
    np.testing.assert_allclose(layers["beauty"][..., :3], rebuilt, atol=1e-4)
    np.testing.assert_allclose(layers["objects"][..., :3], sun + sky, atol=1e-4)
    assert np.array_equal(colour.linear_to_bytes(plate), np.array(Image.open(studio.photo)))
    assert shadow.min() < 0.5 and (shadow[:30] == 1).all() and layers["occlusion"].sum() < 2
    inside = alpha[..., 0] > 0.99
    assert 0.2 < sun[inside].sum() / (sun + sky)[inside].sum() < 0.95
    distance = (ball.location - studio.scene.camera.location).length
    assert np.median(layers["depth"][inside]) == pytest.approx(distance - 0.4, rel=0.1)
    assert studio.census() == census and not studio.scene.view_layers[0].lightgroups
    assert np.array_equal(studio.picture(samples=8), picture)


def test_the_matte_shows_what_a_holdout_hides_and_shade_has_no_sun(studio):
    ball = studio.composite(radius=0.5)[0]
    whole = export(studio, 4)["raw"][..., 3].sum()
    post = studio.ball(radius=0.2)
    post.location = ball.location.lerp(studio.scene.camera.location, 0.25)
    api.mark_holdouts(studio.scene, [post])
    api.edit(studio.scene, sun_visibility=0)
    layers = export(studio, 4)
    hidden = whole - layers["raw"][..., 3].sum()
    assert hidden > 20 and layers["occlusion"].sum() == pytest.approx(hidden, rel=0.2)
    assert not layers["sun"][..., :3].any()


def test_layers_need_a_composite_and_an_exr_name(studio):
    with pytest.raises(SoldNetError, match="no lighting"):
        api.export_layers(studio.scene, studio.folder / "layers.exr")
    with pytest.raises(SoldNetError, match=r"\.exr"):
        api.export_layers(studio.scene, studio.folder / "layers.png")
    assert not list(studio.folder.iterdir())
