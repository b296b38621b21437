"""Match a Surface."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from soldnet.model_core import SoldNetError, colour, panorama
from soldnet.model_core.known_surface import KnownSurface

PHOTO = np.array(Image.open(Path(__file__).parents[1] / "data" / "street.jpg"))


@pytest.mark.parametrize(("point", "albedo"), [((0.66, 0.8), 0.2), ((0.2, 0.8), (0.4, 0.3, 0.2))])
def test_the_surface_then_looks_as_the_photo_shows_it(estimator, point, albedo):
    plain, scene = estimator.estimate(PHOTO), estimator.estimate(PHOTO, surface=(point, albedo))
    row, column = int(point[1] * 320), int(point[0] * 480)
    shown = colour.bytes_to_linear(PHOTO[row - 4 : row + 5, column - 4 : column + 5]).mean((0, 1))
    assert scene.at(*point).irradiance(panorama.UP)[0] * albedo / np.pi == pytest.approx(shown, rel=0.03)
    assert scene.sun.direction == pytest.approx(plain.sun.direction)
    assert scene.edit(exposure=1).sun.irradiance == pytest.approx(2 * scene.sun.irradiance)


@pytest.mark.parametrize(
    ("surface", "cause"),
    [(((0.5, 0.1), 0.2), "above the horizon"), (((0.5, 0.99), "snow"), "pure white"), (((2, 0), 0.2), "off the photo")],
)
def test_a_useless_surface_is_refused(estimator, surface, cause):
    photo = PHOTO.copy()
    photo[300:, 200:280] = 255
    with pytest.raises(SoldNetError, match=cause):
        estimator.estimate(photo, surface=surface)


@given(st.text("0123456789.,-einf asphlt", max_size=20))
def test_any_text_is_a_surface_or_is_refused(text):
    assert (
        KnownSurface.parse("0.5, 1, Gray_Card") == KnownSurface.parse(".5,1,.18") == KnownSurface((0.5, 1), (0.18,) * 3)
    )
    try:
        surface = KnownSurface.parse(text)
    except SoldNetError:
        return
    assert all(0 <= part <= 1 for part in (*surface.point, *surface.albedo))
