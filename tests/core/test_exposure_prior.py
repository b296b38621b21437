"""EXIF's exposure, against what real suns and skies are."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from soldnet.model_core import Sun, colour
from soldnet.model_core.light import hints_exposure as prior
from soldnet.model_core.light.relight import Daylight
from soldnet.model_core.photo import as_photo

EXPOSURE, ELEVATION = 14.5, 40
CLEAR_SUN, CLEAR_SKY = prior.clear_day(ELEVATION)


def daylight(sun_lux, sky_lux, weather=1.0):
    units = np.ones(3, np.float32) / prior.white(EXPOSURE)
    return Daylight(None, None, None, sky_lux / np.pi * units, Sun(0, ELEVATION, sun_lux * units, 0.5), weather)


def sun_lux(light):
    return colour.luminance(light.full_sun.irradiance) * prior.white(EXPOSURE)


def test_a_usual_day_is_left_alone_and_an_odd_sun_is_drawn_towards_it():
    usual = prior.USUAL_SUN * CLEAR_SUN
    found = [sun_lux(prior.weighed(daylight(k * usual, CLEAR_SKY), 0.99, EXPOSURE)[0]) / usual for k in (0.5, 1, 1.6)]
    assert 0.6 < found[0] < 1 and found[1] == pytest.approx(1) and 1 < found[2] < 1.4


@pytest.mark.parametrize("times", [2, 3, 6])
def test_an_impossible_sun_under_a_usual_sky_is_cut(times):
    light, _ = prior.weighed(daylight(times * CLEAR_SUN, CLEAR_SKY), 0.99, EXPOSURE)
    assert sun_lux(light) <= 1.001 * prior.TOLERANCE * CLEAR_SUN


@pytest.mark.parametrize("lie", [-8, -4, -3, 3, 4, 8])
def test_an_exposure_that_fits_neither_sun_nor_sky_is_disbelieved(lie):
    light, sunny = prior.weighed(daylight(prior.USUAL_SUN * CLEAR_SUN, CLEAR_SKY), 0.95, EXPOSURE + lie)
    assert sun_lux(light) == pytest.approx(prior.USUAL_SUN * CLEAR_SUN, rel=0.2) and sunny > 0.85


def test_the_exposure_settles_doubtful_weather():
    light = daylight(CLEAR_SUN, CLEAR_SKY, 0.5)
    bright, dull = (prior.weighed(light, 0.5, EXPOSURE + change) for change in (1, -2.5))
    assert bright[1] > 0.6 > 0.4 > dull[1] and bright[0].weather > 0.9 > 0.1 > dull[0].weather


@given(st.floats(1, 1e8), st.floats(1, 1e6), st.floats(0, 1), st.none() | st.floats(-20, 35))
def test_no_sun_outshines_its_sky_by_more_than_air_allows(sun, sky, sunny, exposure):
    light, weighed = prior.weighed(daylight(sun, sky), sunny, exposure)
    direct = colour.luminance(light.full_sun.irradiance)
    assert 0 <= weighed <= 1 and 0 <= direct / (direct + 2 * np.pi * light.level) < prior.MAX_SUN_SHARE + 1e-4


def test_a_photos_exposure_reaches_its_estimate(estimator):
    photo = as_photo(Path(__file__).parents[1] / "data" / "street.jpg", 768)
    plain = estimator.estimate(photo).sun
    fitting = np.log2(prior.clear_day(plain.elevation)[0] / colour.luminance(plain.irradiance) / prior.WHITE)
    weaker, stronger = (estimator.estimate(replace(photo, exposure_value=fitting + by)).sun for by in (0.7, -1.2))
    assert weaker.irradiance.sum() < plain.irradiance.sum() < stronger.irradiance.sum()
