"""Measuring a photo's look, on pictures that were given a known one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from soldnet.model_core import colour
from soldnet.model_core.camera import Window
from soldnet.model_core.formats.picture import Picture
from soldnet.model_core.look.levels import measure_tone, measure_veil
from soldnet.model_core.look.measuring import Fine
from soldnet.model_core.look.shadows import ShadowEdges
from soldnet.model_core.photo import read_photo


def tiled(rows=384, columns=512, side=48):
    """Squares of many brightnesses, down to black, in linear light."""
    levels = np.random.default_rng(0).random((rows // side + 1, columns // side + 1, 1), np.float32) ** 3
    return (0.8 * levels).repeat(side, 0).repeat(side, 1)[:rows, :columns].repeat(3, 2)


@pytest.mark.parametrize(("noise", "blur", "channels"), [(0, 0, 1), (3, 1, 3), (8, 2, 1), (2, 4, 3)])
def test_grain_and_blur_are_read_at_the_files_own_size(tmp_path, noise, blur, channels):
    picture = Image.fromarray(colour.linear_to_bytes(0.03 + tiled(900, 1200))).filter(ImageFilter.GaussianBlur(blur))
    noisy = np.array(picture) + np.random.default_rng(1).normal(0, noise, (900, 1200, channels))
    Image.fromarray(noisy.round().clip(0, 255).astype(np.uint8)).save(path := tmp_path / "plate.bmp")
    grain, found, side = Fine.of(Picture.of(read_photo(path).pixels), Window())
    grey, own = (noise, 0) if channels == 1 else (0, noise)
    assert (255 * grain.grey, 255 * grain.colour) == pytest.approx((grey, own), abs=1 if noise else 0.3)
    assert found == pytest.approx(blur, rel=0.25, abs=0.3) and side == 1200


def test_haze_is_told_from_flare_by_distance():
    distance = np.geomspace(200, 2, 384, dtype=np.float32)[:, None].repeat(512, 1)
    distance[:40] = np.inf
    clear = np.exp(-0.01 * distance)[..., None]
    hazy = measure_veil(tiled(side=16) * clear + 0.6 * (1 - clear), distance)
    assert hazy.haze == pytest.approx(0.01, rel=0.25) and hazy.black.max() < 0.005
    flared = measure_veil(tiled(side=16) + np.float32(0.05), distance)
    assert flared.haze < 5e-4 and flared.black == pytest.approx([0.05] * 3, rel=0.1)


def test_a_photo_with_nothing_dark_lifts_no_black():
    sand = np.random.default_rng(0).normal(0.5, 0.05, (200, 300, 1)).astype(np.float32).repeat(3, 2)
    assert measure_veil(sand, np.full((200, 300), 3, np.float32)).black.max() < 0.02


def test_a_thin_shadow_outweighs_a_wrong_estimate_and_a_green_patch():
    ratio, ground = np.array([0.15, 0.2, 0.3], np.float32), np.full((200, 300, 3), 0.4, np.float32)
    ground[50:58] *= ratio
    ground[120:180] *= (0.1, 0.4, 0.05)
    everywhere = np.ones((4, 4), np.float32)
    found = ShadowEdges.find(ground, everywhere, everywhere).shade(np.log([0.08, 0.1, 0.12]), ground[0, 0])
    assert np.exp(found) == pytest.approx(ratio, rel=0.1)


@given(st.integers(1, 80), st.integers(1, 80), st.sampled_from([(0, 1), (255, 256), (0, 256)]))
def test_any_picture_has_a_finite_look(rows, columns, levels):
    pixels = np.random.default_rng(0).integers(*levels, (rows, columns, 3), np.uint8)
    linear, flat = colour.bytes_to_linear(pixels), np.ones((rows, columns), np.float32)
    grain, blur, _ = Fine.of(Picture.of(pixels), Window())
    veil, tone = measure_veil(linear, flat), measure_tone(linear)
    shade = ShadowEdges.find(linear, flat, flat).shade(-np.ones(3), linear[0, 0])
    assert np.isfinite([grain.grey, grain.colour, grain.size, blur, *veil.black, *veil.airlight, *shade]).all()
    assert 0 < tone.knee < tone.white <= 1
