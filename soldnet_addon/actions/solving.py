"""Choosing the plainest camera that explains a shot: locked off, on a tripod, or moving."""

import numpy as np

from ...model_core import SoldNetError
from ...model_core.tracking import solve as solves
from ...model_core.tracking import tracks as tracked
from ...model_core.tracking.solve import FITS, Solve
from .. import jobs
from ..scene.tracking import Tracker

GOOD, SOUND, USABLE = 0.7, 0.5, 0.3  # scores: to look no further, to give no warning, and to use it at all
CLEARLY_BETTER = 0.1  # the score that a moving camera must add, since it can explain almost anything
# A solved lens is used if it leaves at most this share of the error, and is within this factor of the guess.
LENS_TESTS = {"tripod": [(0.85, 3)], "moving": [(0.85, 3), (1.02, 1.5)]}
BEGINNINGS = 3
BY_HAND = "or track the camera yourself in the Movie Clip Editor, and load the movie again"


def _attempt(tracker: Tracker, tracks: np.ndarray, used: np.ndarray, focal: float, pair: tuple | None) -> jobs.Job:
    """Solve, leave out the tracks that fit worst, and solve again: with the guessed lens, and with a free one."""
    text = "Solving a moving camera" if pair else "Solving a camera on a tripod"
    yield text
    rough = tracker.solve(tracks, used, focal, pair, refine=True)
    if len(rough.unsolved):
        return rough
    kept = rough.errors < max(3 * rough.error, FITS / 2)
    yield text
    fixed = tracker.solve(tracks, kept, focal, pair)
    yield text
    free = tracker.solve(tracks, kept, focal, pair, refine=True)
    # A shot that hardly turns says nothing of its lens.
    tests = LENS_TESTS[free.kind]
    is_better = any(free.error < gain * fixed.error and 1 / far < free.focal / focal < far for gain, far in tests)
    return free if is_better and not len(free.unsolved) else fixed


def _require_points(tracks: np.ndarray, name: str) -> None:
    shown = tracked.seen(tracks)
    if len(lost := ((shown[1:] & shown[:-1]).sum(1) < tracked.FEWEST).nonzero()[0]):
        raise SoldNetError(
            f"'{name}' cannot be tracked past frame {lost[0] + 1}: there is a cut, a blur or too little detail. "
            f"Trim it to one clear shot, {BY_HAND}"
        )


def solve(tracker: Tracker, name: str, focal: float) -> jobs.Job:
    """The result is a `Solve` of every frame, and a warning or "". `focal` is a first guess."""
    tracks = yield from tracker.follow()
    _require_points(tracks, name)
    whole, ground = tracked.shares(tracks, tracked.travel(tracks) < FITS)
    if whole > 0.5 and ground > 0.25:  # the rest is traffic
        return solves.locked(tracks, focal), ""
    frames = tracked.frames_to_solve(tracks)
    tracks = tracks[:, tracked.seen(tracks[frames]).sum(0) >= 2]
    some = tracks[frames]
    best = yield from _attempt(tracker, some, tracked.agreeing(some, tracked.off_homography), focal, None)
    used, needed = tracked.agreeing(some, tracked.off_epipolar), best.score + CLEARLY_BETTER
    for pair in tracked.widest_pairs(some[:, used])[:BEGINNINGS]:
        if best.score >= GOOD:
            break
        moving: Solve = yield from _attempt(tracker, some, used, focal, pair)
        if moving.score > needed:
            best, needed = moving, moving.score
    best = best.over(frames, tracks) if best.score else best
    fit = f"the camera's path explains only {best.score:.0%} of the points that were tracked"
    if best.score < USABLE:
        raise SoldNetError(f"'{name}' could not be solved: {fit}. Use a shot with no zoom and less traffic, {BY_HAND}")
    return best, f"Objects may slide: {fit}. Play the shot to check, {BY_HAND}" if best.score < SOUND else ""
