"""The measures and the baselines of `soldnet paper`."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from soldnet.model_core import panorama
from soldnet.model_core.networks import layers
from soldnet.training.paper import baselines, relighting

CPU = torch.device("cpu")
AREAS = layers.solid_angles(64, 128, CPU)


def sun_alone(azimuth, elevation):
    return relighting.whole_map(np.zeros((32, 128, 3), np.float32), panorama.to_direction(azimuth, elevation), 0.5, 1)


@pytest.mark.parametrize("side", [-1, 1])
def test_the_figure_casts_its_shadow_away_from_the_sun(side):
    picture = relighting.glossy_figure(sun_alone(90 * side, 30))[..., 0]
    assert picture[0, 0] == pytest.approx(relighting.ALBEDO / np.pi * 0.5, rel=0.06)
    towards, away = (picture[30, 24 + 21 * direction] for direction in (side, -side))
    assert towards == pytest.approx(picture[0, 0]) and away == 0
    assert picture.max() > relighting.ALBEDO / np.pi * 3  # a highlight


def test_sphere_errors_ignore_exposure_and_see_colour_and_direction():
    truth = 1 + sun_alone(120, 30) * 20
    assert max(relighting.sphere_errors(7 * truth, truth).values()) < 1e-3
    tint = np.float32([2, 1, 1])
    expected = panorama.angle_between(tint ** (1 / relighting.GAMMA), np.ones(3))
    assert relighting.sphere_errors(truth * tint, truth)["mirror angle"] == pytest.approx(expected, rel=0.01)
    moved = relighting.sphere_errors(truth[:, ::-1], truth)
    assert moved["mirror si-RMSE"] > moved["matte si-RMSE"] > moved["diffuse si-RMSE"] > 0


@given(st.floats(-180, 180), st.floats(-90, 90))
def test_the_harmonics_are_orthonormal_and_hold_any_quintic(azimuth, elevation):
    basis = baselines.harmonics(CPU)
    torch.testing.assert_close((basis * AREAS).flatten(1) @ basis.flatten(1).T, torch.eye(36), atol=1e-4, rtol=0)
    lobe = torch.tensor(panorama.directions(64, 128) @ panorama.to_direction(azimuth, elevation)).float() ** 5
    assert (torch.tensordot((basis * lobe * AREAS).sum((1, 2)), basis, 1) - lobe).abs().max() < 1e-3


def test_gaussians_hold_the_same_energy_at_any_size():
    lobes = torch.randn(2, 24 * 7, generator=torch.Generator().manual_seed(0))
    small, large = (baselines.from_gaussians(lobes, rows) for rows in (32, 64))
    torch.testing.assert_close(layers.mean_radiance(small), layers.mean_radiance(large))
