"""Fitting and levelling a solve whose truth is known."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from soldnet.model_core import Camera
from soldnet.model_core.camera import View
from soldnet.model_core.tracking import levelling, tracks
from soldnet.model_core.tracking.solve import Solve

FRAMES, HEIGHT = 50, 1.6


def walk():
    """Its views, their poses, points on the ground and on a wall, and their tracks."""
    rng, times = np.random.default_rng(0), np.linspace(0, 1, FRAMES)
    views = [View(Camera(60, -8, 2 * time, 1), 9 * time, (0.4 * time, 2 * time, HEIGHT)) for time in times]
    points = np.vstack([rng.uniform((-3, 6, 0), (3, 14, 0), (40, 3)), rng.uniform((4, 9, 0), (4, 20, 5), (30, 3))])
    poses = np.tile(np.eye(4), (FRAMES, 1, 1))
    poses[:, :3, :3] = [view.camera.axes(view.yaw).T * (1, 1, -1) for view in views]
    poses[:, :3, 3] = [view.position for view in views]
    return views, poses, points, (np.array([np.transpose(view.project(points)) for view in views]) - 0.5) * (1, -1)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(turn=st.tuples(*[st.floats(-80, 80)] * 3), scale=st.floats(0.01, 100), misjudged=st.floats(-6, 6))
def test_a_solve_is_stood_on_its_ground_however_it_came_out(turn, scale, misjudged):
    views, poses, points, marks = walk()
    rotation, lost = Camera(60, *turn[:2], 1).axes(turn[2]) * [[1], [1], [-1]], poses.copy()
    lost[:, :3, :3], lost[:, :3, 3] = rotation @ poses[:, :3, :3], scale * poses[:, :3, 3] @ rotation.T
    some, focal = tracks.frames_to_solve(marks), 1 / views[0].camera.frame[0]
    solve = Solve("moving", focal, lost[some], scale * points @ rotation.T, marks[some]).over(some, marks)
    levelled = levelling.level(solve, {0: Camera(60, -8 + misjudged, misjudged / 3, 1)})
    assert len(some) < FRAMES and solve.score == 1 and levelled.is_grounded
    assert np.allclose(levelled.poses[:, :3, :3], poses[:, :3, :3], atol=0.01)
    assert np.allclose(levelled.poses[:, :3, 3] * HEIGHT, poses[:, :3, 3], atol=0.08)


def test_tracks_that_move_by_themselves_are_left_out():
    marks = walk()[3][::5]
    marks[:, :6, 0] += np.linspace(0, 0.1, len(marks))[:, None] * [1, -1, 2, -2, 1.5, -1.5]
    agrees = tracks.agreeing(marks, tracks.off_epipolar)
    assert not agrees[:6].any() and agrees[6:].mean() > 0.9
