"""The stand-in mesh, on exact geometry: a wall with a post in front of it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from soldnet.model_core import Camera, SoldNetError
from soldnet.model_core.camera import View
from soldnet.model_core.geometry import clearing, meshing, standing
from soldnet.model_core.geometry.clearing import Box
from soldnet.model_core.geometry.mesh import Mark, StandIn
from soldnet.model_core.geometry.surfaces import Geometry

CAMERA, SIZE = Camera(60, -5, 0, 4 / 3), (150, 200)
WALL, POST, LEDGE = 8, 4, 0.3  # distances and a height, in camera heights


def street(camera=CAMERA, post_sure=1.0):
    rays = camera.ray_grid(*SIZE)
    x, y, z = np.moveaxis(rays, -1, 0)
    down = np.maximum(-z, 1e-6)
    is_ledge = (np.abs(x * (1 - LEDGE) / down - 1.5) < 0.5) & (np.abs(y * (1 - LEDGE) / down - 4) < 1)
    options = [1 / down, WALL / y, np.where(np.abs(x / y * POST) < 0.2, POST / y, np.inf)]
    options.append(np.where(is_ledge, (1 - LEDGE) / down, np.inf))
    which = np.argmin(options, 0)
    normals = np.array([(0, 0, 1), (0, -1, 0), (0, -1, 0), (0, 0, 1)], np.float32)[which]
    sure = np.where(which == 2, post_sure, 1).astype(np.float32)
    return Geometry(np.min(options, 0).astype(np.float32), normals, sure, (which == 0).astype(np.float32))


def box(x, y, base=-1, half=0.5):
    return Box(np.array([x, y, base + half]), np.eye(3), np.full(3, half))


@settings(max_examples=10)
@given(st.floats(40, 90), st.floats(-15, 5), st.floats(-10, 10))
def test_the_quads_tile_what_stands_and_lie_on_it(hfov, pitch, roll):
    camera = Camera(hfov, pitch, roll, 4 / 3)
    geometry = street(camera)
    mesh = StandIn.from_text(meshing.stand_in(geometry, camera).to_text())
    u, v = camera.project(mesh.points[mesh.quads])
    areas = (v * np.roll(u, -1, 1) - u * np.roll(v, -1, 1)).sum(1) / 2
    assert areas.min() >= 0 and areas.sum() == pytest.approx((geometry.ground == 0).mean(), abs=0.01)
    _, y, z = mesh.points.T
    assert (np.min([np.abs(y / WALL - 1), np.abs(y / POST - 1), np.abs(z + 1 - LEDGE)], 0) < 0.03).all()
    assert (np.ptp(y[mesh.quads], axis=1) < 1.5).all() and len(mesh.quads) < 0.2 * geometry.distance.size


def post_and_wall(mesh, points):
    """The distances of the points of each that lie straight ahead of a box."""
    ahead = (np.abs(mesh.points[:, 0] / mesh.points[:, 1]) < 0.07) & (np.abs(points[:, 2] / points[:, 1] + 0.07) < 0.03)
    return [points[ahead & (np.abs(mesh.points[:, 1] - distance) < 0.1), 1] for distance in (POST, WALL)]


@pytest.mark.parametrize(
    ("distance", "mark", "hides"), [(6, None, True), (4.6, None, False), (6, False, False), (3.5, True, True)]
)
def test_a_thing_hides_an_object_if_it_is_clearly_nearer_or_marked(distance, mark, hides):
    mesh = meshing.stand_in(street(), CAMERA, [] if mark is None else [Mark(0.5, 0.5, mark)])
    points = clearing.cleared(mesh, [box(0, distance)])
    post, wall = post_and_wall(mesh, points)
    assert len(post) and (post.max() < distance - 0.5 if hides else post.min() > distance + 0.49)
    assert wall == pytest.approx(WALL, abs=0.05)
    np.testing.assert_allclose(CAMERA.project(points), CAMERA.project(mesh.points), atol=1e-4)


@settings(max_examples=20)
@given(st.floats(-1, 2), st.floats(3, 9), st.floats(-1, -0.6), st.floats(0.1, 0.6))
def test_no_point_is_left_inside_an_object(x, y, base, half):
    thing = box(x, y, base, half)
    points = clearing.cleared(meshing.stand_in(street(), CAMERA), [thing])
    assert (np.abs(points - thing.centre).max(1) > half - 1e-4).all()


def test_an_unsure_thing_is_left_out_until_it_is_clicked():
    counts = [
        (np.abs(meshing.stand_in(street(post_sure=0.05), CAMERA, marks).points[:, :2] - (0, POST)).max(1) < 0.25).sum()
        for marks in ([], [Mark(0.5, 0.5, True)])
    ]
    assert counts[0] == 0 < counts[1]
    with pytest.raises(SoldNetError, match="Nothing seems to stand"):
        meshing.stand_in(street(), CAMERA, [Mark(0.1, 0.95, True)])


def test_a_photo_of_level_ground_has_an_empty_mesh():
    mesh = meshing.stand_in(Geometry.level(CAMERA, *SIZE), CAMERA)
    assert not len(mesh.quads) and not len(clearing.cleared(mesh, [box(0, 4)]))


def test_a_thing_stands_on_a_ledge_and_falls_to_it():
    view, on_top = View(CAMERA, 0, (0, 0, 2)), np.array([3, 8, 2 * LEDGE])
    assert standing.clicked(street(), view, 0, *map(float, view.project(on_top))) == pytest.approx(on_top, abs=0.15)
    assert (
        standing.clicked(street(), view, 0, 0.1, 0.9) is None and standing.clicked(street(), view, 0, 0.2, 0.1) is None
    )
    for height in (2 * LEDGE, 1.2):
        assert standing.dropped(street(), view, 0, on_top * (1, 1, 0), height)[2] == pytest.approx(2 * LEDGE, abs=0.1)
    assert standing.dropped(street(), view, 0, np.array([-2.0, 8, 0]), 1)[2] == 0


def test_a_wide_object_goes_behind_a_post_that_is_clicked():
    view = View(CAMERA, 0, (0, 0, 2))
    assert standing.clicked(street(), view, 0, 0.5, 0.6, width=0.3)[1] == pytest.approx(2 * POST, abs=0.1)
    assert standing.clicked(street(), view, 0, 0.5, 0.6, width=4) is None
