from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from soldnet.model_core import Camera, SoldNetError, panorama
from soldnet.model_core.formats.exif import Capture
from soldnet.model_core.sun import hints_exif as exif
from soldnet.model_core.sun import sun_position
from soldnet.model_core.sun.hints_shadow import shadow_sun

CELLS = panorama.directions(8, 32).reshape(-1, 3)
CAMERA = Camera(60, -5, 0, 4 / 3)
cameras = st.builds(Camera, st.floats(50, 100), st.floats(-25, 0), st.floats(-10, 10), st.floats(0.6, 1.8))


@given(cameras, st.floats(0.3, 0.7), st.floats(0.7, 0.9), st.floats(-180, 180), st.floats(15, 85), st.floats(0.1, 1))
def test_three_clicks_give_the_sun(camera, u, v, azimuth, elevation, height):
    sun, ray = panorama.to_direction(azimuth, elevation), camera.rays(u, v)
    foot = ray * 1.6 / -ray[2]
    top = foot + np.array([0, 0, height])
    clicks = np.array([camera.project(point) for point in (foot, top, top - sun * height / sun[2])])
    assume(((clicks >= 0) & (clicks <= 1)).all() and panorama.angle_between(foot, top) > 1)
    assert panorama.angle_between(shadow_sun(camera, *clicks), sun) < 1e-3


@given(cameras, st.lists(st.tuples(st.floats(-0.1, 1.1), st.floats(0, 1)), min_size=3, max_size=3))
def test_any_clicks_give_a_sun_that_is_up_or_an_error(camera, clicks):
    try:
        sun = shadow_sun(camera, *clicks)
    except SoldNetError:
        return
    assert sun[2] > 0 and np.linalg.norm(sun) == pytest.approx(1)


@pytest.mark.parametrize(
    ("foot", "top", "tip", "cause"),
    [
        ((0.5, 0.2), (0.5, 0.1), (0.6, 0.8), "foot is not below the horizon"),
        ((0.5, 0.8), (0.5, 0.5), (0.6, 0.1), "tip is not below the horizon"),
        ((0.5, 0.6), (0.5, 0.8), (0.6, 0.8), "not above the foot"),
        ((0.5, 0.8), (0.5, 0.8), (0.6, 0.8), "too close"),
        ((0.5, 0.8), (0.8, 0.7), (0.6, 0.8), "leans"),
        ((500, 800), (0.5, 0.5), (0.6, 0.8), "off the photo"),
        ((0.5, 0.8), (0.5, float("nan")), (0.6, 0.8), "off the photo"),
        ((0.5, 0.8), (0.5,), (0.6, 0.8), "two numbers"),
    ],
)
def test_impossible_clicks_name_the_cause(foot, top, tip, cause):
    with pytest.raises(SoldNetError, match=cause):
        shadow_sun(CAMERA, foot, top, tip)


def test_solar_position_matches_the_worked_example_of_nrel():
    bearing, elevation = exif.solar_position(datetime(2003, 10, 17, 19, 30, 30), (39.742476, -105.1786))
    assert (bearing, elevation) == pytest.approx((194.340, 90 - 50.112), abs=0.05)


def belief(direction, spread):
    """A network's distribution over its cells, `spread` degrees wide."""
    weights = np.exp((CELLS @ direction - 1) / np.radians(spread) ** 2) * np.hypot(*CELLS[:, :2].T)
    return weights / weights.sum()


def fused_error(capture, probabilities, truth):
    fused, source = exif.fuse(CELLS, probabilities, exif.candidates(capture))
    assert fused.sum() == pytest.approx(1)
    return panorama.angle_between(sun_position.centre(CELLS, fused), truth), source


def honest_photos(count):
    """(capture, true sun, a belief that is about 15 degrees off) around the world."""
    rng = np.random.default_rng(0)
    while count:
        place, heading = (rng.uniform(-45, 60), rng.uniform(-170, 170)), rng.uniform(1, 360)
        utc = datetime(2022, 1, 1) + timedelta(days=rng.uniform(0, 365))
        bearing, elevation = exif.solar_position(utc, place)
        if elevation > 5:
            count -= 1
            offset = timedelta(hours=round(place[1] / 15) + int(rng.integers(2)))
            truth = panorama.to_direction(bearing - heading, elevation)
            guess = truth + rng.normal(0, np.radians(12), 2) @ panorama.tangents(truth)
            capture = Capture(utc + offset, offset, None, place, heading + rng.normal(0, 5), True)
            yield capture, truth, belief(guess / np.linalg.norm(guess), 12)


# How a file is spoilt, and the mean error allowed as a share of the picture's alone.
SPOILT = {
    "honest": (lambda c, rng: c, 0.65),
    "heading back to front": (lambda c, rng: replace(c, heading=c.heading + 180), 0.8),
    "true north marked magnetic": (lambda c, rng: replace(c, true_north=False), 0.8),
    "random heading": (lambda c, rng: replace(c, heading=rng.uniform(1, 360)), 0.95),
    "no compass": (lambda c, rng: replace(c, heading=None), 0.9),
    "no zone": (lambda c, rng: replace(c, utc_offset=None), 0.8),
    "wrong zone": (lambda c, rng: replace(c, utc_offset=timedelta(hours=int(rng.integers(-11, 12)))), 0.9),
    "clock on UTC": (lambda c, rng: replace(c, clock_time=c.clock_time - c.utc_offset), 1.05),
    "random clock": (lambda c, rng: replace(c, clock_time=c.clock_time + timedelta(days=rng.uniform(0, 365))), 1.15),
}


@pytest.mark.parametrize("fault", SPOILT)
def test_exif_helps_and_its_lies_do_little_harm(fault):
    spoil, allowed = SPOILT[fault]
    rng = np.random.default_rng(1)
    errors = [
        [fused_error(tags, probabilities, truth)[0] for tags in (Capture(), spoil(capture, rng))]
        for capture, truth, probabilities in honest_photos(100)
    ]
    alone, fused = np.mean(errors, 0)
    print(f"{fault}: {alone:.1f} -> {fused:.1f}")
    assert fused < allowed * alone


def test_magnetic_north_is_corrected():
    utc, new_zealand = datetime(2022, 3, 1, 3), (-45.0, 170.0)  # a compass there points 25 degrees east
    capture = Capture(gps_time=utc, place=new_zealand, heading=10.0)
    (candidate,) = exif.candidates(capture)
    bearing = exif.solar_position(utc, new_zealand)[0] - 360
    assert max(candidate.azimuths)[1] == pytest.approx(bearing - 35, abs=1)


def test_the_source_says_what_was_used():
    utc, place = datetime(2022, 6, 1, 15, 5), (48.0, 2.0)
    bearing, elevation = exif.solar_position(utc, place)
    capture, truth = (Capture(None, None, utc, place, 100.0, True), panorama.to_direction(bearing - 100, elevation))
    seen = belief(truth, 10)
    assert fused_error(capture, seen, truth)[1] == exif.COMPASS
    assert fused_error(replace(capture, heading=190.0), seen, truth)[1] == exif.CLOCK
    assert fused_error(replace(capture, gps_time=utc + timedelta(hours=4)), seen, truth)[1] == exif.PICTURE
    assert fused_error(replace(capture, gps_time=utc + timedelta(hours=8)), seen, truth)[1] == exif.PICTURE
    assert fused_error(replace(capture, place=None), seen, truth)[1] == exif.PICTURE
