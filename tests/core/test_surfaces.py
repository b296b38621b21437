"""The photo's shape as plain maps."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from soldnet.model_core import Camera
from soldnet.model_core.geometry.surfaces import Geometry

cameras = st.builds(Camera, st.floats(20, 110), st.floats(-60, 20), st.floats(-20, 20), st.just(4 / 3))


@given(cameras)
def test_level_ground_stays_level_when_enlarged(camera):
    fitted = Geometry.level(camera, 48, 64).fitted(np.zeros((120, 160, 3), np.uint8))
    heights = camera.ray_grid(120, 160)[2:-2, 2:-2, 2]
    distance = fitted.distance[2:-2, 2:-2]
    np.testing.assert_allclose((distance * heights)[heights < -0.15], -1, rtol=0.01)
    assert np.isinf(distance[heights > 0.05]).all()


@given(st.integers(37, 43), st.sampled_from([9, np.inf]))
def test_an_edge_moves_to_the_pictures_own_and_nothing_floats(edge, behind):
    distance = np.tile(np.float32([2] * 5 + [behind] * 5), (10, 1))
    coarse = Geometry(distance, np.tile(np.float32([0, -1, 0]), (10, 10, 1)), *np.ones((2, 10, 10), np.float32))
    pixels = np.full((80, 80, 3), 200, np.uint8)
    pixels[:, :edge] = 30
    fitted = coarse.fitted(pixels)
    np.testing.assert_allclose(fitted.distance, np.where(pixels[..., 0] == 30, 2, behind), rtol=1e-5)
