"""The gentlest change to a sharp map that makes it light things as the estimated map does."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from ... import panorama
from .layers import enlarged_map, planes, ramp

ROWS = 16  # of the gains
NORMALS, LOBES, SHARPNESS = 48, 14, 2.5
# Light errors: the sum of the changes in irradiance over a sphere, as a share of its sum.
ALLOWED, MOST = 0.022, 0.024
# Usual log gains: of everything, and beside that of the sky and of the ground, where a change is least seen.
SPREAD, SKY_SPREAD, GROUND_SPREAD = 0.2, 0.7, 0.15
HUE_SPREAD = 0.2  # as a share of those
STEPS = 18


def balanced(radiance: Tensor, is_sky: Tensor, target: np.ndarray) -> Tensor:
    """A (3, rows, 2 * rows) map under two smooth gains, its sky's and the rest's. It is changed in place."""
    rows, wanted = radiance.shape[1], _irradiance(planes(target))
    # Highlights go with the sky: they are mostly its gaps, and more light in them shows least.
    white = 3 * float(wanted.mean()) / np.pi + 1e-30
    is_sky = is_sky.maximum(ramp(radiance.amax(0), 0.5 * white, white))
    whole, sky = (_energies(part, ROWS).flatten(1) for part in (radiance, radiance * is_sky))
    gains = _gains(torch.cat([sky, whole - sky], 1).clamp(min=0).double().numpy(), wanted)
    for_sky, for_rest = (enlarged_map(planes(part), rows) for part in gains)
    radiance *= for_rest.lerp_(for_sky, is_sky)
    # Where no smooth gain is enough, a veil of the estimate makes up the rest.
    error = np.abs(_irradiance(radiance) - wanted).sum() / max(wanted.sum(), 1e-30)
    return radiance.lerp_(enlarged_map(planes(target), rows), float(1 - MOST / error)) if error > MOST else radiance


def _energies(radiance: Tensor, rows: int) -> Tensor:
    """(3, rows, 2 * rows) radiance times solid angle, in the cells of a smaller map."""
    fine = radiance.shape[1]
    areas = torch.from_numpy(panorama.solid_angles(fine, 2 * fine)[..., 0])
    by_row = areas.view(rows, 1, -1) @ radiance.view(3, rows, -1, 2 * fine)
    return by_row.view(3, rows, 2 * rows, -1).sum(3)


@cache
def _cosines(rows: int) -> np.ndarray:
    """(NORMALS, cells) how much each cell of a map lights each surface."""
    return np.maximum(panorama.sphere_normals(NORMALS) @ panorama.directions(rows, 2 * rows).reshape(-1, 3).T, 0)


def _irradiance(radiance: Tensor) -> np.ndarray:
    """(3, NORMALS)."""
    return _energies(radiance, 2 * ROWS).flatten(1).double().numpy() @ _cosines(2 * ROWS).T


@cache
def _basis() -> np.ndarray:
    """(2 * cells, unknowns) the smooth shapes that the log gains of the sky's cells, and of the rest's, are sums of."""
    cells = panorama.directions(ROWS, 2 * ROWS).reshape(-1, 3)
    lobes = np.exp(SHARPNESS * (cells @ panorama.sphere_normals(LOBES).T - 1))
    lobes = np.hstack([lobes, np.ones((len(cells), 1))])
    ground, nothing = GROUND_SPREAD * lobes * (-5 * cells[:, 2:]).clip(0, 1), np.zeros_like(lobes)
    return np.block([[SPREAD * lobes, SKY_SPREAD * lobes, nothing], [SPREAD * lobes, nothing, ground]])


def _gains(light: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """(2, ROWS, 2 * ROWS, 3) gains for the (3, 2 * cells) energy of the sky's cells and of the rest's.

    Gauss-Newton weighs the gains against the error, and minds the error more at each step, until it is allowed.
    """
    basis, cosines = _basis(), np.tile(_cosines(ROWS), 2)
    if not (wanted.any() and light.any()):
        return np.zeros((2, ROWS, 2 * ROWS, 3))
    level = wanted.mean() / (light @ cosines.T).mean()
    light, wanted = light * level / wanted.mean(), wanted / wanted.mean()
    importance = np.sqrt(wanted).ravel()  # between absolute and relative errors, so that a dark side counts too
    hues = 1 + 3 * HUE_SPREAD**2 * (np.eye(3) - 1 / 3)  # how the three channels' gains go together
    weights, tolerance = np.zeros((3, basis.shape[1])), 0.4
    for _ in range(STEPS):
        now = light * np.exp(weights @ basis.T)
        found = now @ cosines.T
        if np.abs(found - wanted).mean() < ALLOWED:
            break
        slopes = (cosines * now[:, None]) @ basis / (found[..., None] + 1e-4)
        misses = np.log((wanted + 1e-4) / (found + 1e-4)) + (slopes @ weights[..., None])[..., 0]
        flat = slopes.reshape(3 * NORMALS, -1)
        system = flat @ flat.T * np.kron(hues, np.ones((NORMALS, NORMALS)))
        pulls = np.linalg.solve(system + np.diag((tolerance / (importance + 1e-4)) ** 2), misses.ravel())
        step = hues @ (pulls.reshape(3, 1, NORMALS) @ slopes)[:, 0] - weights
        weights += step / max(np.abs(step @ basis.T).max(), 1)
        tolerance *= 0.72
    return level * np.exp(basis @ weights.T).reshape(2, ROWS, 2 * ROWS, 3)
