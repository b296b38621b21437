"""From cells to geometry, and from geometry to what a spot sees."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from soldnet.model_core import Camera, Estimator, panorama
from soldnet.model_core.camera import Window
from soldnet.model_core.geometry.finish import finished
from soldnet.model_core.networks import lifting
from soldnet.model_core.networks.shape_net import Shape, cell_rays, lens
from soldnet.model_core.photo import Photo

DATA = Path(__file__).parents[1] / "data"
shifts = st.tuples(st.floats(-0.2, 0.2), st.floats(-0.2, 0.2))
cameras = st.builds(Camera, st.floats(20, 120), st.floats(-89, 89), st.floats(-180, 180), st.floats(0.5, 3), shifts)


def as_maps(values):
    return torch.tensor(np.atleast_3d(values), dtype=torch.float32).permute(2, 0, 1)[None]


def wall_and_ground(camera, rows, columns, side):
    """Distance, normals and where the wall is, for one that runs 2 camera heights to the left or the right."""
    rays = camera.ray_grid(rows, columns)
    to_wall, to_ground = side * rays[..., 0] / 2, -rays[..., 2]
    is_wall = to_wall > to_ground
    nearness = np.maximum(to_wall, to_ground).clip(0)
    return 1 / nearness.clip(1e-3), np.where(is_wall[..., None], (-side, 0, 0), (0, 0, 1)), is_wall, nearness > 0


@given(cameras)
def test_a_lens_gives_its_cameras_rays(camera):
    rays = cell_rays(torch.from_numpy(lens(camera))[None], 3, 5)
    np.testing.assert_allclose(rays[0].permute(1, 2, 0), camera.ray_grid(3, 5), atol=1e-4)


@settings(max_examples=6)
@given(st.floats(-12, 8), st.floats(-8, 8), st.sampled_from([-1, 1]))
def test_a_rough_wall_comes_out_flat_and_upright_and_the_ground_exact(pitch, roll, side):
    camera, rng = Camera(80, pitch, roll, 4 / 3), np.random.default_rng(0)
    distance, normals, is_wall, solid = wall_and_ground(camera, 48, 64, side)
    rough = np.log(distance) + rng.normal(0, 0.015, distance.shape)
    logits = [np.where(mask, 8, -8) for mask in (~solid, solid & ~is_wall, solid)]
    shape = Shape(*map(as_maps, (rough, np.add(normals, (0, 0, 0.08)), *logits)))
    geometry = finished(shape, camera, np.zeros((48, 64, 3), np.uint8), Window())
    with np.errstate(invalid="ignore"):
        points = camera.ray_grid(48, 64) * geometry.distance[..., None]
    wall = is_wall & (distance < 6) & (points[..., 2] > -0.7)
    assert np.median(np.abs(points[wall][:, 0] - 2 * side)) < 0.005 and not geometry.normals[wall][:, 2].any()
    np.testing.assert_allclose(points[(geometry.ground >= 0.5) & (geometry.distance < 100)][:, 2], -1, rtol=1e-4)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_spot_sees_a_red_wall_on_its_own_side_and_larger_from_nearer(side):
    camera = Camera(90, -5, 0, 4 / 3)
    distance, normals, is_wall, solid = wall_and_ground(camera, 24, 32, side)
    colours = np.where((is_wall & solid)[..., None], (1, -1, -1, 0), 0)
    maps = map(as_maps, (camera.ray_grid(24, 32), distance, normals, solid, colours, np.zeros((24, 32))))
    lifted = lifting.Lifted(*maps, torch.from_numpy(lens(camera))[None])
    feet = np.float32([(1.6 * side, 4, -1), (-2 * side, 4, -1)])
    found = lifting.stands(lifted, torch.from_numpy(np.stack(camera.project(feet), -1))[None])
    np.testing.assert_allclose(found[0], feet, atol=0.1)
    near, far = lifting.partial_panoramas(lifted, lifted.features, found).numpy()
    towards = panorama.directions(*lifting.PARTIAL_SHAPE) @ panorama.to_direction(90 * side, 25)
    assert near[3][towards > 0.9].min() > 0.6 and np.abs(near[3][towards < -0.7]).max() < 0.05
    assert near[0, :8].sum() > 2 * far[0, :8].sum() and near[0, -3:].min() > 0.9


@pytest.fixture(scope="module")
def street(estimator):
    return estimator.estimate(DATA / "street.jpg", 65, -4, 0)


def test_the_street_has_its_ground_walls_and_sky(street):
    geometry, rays = street.geometry, street.camera.ray_grid(320, 480)
    assert geometry.distance.shape == (320, 480) and street.edit(sun_gain=2).geometry is geometry
    np.testing.assert_allclose(np.linalg.norm(geometry.normals, axis=-1), 1, atol=1e-4)
    ground = geometry.ground >= 0.5
    assert ground[-60:].mean() > 0.8 and not ground[:120].any() and np.isinf(geometry.distance[:40]).any()
    np.testing.assert_allclose((geometry.distance * rays[..., 2])[ground], -1, rtol=1e-3)
    left, right = geometry.normals[60:140, :40], geometry.normals[95:140, 345:385]
    assert np.median(left[..., 0]) > 0.7 and np.median(right[..., 0]) < -0.7


def test_a_border_changes_no_distance(estimator, street):
    pixels = np.pad(np.array(Image.open(DATA / "street.jpg")), ((0, 80), (0, 0), (0, 0)))
    framed = estimator.estimate(Photo(pixels, (480, 400), content=(0, 0, 1, 0.8)), 65, -4, 0).geometry
    assert framed.distance.shape == (400, 480)
    assert np.isclose(framed.distance[:320], street.geometry.distance, rtol=0.01).mean() > 0.99


def test_weights_with_no_shape_network_give_level_ground():
    scene = Estimator.load(DATA / "released" / "weights", "cpu").estimate(DATA / "street.jpg", 65, -4, 0)
    heights = scene.camera.ray_grid(320, 480)[..., 2]
    np.testing.assert_allclose((scene.geometry.distance * heights)[heights < -0.01], -1, rtol=1e-4)
    assert np.isinf(scene.geometry.distance[heights > 0]).all() and not scene.geometry.sure.any()


@pytest.mark.parametrize("side", [-1, 1])
def test_a_spot_beside_a_red_wall_is_lit_red_from_that_side(estimator, street, side):
    pixels, geometry = np.array(Image.open(DATA / "street.jpg")), street.geometry
    wall = (street.camera.ray_grid(320, 480)[..., 0] * side > 0) & (np.abs(geometry.normals[..., 2]) < 0.5)
    pixels[wall] = pixels[wall].max(1, keepdims=True) * np.array([1, 0.35, 0.3])
    painted, normals = estimator.estimate(pixels, 65, -4, 0), np.float32([(side, 0, 0), (-side, 0, 0)])
    before, after = (
        panorama.irradiance(scene.at(0.5 + 0.35 * side, 0.68).panorama(sun=False), normals)
        for scene in (street, painted)
    )
    towards, away = (after[:, 0] / after[:, 1]) / (before[:, 0] / before[:, 1])
    assert towards > 1.15 * away


def test_a_spot_loses_the_sky_on_the_side_of_the_nearer_wall(street):
    spots = street.spots.at(np.array([(0.1, 0.68), (0.9, 0.68)]))
    upper = street.relighter.silhouettes(spots.content)[:, 8:28]
    to_the_left, to_the_right = upper[..., 24:48].mean((1, 2)), upper[..., 80:104].mean((1, 2))
    assert to_the_left[0] > to_the_left[1] + 0.2 and to_the_left[0] > to_the_right[0] + 0.2
