"""Sharp surroundings: what they show, and that they keep the light."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from soldnet.model_core import Camera, LocalLight, SoldNetError, Sun, colour, panorama
from soldnet.model_core.camera import View
from soldnet.model_core.edits import Edits
from soldnet.model_core.footage import Footage, Key
from soldnet.model_core.geometry.surfaces import Geometry, level_nearness
from soldnet.model_core.light import motion
from soldnet.model_core.light.reflections import layers, parallax, quilt, ring
from soldnet.model_core.light.reflections.balance import balanced
from soldnet.model_core.light.reflections.detail import factor_map, under_factor
from soldnet.model_core.light.reflections.own import OwnPanorama
from soldnet.model_core.light.reflections.source import Source
from soldnet.model_core.light.reflections.surroundings import EYE_HEIGHT
from soldnet.model_core.light.reflections.textures import Textures
from soldnet.model_core.lighting import FactorMap
from soldnet.model_core.sampling import resample

PIXELS = np.array(Image.open(Path(__file__).parents[1] / "data" / "street.jpg"))
NORMALS = panorama.sphere_normals(100)
POINT = (0.66, 0.8)
NO_SUN = Sun(0, 45, np.zeros(3), 1)
WHITE_SKY = np.ones((32, 128, 3), np.float32)


@pytest.fixture(scope="module")
def scene(estimator):
    return estimator.estimate(PIXELS)


@pytest.fixture(scope="module")
def sharp(scene):
    return scene.at(*POINT).panorama(256, sun=False)


def light_error(radiance, smooth):
    found, wanted = (panorama.irradiance(panorama.resize(one, 128), NORMALS) for one in (radiance, smooth))
    return np.abs(found - wanted).sum() / wanted.sum()


def roughness(radiance):
    return np.abs(np.diff(np.log(colour.luminance(radiance) + 1e-3), axis=1))


def towards(radiance, azimuth, elevation):
    return resample(radiance, *panorama.to_map(panorama.to_direction([azimuth], [elevation])))[0]


def test_a_tall_map_is_sharp_all_round_with_no_seam_or_mirror(scene, sharp):
    smooth = panorama.interpolate(scene.at(*POINT).panorama(64, sun=False), 512)
    for ours, plain in zip(np.split(sharp[96:128], 8, 1), np.split(smooth[96:128], 8, 1), strict=True):
        assert roughness(ours).mean() > 5 * roughness(plain).mean()
    steps = roughness(np.concatenate([sharp, sharp[:, :1]], 1)).mean(0)
    assert steps[-1] < np.percentile(steps, 98)
    band = np.log(colour.luminance(sharp[96:128]))
    band = band - np.roll(band, 3, 1) / 2 - np.roll(band, -3, 1) / 2
    for column in range(0, 512):
        left, right = np.split(np.roll(band, -column + 40, 1)[:, :80], 2, 1)
        assert np.corrcoef(left.ravel(), right[:, ::-1].ravel())[0, 1] < 0.6


@pytest.mark.parametrize("edit", [{}, {"sun_gain": 0}, {"sky_gain": 0}, {"sunny": False}, {"sun_azimuth": 100}])
def test_reflections_keep_the_diffuse_light(scene, edit):
    light = scene.edit(**edit).at(*POINT)
    assert light_error(light.panorama(100, sun=False), light.sky_lit + light.sun_lit) < 0.03


def test_reflections_are_repeatable_and_follow_edits(estimator, scene, sharp):
    np.testing.assert_array_equal(estimator.estimate(PIXELS).at(*POINT).panorama(256, sun=False), sharp)
    np.testing.assert_allclose(scene.edit(exposure=2).at(*POINT).panorama(256, sun=False), 4 * sharp, rtol=0.01)
    unlit = scene.edit(sun_gain=0).at(*POINT).panorama(256, sun=False)
    assert unlit[140:].mean() < 0.6 * sharp[140:].mean()
    assert unlit[:40].mean() == pytest.approx(scene.sky[:10].mean(), rel=0.3)
    assert not scene.edit(sun_gain=0, sky_gain=0).at(*POINT).panorama(65).any()


def test_light_alone_works_out_no_reflections(estimator, monkeypatch):
    monkeypatch.delattr(Source, "of")
    light = estimator.estimate(PIXELS).edit(sun_gain=2).at(*POINT)
    assert light.panorama(64).shape == (64, 128, 3) and light.irradiance(NORMALS).all()
    assert len(pickle.dumps(light)) < 300_000


def test_a_sun_in_the_photo_is_not_copied():
    camera, sun = Camera(60, 0, 0, 4 / 3), Sun(5, 12, np.ones(3), 1)
    rays = camera.ray_grid(120, 160)
    pixels = np.where(rays[..., 2:] > 0, np.uint8([90, 130, 200]), np.uint8(70))
    pixels[panorama.angle_between(rays, sun.direction) < 6] = 255
    source = Source.of(pixels, camera, Geometry.level(camera, 120, 160), 0.3 * WHITE_SKY, sun)
    sky = quilt.draw(source, ring.choose(source, sun), Textures.of(source), 128)[1, :60].exp()
    assert sky.max() < 1.5 * sky.median()


def test_scenery_that_is_seen_looking_up_does_not_float():
    camera, pixels = Camera(60, 40, 0, 4 / 3), np.full((120, 160, 3), (90, 130, 200), np.uint8)
    pixels[70:] = 90, 60, 30
    source = Source.of(pixels, camera, Geometry.level(camera, 120, 160), WHITE_SKY, NO_SUN)
    is_sky = quilt.draw(source, ring.choose(source, NO_SUN), Textures.of(source), 128)[layers.SKY]
    assert is_sky[60].mean() < 0.2 and is_sky[20].min() > 0.9


@pytest.mark.parametrize(("reach", "is_closed"), [(160, True), (60, False)])
def test_bare_trees_close_overhead_only_if_they_fill_the_view(reach, is_closed):
    camera, pixels = Camera(60, 0, 0, 4 / 3), np.full((120, 160, 3), (150, 180, 240), np.uint8)
    pixels[60:] = pixels[:, (np.arange(160) % 6 < 3) & (np.arange(160) < reach)] = 50, 35, 25
    source = Source.of(pixels, camera, Geometry.level(camera, 120, 160), WHITE_SKY, NO_SUN)
    is_sky = quilt.draw(source, ring.choose(source, NO_SUN), Textures.of(source), 128)[layers.SKY]
    assert (is_sky[20].mean() < 0.8) == is_closed


def test_a_wall_is_seen_from_where_the_eye_is():
    """A red wall runs along X = 2, as high as two cameras, with a blue stripe from Y = 6 to 7."""
    camera = Camera(70, 0, 0, 4 / 3)
    rays = camera.ray_grid(180, 240)
    to_wall, to_ground = np.maximum(rays[..., 0] / 2, 1e-6), level_nearness(rays)
    is_wall = (to_wall > np.maximum(to_ground, 0.05)) & (rays[..., 2] < to_wall)
    pixels = np.where(rays[..., 2:] > 0, np.uint8([150, 180, 240]), np.uint8(100))
    pixels[is_wall] = 200, 30, 30
    pixels[is_wall & (np.abs(rays[..., 1] / to_wall - 6.5) < 0.5)] = 30, 30, 200
    ground, normals = (to_ground > 0) & ~is_wall, np.where(is_wall[..., None], (-1.0, 0, 0), panorama.UP)
    geometry = Geometry.from_nearness(np.where(is_wall, to_wall, to_ground), normals, 1 + 0 * to_wall, 1.0 * ground)
    source = Source.of(pixels, camera, geometry, WHITE_SKY, NO_SUN)
    unknown = torch.cat([torch.zeros(4, 256, 512), torch.ones(1, 256, 512)])
    seen = parallax.seen_from(source, parallax.Eye(np.array([1, 6.5, -0.5])), unknown, torch.zeros(1, 128, 512))
    shown = (seen[:3].exp() * (seen[4] < 0.01)).permute(1, 2, 0).contiguous().numpy()
    for azimuth, elevation, expected in [(90, 10, (30, 30, 200)), (50, 5, (200, 30, 30)), (130, 5, (200, 30, 30))]:
        assert colour.linear_to_bytes(towards(shown, azimuth, elevation)) == pytest.approx(expected, abs=15)
    assert colour.linear_to_bytes(towards(shown, -90, -30)) == pytest.approx([100] * 3, abs=5)
    assert not towards(shown, -90, 10).any()


@settings(max_examples=25)
@given(
    st.builds(Camera, st.floats(1, 170), st.floats(-90, 90), st.floats(-180, 180), st.just(1)),
    st.integers(1, 90),
    st.integers(1, 90),
    st.sampled_from([0, 1, 255]),
)
def test_any_photo_and_camera_give_a_finite_quilt(camera, rows, columns, brightest):
    pixels = np.random.default_rng(0).integers(0, brightest + 1, (rows, columns, 3), dtype=np.uint8)
    camera = replace(camera, aspect=columns / rows)
    source = Source.of(pixels, camera, Geometry.level(camera, rows, columns), WHITE_SKY, NO_SUN)
    drawn = quilt.draw(source, ring.choose(source, NO_SUN), Textures.of(source), 64)
    assert drawn.isfinite().all() and drawn[3:].min() > -1e-4 and drawn[3:].max() < 1 + 1e-4


@settings(max_examples=15)
@given(st.integers(0, 1000), st.floats(0, 1.5))
def test_any_two_maps_are_balanced(seed, spread):
    rng = np.random.default_rng(seed)
    radiance, target = (panorama.interpolate(np.exp(rng.normal(0, spread, (4, 8, 3))), 128) for _ in range(2))
    found = balanced(layers.planes(100 * radiance), torch.zeros(64, 128), target).permute(1, 2, 0).numpy()
    assert light_error(found, target) < 0.03


def test_the_factor_map_gives_the_same_sharp_map(scene, sharp):
    view, light = View(scene.camera, 70, (3, 4, 2.6)), scene.at(*POINT)
    eye = np.add(view.on_ground(*POINT, 1), (0, 0, 1.6 * EYE_HEIGHT))
    factor = factor_map([Key(0, view, scene, PIXELS)], [light], eye, 1, height=256)
    plain = LocalLight(light.sun, light.sun_visibility, light.sky_lit, light.sun_lit, FactorMap(factor))
    assert np.median(np.abs(plain.panorama(256, sun=False) / sharp - 1)) < 0.02


def test_a_bake_gets_one_factor_that_shows_each_way_the_camera_looked(estimator, scene):
    marked = PIXELS.copy()
    marked[60:110, 150:250] = 200, 20, 20
    footage = Footage(estimator, 2)
    for pixels, yaw in [(PIXELS, 30), (marked, 130)]:
        footage.add(pixels, View(scene.camera, yaw, (0, 0, 1.6)))
    path = np.linspace((2, 5, 0), (4, 5, 0), 3)
    lights = motion.follow(footage.keys, path, np.ones(3), [Edits()] * 3).lights
    factor = factor_map(footage.keys, lights, path[1] + (0, 0, 0.5), 0, height=256)
    for light, adjusted in zip(lights, under_factor(factor, lights), strict=True):
        radiance = replace(adjusted, reflections=FactorMap(factor)).panorama(256, sun=False)
        assert light_error(radiance, light.sky_lit + light.sun_lit) < 0.03
    red, green, _ = towards(
        radiance, *panorama.to_angles(scene.camera.rays(200 / PIXELS.shape[1], 85 / len(PIXELS), 100))
    )
    assert red > 10 * green


@pytest.fixture
def striped():
    """A grey panorama with a red upright stripe 90° to the right."""
    radiance = np.full((128, 256, 3), 0.3, np.float32)
    radiance[40:64, 188:196] = 0.5, 0.02, 0.02
    return radiance


def test_a_users_panorama_is_reflected_with_the_estimated_light(scene, striped, tmp_path):
    Image.fromarray(colour.linear_to_bytes(striped)).save(tmp_path / "own.jpg", quality=95)
    light = scene.at(*POINT)
    radiance = scene.reflecting(tmp_path / "own.jpg").at(*POINT).panorama(128, sun=False)
    red, green, _ = towards(radiance, 90, 15)
    assert red > 5 * green and light_error(radiance, light.sky_lit + light.sun_lit) < 0.03

    panorama.add_disc(striped, panorama.to_direction(40, 50), 1, np.full(3, 30))
    radiance = scene.reflecting(striped).at(*POINT).panorama(128, sun=False)
    red, green, _ = towards(radiance, panorama.wrap(scene.sun.azimuth + 50), 15)
    assert red > 5 * green and radiance.max() < 6 * light.sky_lit.max()


def test_a_donors_surroundings_are_reflected(estimator, scene, striped):
    radiance = scene.edit(local_from=estimator.from_panorama(striped)).at(*POINT).panorama(128)
    red, green, _ = towards(radiance, 90, 15)
    assert red > 5 * green


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Path(__file__).parents[1] / "data" / "street.jpg", "street.jpg.*must be 2:1"),
        ("absent.hdr", "absent.hdr.*No such file"),
        (b"words", "Cannot read the panorama"),
        (np.zeros((16, 32, 3)), "is black"),
    ],
)
def test_a_bad_panorama_is_named(source, message):
    with pytest.raises(SoldNetError, match=message):
        OwnPanorama.read(source)
