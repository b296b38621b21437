"""Several objects in one render, and real shadows on them."""

import bpy
import numpy as np
import pytest
from PIL import Image
from soldnet.model_core import colour
from soldnet.soldnet_addon import api


def shadow_pixels(studio, *things):
    """How many pixels of the photo these things' shadows darken by more than half."""
    for thing in studio.scene.objects:
        if thing.name.startswith("Sphere"):
            thing.visible_camera, thing.hide_render = False, thing not in things
    photo = colour.bytes_to_linear(np.array(Image.open(studio.photo)))
    return (studio.render(8)[..., :3].sum(2) < 0.5 * photo.sum(2)).sum()


def test_each_object_is_lit_by_its_own_map(studio):
    studio.load()
    balls = [studio.ball(spot) for spot in (studio.sun, studio.shade, (0.75, 0.65))]
    studio.light(*balls)
    assert max(studio.error(ball, api.light_of(studio.scene, ball)) for ball in balls) < 0.08


@pytest.mark.parametrize("order", [1, -1])
def test_together_they_look_as_each_does_alone(studio, order):
    studio.load()
    balls, alone = [studio.ball(spot, albedo=0.5) for spot in (studio.sun, studio.shade)], []
    for ball in balls:
        api.setup_composite(studio.scene, studio.scene.camera, [ball])
        alone.append(studio.shading(ball)[1])
        api.remove_lighting(studio.scene)  # a script may go on with the photo that it loaded
    api.setup_composite(studio.scene, studio.scene.camera, balls[::order])
    for ball, expected in zip(balls, alone, strict=True):
        assert np.abs(studio.shading(ball)[1] - expected).sum() < 0.12 * expected.sum()
    # All that the one in shade darkens is the ground right under it.
    assert shadow_pixels(studio, balls[0]) > 2 * shadow_pixels(studio, balls[1])
    assert shadow_pixels(studio) == 0


def shadow_edge(studio):
    row = colour.luminance(np.array(Image.open(studio.photo), np.float32)[round(0.8 * 320)])
    return (np.convolve(row, np.repeat([1, -1], 20), "same")[40:-40].argmax() + 40) / 480, 0.8


def test_an_object_across_a_shadows_edge_is_partly_shaded(studio):
    studio.load()
    slab = studio.ball(radius=1)
    slab.scale = 1, 0.3, 0.03
    studio.stand(slab, shadow_edge(studio))
    api.setup_composite(studio.scene, studio.scene.camera, [slab])
    picture, column = studio.render(8)[..., :3].mean(2), round(480 * shadow_edge(studio)[0])
    assert picture[254, column + 30 : column + 45].mean() > 2.5 * picture[254, column - 45 : column - 30].mean()


def test_a_shadow_does_not_darken_a_real_one_again(studio):
    ball = studio.lit_ball((shadow_edge(studio)[0] + 0.12, 0.8))
    ball.location.z += 0.8
    bpy.ops.soldnet.setup_composite()
    api.edit(studio.scene, sun_azimuth=-90, sun_elevation=25)
    on_sunlit = shadow_pixels(studio, ball)
    api.edit(studio.scene, sun_azimuth=90)
    assert shadow_pixels(studio, ball) < 0.05 * on_sunlit


def test_twenty_objects_and_removing_them(studio):
    studio.load()
    before = studio.census()[0]
    balls = [studio.ball((u, v), radius=0.1) for u in np.linspace(0.08, 0.92, 10) for v in (0.75, 0.95)]
    api.setup_composite(studio.scene, studio.scene.camera, balls)
    shaded, sunlit = (studio.shading(balls[index], size=8, samples=16)[1].mean() for index in (3, 15))
    assert 0.02 * sunlit < shaded < 0.5 * sunlit
    for ball in balls[1:]:
        bpy.data.objects.remove(ball)
    studio.light(balls[0])
    assert len(studio.state.lights) == 1 and len(bpy.data.lights) == len(before["lights"]) + 1
