"""Edits in Blender: through the lamp, the scene's properties and the API."""

import math

import bpy
import numpy as np
import pytest
from soldnet.model_core import panorama
from soldnet.model_core.formats.map_files import encode_radiance, read_map
from soldnet.soldnet_addon import api
from soldnet.soldnet_addon.scene import placement
from soldnet.soldnet_addon.scene.plate import Plate


def test_every_edit_renders_as_the_light_says(studio):
    ball = studio.lit_ball()
    before = api.light_of(studio.scene, ball)
    api.edit(studio.scene, sun_azimuth=150, sun_elevation=30, sun_gain=2, sun_tint=(1, 0.6, 0.3), sun_size=5)
    api.edit(studio.scene, sky_gain=0.5, sky_tint=(0.5, 1, 1), sun_visibility=0.5, exposure=1)
    after = api.light_of(studio.scene, ball)
    assert (after.sun.azimuth, after.sun.elevation, after.sun.size) == pytest.approx((150, 30, 5), abs=0.01)
    weights = np.array([0.2126, 0.7152, 0.0722])
    assert after.sun.irradiance @ weights == pytest.approx(4 * before.sun.irradiance @ weights, rel=0.01)
    assert studio.error(ball, after) < 0.06
    assert all(curve.driver.is_simple_expression for curve in studio.state.sun.data.animation_data.drivers)
    bpy.ops.soldnet.reset_edits()
    np.testing.assert_allclose(api.light_of(studio.scene, ball).panorama(), before.panorama(), rtol=0.01, atol=1e-4)


@pytest.mark.parametrize("in_map", [False, True])
def test_turning_the_lamp_turns_the_maps_sun(studio, in_map):
    ball = studio.lit_ball()
    studio.state.sun_in_map = in_map
    before = api.light_of(studio.scene, ball)
    studio.state.sun.rotation_euler.z += math.pi
    bpy.context.view_layer.update()
    after = api.light_of(studio.scene, ball)
    assert (after.sun.azimuth - before.sun.azimuth) % 360 == pytest.approx(180, abs=0.1)
    glow = [
        (light.sky_lit[:16, :, 1, None] * panorama.directions(64, 128)[:16]).sum((0, 1))[:2]
        for light in (before, after)
    ]
    assert (glow[1] - glow[0]) @ after.sun.direction[:2] > 0
    assert not np.allclose(after.sun_lit, before.sun_lit, rtol=0.1) and studio.error(ball, after) < 0.06


def test_edits_survive_estimating_again_and_reopening(studio):
    name = studio.lit_ball().name
    api.edit(studio.scene, sun_azimuth=40, sun_size=3, sky_gain=2)
    before = api.light_of(studio.scene, bpy.data.objects[name])
    studio.reopen()
    api.stop_worker()
    bpy.ops.soldnet.estimate_lighting()
    np.testing.assert_allclose(
        api.light_of(studio.scene, bpy.data.objects[name]).panorama(), before.panorama(), rtol=0.01
    )


def test_edits_can_be_keyframed(studio):
    ball, scene = studio.lit_ball(), studio.scene
    for frame, azimuth, gain in ((1, -90, 1), (11, 30, 3)):
        api.edit(scene, sun_azimuth=azimuth, sky_gain=gain)
        studio.state.sun.keyframe_insert("rotation_euler", frame=frame)
        scene.keyframe_insert('["soldnet_sky_gain"]', frame=frame)
    scene.frame_set(6)
    keyed = api.light_of(scene, ball)
    assert keyed.sun.azimuth == pytest.approx(-30, abs=0.5) and studio.error(ball, keyed) < 0.06
    api.reset_edits(scene)
    scene.frame_set(1)
    api.edit(scene, sun_azimuth=keyed.sun.azimuth, sky_gain=2)
    np.testing.assert_allclose(api.light_of(scene, ball).sky_lit, keyed.sky_lit, rtol=0.02)


def test_overcast_casts_no_sun_and_a_panorama_can_lend_its_own(studio):
    ball, scene = studio.lit_ball(), studio.scene
    api.edit(scene, sunny=False)
    assert studio.state.sun.data.energy == 0
    radiance = np.ones((64, 128, 3), np.float32) * np.linspace(1, 0.2, 64)[:, None, None]
    panorama.add_disc(radiance, panorama.to_direction(0, 40), 1, np.array([60, 30, 10]))
    (studio.folder / "donor.hdr").write_bytes(encode_radiance(radiance))
    api.edit(scene, sunny=None, sun_from=bpy.data.images.load(str(studio.folder / "donor.hdr")))
    red, green, _ = studio.state.sun.data.color
    assert red / green == pytest.approx(2, rel=0.1) and studio.error(ball, api.light_of(scene, ball)) < 0.06


def test_a_clicked_shadow_sets_the_sun_and_is_kept(studio):
    studio.lit_ball()
    api.edit(studio.scene, sun_azimuth=10)
    view, sun = (
        Plate.of(studio.scene, studio.scene.camera).view(placement.evaluated(studio.scene))[0],
        panorama.to_direction(-60, 50),
    )
    foot = view.on_ground(0.5, 0.8, 0)
    clicks = np.transpose(view.project(foot + np.array([(0, 0, 0), (0, 0, 1), (0, 0, 1) - sun / sun[2]])))
    bpy.ops.soldnet.shadow_hint(points=clicks.ravel())
    bpy.ops.soldnet.estimate_lighting()
    assert panorama.angle_between(np.array(studio.state.sun.matrix_world)[:3, 2], sun) < 0.1
    assert "shadow" in studio.state.lighting.estimate.sun_source


def test_a_matched_surface_sets_the_level_until_the_edits_are_reset(studio):
    ball, levels = studio.lit_ball(), []
    before = api.light_of(studio.scene, ball).irradiance(panorama.UP)
    for studio.state.surface_colour in ((0.2,) * 3, (0.4,) * 3):
        studio.state.surface = "colour"
        bpy.ops.soldnet.match_surface(points=studio.sun)
        bpy.ops.soldnet.estimate_lighting()
        levels.append(api.light_of(studio.scene, ball).irradiance(panorama.UP))
    assert levels[0] == pytest.approx(2 * levels[1], rel=0.02)
    bpy.ops.soldnet.reset_edits()
    assert api.light_of(studio.scene, ball).irradiance(panorama.UP) == pytest.approx(before, rel=0.01)


def test_the_exported_map_has_the_edits(studio):
    ball = studio.lit_ball()
    api.edit(studio.scene, exposure=1)
    bpy.ops.soldnet.export_map(filepath=str(studio.folder / "map.hdr"), height=128)
    expected = panorama.energy(api.light_of(studio.scene, ball).panorama())
    assert panorama.energy(read_map(studio.folder / "map.hdr")) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("bad", [{"sun_gain": -1}, {"sun_tint": (0, 0, 0)}, {"moon": 1}, {"exposure": None}])
def test_a_bad_edit_changes_nothing(studio, bad):
    studio.lit_ball()
    with pytest.raises(api.SoldNetError, match=next(iter(bad))):
        api.edit(studio.scene, sky_gain=2, **bad)
    assert studio.scene["soldnet_sky_gain"] == 1
