"""Points followed through a shot, and what can be told from them before any solve.

Tracks are (frames, tracks, 2): right and up from the picture's centre, in units of its long side; NaN where unseen.
"""

from collections.abc import Callable

import numpy as np

PIXEL = 1 / 480  # errors are told in pixels of a picture this wide
FEWEST = 8  # points that a frame is solved from
SOLVED_FRAMES = 40  # about so many go to the solver, which cannot be cancelled
KEPT_SHARE = 0.7  # of its points, from one of those frames to the next
TRIALS = 200
Misfit = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def seen(tracks: np.ndarray) -> np.ndarray:
    return np.isfinite(tracks[..., 0])


def travel(tracks: np.ndarray) -> np.ndarray:
    """How far each strays from its usual place."""
    return np.nanmax(np.linalg.norm(tracks - np.nanmedian(tracks, 0), axis=-1), 0)


def shares(tracks: np.ndarray, chosen: np.ndarray) -> tuple[float, float]:
    """How much of all that was tracked these make up, and how much of the picture's lowest part, the ground."""
    lengths, heights = seen(tracks).sum(0), np.nanmean(tracks[..., 1], 0)
    low = heights <= np.quantile(heights, 0.3)
    return float(np.average(chosen, weights=lengths)), float(np.average(chosen[low], weights=lengths[low]))


def frames_to_solve(tracks: np.ndarray) -> np.ndarray:
    """Spread over the shot, and closer together where it moves fast."""
    shown, step, chosen = seen(tracks), len(tracks) / SOLVED_FRAMES, [0]
    for frame in range(1, len(tracks) - 1):
        before = shown[chosen[-1]]
        if frame - chosen[-1] >= step or (before & shown[frame + 1]).sum() < KEPT_SHARE * before.sum():
            chosen.append(frame)
    return np.array([*chosen, len(tracks) - 1])


def _null_matrices(rows: np.ndarray) -> np.ndarray:
    return np.linalg.svd(rows)[2][:, -1].reshape(-1, 3, 3)


def off_homography(first: np.ndarray, second: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """(samples, points) misfits, if the camera only turned. Points are (n, 3), with a last coordinate of 1."""
    zeros = np.zeros_like(first)
    across = np.hstack([first, zeros, -second[:, :1] * first])
    upward = np.hstack([zeros, first, -second[:, 1:2] * first])
    moved = first @ _null_matrices(np.hstack([across[samples], upward[samples]])).transpose(0, 2, 1)
    return np.linalg.norm(moved[..., :2] / (moved[..., 2:] + 1e-12) - second[:, :2], axis=-1)


def off_epipolar(first: np.ndarray, second: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The same, if it moved through a place that keeps still."""
    rows = (second[:, :, None] * first[:, None]).reshape(-1, 9)
    lines = first @ _null_matrices(rows[samples]).transpose(0, 2, 1)
    return np.abs((lines * second).sum(-1)) / (np.linalg.norm(lines[..., :2], axis=-1) + 1e-12)


def _pairs(tracks: np.ndarray) -> list[tuple[int, int]]:
    """Some frames, each with the last one that still shows half of its points."""
    shown, pairs = seen(tracks), []
    for first in range(0, len(tracks) - 1, 3):
        shared = (shown[first] & shown[first + 1 :]).sum(1)
        if later := int((shared >= max(shown[first].sum() / 2, FEWEST + 2)).sum()):
            pairs.append((first, first + later))
    return pairs


def _misfits(tracks: np.ndarray, pair: tuple[int, int], misfit: Misfit) -> tuple[np.ndarray, np.ndarray]:
    """The tracks that two frames share, and how far each is from the motion that most of them agree on."""
    (shared,) = seen(tracks[list(pair)]).all(0).nonzero()
    first, second = (np.column_stack([tracks[frame, shared], np.ones(len(shared))]) for frame in pair)
    size = 4 if misfit is off_homography else FEWEST
    trials = misfit(first, second, np.random.default_rng(0).random((TRIALS, len(shared))).argsort(1)[:, :size])
    errors = trials[np.minimum(trials, PIXEL).sum(1).argmin()]
    (close,) = (errors <= max(2 * PIXEL, np.sort(errors)[FEWEST])).nonzero()
    return shared, misfit(first, second, close[None])[0]


def agreeing(tracks: np.ndarray, misfit: Misfit) -> np.ndarray:
    """Which tracks move with the rest, unlike those on people and cars, or those that slid off their spot."""
    shown = seen(tracks)
    agrees, (steps,) = shown.sum(0) >= 2, ((shown[1:] & shown[:-1]).sum(1) > FEWEST).nonzero()
    for pair in [*_pairs(tracks), *((frame, frame + 1) for frame in steps)]:
        shared, errors = _misfits(tracks, pair, misfit)
        agrees[shared[errors > 1.5 * PIXEL]] = False
    return agrees


def widest_pairs(tracks: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of frames to begin a moving solve from, those with the most parallax first."""
    return sorted(_pairs(tracks), key=lambda pair: -np.quantile(_misfits(tracks, pair, off_homography)[1], 0.75))
