"""Cars and vans with the proportions of real ones, which the toy-like props lack. Each is 1 unit tall, along Y."""

import colorsys
from typing import Any

import numpy as np

from . import materials
from .mesh import Mesh, grid_quads

# height and length in metres, and where the cabin begins, levels out, falls and ends, from the nose
BODIES = (
    (1.45, 4.6, (0.27, 0.44, 0.7, 0.87)),
    (1.5, 4.1, (0.24, 0.43, 0.85, 0.98)),
    (1.68, 4.5, (0.25, 0.41, 0.88, 0.99)),
    (2.1, 5.2, (0.13, 0.27, 0.98, 1.0)),
)
WHEEL = 0.33


def _shell(y: np.ndarray, half_width: np.ndarray, bottom: np.ndarray, top: np.ndarray, taper: float) -> np.ndarray:
    """(stations, 8, 3) points of a rounded skin, from the left sill over the top to the right one."""
    across = np.array([-0.97, -1, -taper, -0.8 * taper, 0.8 * taper, taper, 1, 0.97])
    up = np.array([0, 0.1, 0.88, 1, 1, 0.88, 0.1, 0])
    z = bottom[:, None] + (top - bottom)[:, None] * up
    return np.stack(np.broadcast_arrays(half_width[:, None] * across, y[:, None], z), -1)


def car(rng: np.random.Generator) -> tuple[Any, float]:
    """The mesh, and its height in metres."""
    height, length, cabin = BODIES[rng.choice(len(BODIES), p=[0.3, 0.35, 0.25, 0.1])]
    saturation = rng.uniform(0.5, 0.95) * (rng.random() < 0.35)
    colour = colorsys.hsv_to_rgb(rng.choice([0, 0.6, rng.random()]), saturation, rng.choice([0.02, 0.1, 0.35, 0.7]))
    paint = materials.plain(colour, rng.uniform(0.1, 0.3), rng.uniform(0, 0.6))
    glass, rubber = materials.plain((0.015, 0.02, 0.022), 0.05), materials.plain((0.015,) * 3)
    bright, red = materials.plain((0.65,) * 3, 0.3), materials.plain((0.35, 0.01, 0.01), 0.2)
    mesh, half, waist = Mesh(), rng.uniform(0.85, 0.95), 0.5 + 0.3 * height

    stations = np.array([0, 0.005, 0.03, 0.1, 0.25, 0.85, 0.97, 0.995, 1])
    widths = half * np.array([0, 0.72, 0.9, 0.98, 1, 1, 0.94, 0.8, 0])
    tops = waist * np.array([0.66, 0.7, 0.8, 0.9, 1, 1.02, 0.99, 0.9, 0.88])
    mesh.quads(grid_quads(_shell((0.5 - stations) * length, widths, np.full(9, 0.2), tops, 0.96)), paint)
    nose, brow, crown, tail = cabin
    middle = (brow + crown) / 2
    stations = np.array([nose, brow, middle - 0.012, middle + 0.012, crown, tail])
    tops = np.array([waist, height - 0.03, height, height, height - 0.04, waist])
    skin = grid_quads(_shell((0.5 - stations) * length, np.full(6, 0.94 * half), np.full(6, waist - 0.04), tops, 0.82))
    glazed = np.zeros((5, 7), bool)
    glazed[[0, 4], 3] = glazed[np.ix_([0, 1, 3], [1, 5])] = True
    mesh.quads(skin[glazed.ravel()], glass)
    mesh.quads(skin[~glazed.ravel()], paint)

    for side in (-1, 1):
        for y in (-0.3 * length, 0.31 * length):
            inner, outer, hub = ((side * (half + out), y, WHEEL) for out in (-0.25, 0.01, 0.02))
            mesh.rod(inner, outer, [0, *[WHEEL] * 8, 0], rubber, sides=14)
            mesh.rod(outer, hub, [0.62 * WHEEL, 0], bright, sides=10)
        mesh.boxes((side * 0.68 * half, -0.487 * length, 0.76 * waist), (0.34, 0.1, 0.15), red)
        mesh.boxes((side * 0.62 * half, 0.48 * length, 0.62 * waist), (0.36, 0.12, 0.12), bright)
        mesh.boxes((side * (half + 0.07), (0.47 - nose) * length - 0.2, waist), (0.18, 0.08, 0.12), paint)
    mesh.boxes([(0, end * length, 0.42) for end in (-0.5, 0.5)], (0.5, 0.03, 0.11), bright)
    mesh.boxes((0, 0, 0.17), (1.5 * half, length + 0.01, 0.2), rubber)
    return mesh.build("car", 1 / height), height
