"""Axes, maps and cameras."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from soldnet.model_core import Camera, panorama
from soldnet.model_core.camera import View, Window
from soldnet.model_core.light import skies
from soldnet.model_core.sun import sun_position
from soldnet.model_core.sun.hints_shadow import shadow_sun

azimuths, elevations, unit = st.floats(-179, 179), st.floats(-89, 89), st.floats(0, 1)
shifts = st.tuples(st.floats(-0.4, 0.4), st.floats(-0.4, 0.4))
cameras = st.builds(Camera, st.floats(10, 120), st.floats(-80, 80), st.floats(-170, 170), st.floats(0.4, 2.5), shifts)
windows = st.builds(Window, st.floats(0, 0.4), st.floats(0, 0.4), st.floats(0.6, 1), st.floats(0.6, 1))
seeds = st.integers(0, 1000)


def random_map(seed, rows=16):
    return np.random.default_rng(seed).exponential(size=(rows, 2 * rows, 3)).astype(np.float32)


def test_the_axes_are_as_documented():
    np.testing.assert_allclose(
        panorama.to_direction([0, 90, 0], [0, 0, 90]), [(0, 1, 0), (1, 0, 0), (0, 0, 1)], atol=1e-12
    )
    assert panorama.to_map(panorama.to_direction(90, 45)) == pytest.approx((0.75, 0.25))
    assert panorama.to_angles(Camera(60, 0, 0, 2).rays(1, 0.5)) == pytest.approx((30, 0))
    assert panorama.to_angles(Camera(60, 20, 0, 2).rays(0.5, 0.5)) == pytest.approx((0, 20))
    assert Camera(60, 0, 10, 2).project(panorama.to_direction(20, 0))[1] < 0.5


@given(azimuths, elevations)
def test_angles_and_directions_are_inverses(azimuth, elevation):
    assert panorama.to_angles(panorama.to_direction(azimuth, elevation)) == pytest.approx(
        (azimuth, elevation), abs=1e-6
    )


@given(st.floats(-1000, 1000))
def test_a_wrapped_angle_points_the_same_way(degrees):
    wrapped = panorama.wrap(degrees)
    assert -180 <= wrapped <= 180
    assert panorama.to_direction(wrapped, 0) == pytest.approx(panorama.to_direction(degrees, 0), abs=1e-9)


@given(seeds, st.integers(1, 70), st.floats(-720, 720))
def test_resizing_and_turning_keep_the_energy(seed, rows, degrees):
    radiance = random_map(seed)
    changed = panorama.turn(panorama.resize(radiance, 2 * rows), degrees)
    assert panorama.energy(changed) == pytest.approx(panorama.energy(radiance), rel=1e-4)


@given(azimuths, elevations, st.floats(0, 40), st.sampled_from([32, 64, 200]), azimuths)
def test_a_disc_has_its_energy_and_turns_with_the_map(azimuth, elevation, size, rows, turn):
    radiance = np.zeros((rows, 2 * rows, 3), np.float32)
    panorama.add_disc(radiance, panorama.to_direction(azimuth, elevation), size, np.array([3, 2, 1]))
    assert panorama.energy(radiance) == pytest.approx([3, 2, 1], rel=1e-3)
    centre = panorama.energy(panorama.turn(radiance, turn)[..., :1] * panorama.directions(rows, 2 * rows))
    assert panorama.angle_between(centre, panorama.to_direction(azimuth + turn, elevation)) < 150 / rows


def test_even_light_gives_pi():
    assert panorama.irradiance(np.ones((64, 128, 3), np.float32), panorama.sphere_normals(20)) == pytest.approx(
        np.pi, rel=1e-3
    )


@given(azimuths, st.floats(5, 85))
def test_a_sun_is_cut_out_whole(azimuth, elevation):
    radiance = np.ones((128, 256, 3), np.float32)
    panorama.add_disc(radiance, panorama.to_direction(azimuth, elevation), 0.5, np.full(3, 40))
    sky = skies.split_sun(radiance)
    assert panorama.angle_between(sky.sun.direction, panorama.to_direction(azimuth, elevation)) < 1.1
    assert panorama.energy(sky.radiance) + sky.sun.irradiance == pytest.approx(panorama.energy(radiance), rel=1e-4)
    assert sky.sun.irradiance == pytest.approx(40, rel=0.01)


@given(cameras, azimuths, unit, unit)
def test_projection_undoes_rays(camera, yaw, u, v):
    assert camera.project(camera.rays(u, v, yaw), yaw) == pytest.approx((u, v), abs=1e-6)
    assert np.isnan(camera.project(-camera.rays(u, v, yaw), yaw)).all()


@given(cameras, windows, unit, unit)
def test_a_cropped_camera_keeps_its_rays(camera, window, u, v):
    assert camera.cropped(window).rays(*window.inside(u, v)) == pytest.approx(camera.rays(u, v), abs=1e-9)
    assert camera.centred_on(window).cropped(window).shift == pytest.approx((0, 0), abs=1e-9)


@given(cameras, azimuths, unit, unit)
def test_a_view_is_recovered_from_its_frame(camera, yaw, u, v):
    (right, up, forward), (width, height) = camera.axes(yaw), camera.frame
    centre = forward + camera.shift[0] * right + camera.shift[1] * up
    view = View.from_frame((1, 2, 3), 3 * centre, 3 * width * right, 3 * height * up)
    assert view.project((1, 2, 3) + 7 * camera.rays(u, v, yaw)) == pytest.approx((u, v), abs=1e-6)


@given(azimuths, st.floats(25, 85), st.floats(-35, -15), st.floats(-10, 10), st.floats(-0.1, 0.1))
def test_a_shadow_gives_the_sun_under_a_shifted_lens(azimuth, elevation, pitch, roll, shift):
    view, sun = (
        View(Camera(80, pitch, roll, 1.3, (shift, -shift)), 0, (0, 0, 1.6)),
        panorama.to_direction(azimuth, elevation),
    )
    points = view.on_ground(0.5, 0.5, 0) + 0.2 * np.array([(0, 0, 0), (0, 0, 1), (0, 0, 1) - sun / sun[2]])
    assert panorama.angle_between(shadow_sun(view.camera, *np.transpose(view.project(points))), sun) < 0.01


@given(azimuths, st.floats(10, 55))
def test_views_agree_on_one_sun_and_outvote_a_blunder(azimuth, elevation):
    cells, yaws = panorama.directions(8, 32), [0, 17, 40, 55]
    seen = [panorama.to_direction(azimuth - yaw + 180 * (yaw == 17), elevation) for yaw in yaws]
    beliefs = [np.exp(30 * cells @ sun) * panorama.solid_angles(8, 32)[..., 0] for sun in seen]
    combined = sun_position.combine([belief / belief.sum() for belief in beliefs], yaws, 2)
    found = sun_position.centre(cells.reshape(-1, 3), combined.ravel())
    assert panorama.angle_between(found, panorama.to_direction(azimuth, elevation)) < 5.6  # half a cell
