"""Things that stand in a street, each drawn at a mesh's current origin with its front towards -Y."""

import numpy as np

from .mesh import Mesh
from .structures import Palette

RISE, TREAD = 0.16, 0.32  # of a step, in metres
FOOTING = 1.0  # how far broad things reach into the ground, which may slope


def _corners(x: float, y: float) -> list[tuple[float, float, float]]:
    return [(across, along, 0) for across in (-x, x) for along in (-y, y)]


def lamp_post(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    height = rng.uniform(3.5, 9)
    mesh.rod((0, 0, 0), (0, 0, height), [rng.uniform(0.06, 0.15), 0.05], palette.metal)
    mesh.boxes((0, -0.5, height), (0.2, 1.4, 0.12), palette.metal)


def sign(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    mesh.rod((0, 0, 0), (0, 0, 2.8), [0.04, 0.04], palette.metal)
    mesh.boxes((0, -0.05, 2.1), (rng.uniform(0.4, 1.6), 0.04, rng.uniform(0.5, 1)), rng.choice(palette.paints))


def crate(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    material = rng.choice([rng.choice(palette.paints), palette.wood, *palette.walls[:2]])
    mesh.boxes((0, 0, -0.1), list(rng.uniform(0.4, 1.7, 3)), material)


def barrel(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    radii = rng.uniform(0.08, 0.45) * rng.uniform(0.85, 1.1, 6)
    mesh.rod((0, 0, 0), (0, 0, rng.uniform(0.5, 1.2)), [*radii, 0], rng.choice(palette.paints), sides=12)


def parasol(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    mesh.rod((0, 0, 0), (0, 0, 2.3), [0.025, 0.025], palette.metal)
    mesh.rod((0, 0, 2.1), (0, 0, 2.7), [rng.uniform(1, 2), 0], rng.choice(palette.paints))


def shelter(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    x, y = rng.uniform(1, 3.5, 2)
    mesh.boxes(_corners(x, y), (0.15, 0.15, 2.6), palette.metal)
    mesh.boxes((0, 0, 2.6), (2 * x + 0.5, 2 * y + 0.5, 0.15), rng.choice(palette.roofs))


def plinth(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    """Steps on all four sides, often round a monument."""
    size, stone = rng.uniform(2.5, 6), rng.choice(palette.walls)
    for step in range(4):
        side = size - 2 * TREAD * step
        mesh.boxes((0, 0, -FOOTING), (side, side, FOOTING + RISE * (step + 1)), stone)
    if rng.random() < 0.5:
        mesh.rod((0, 0, 0), (0, 0, rng.uniform(2, 6)), [*rng.uniform(0.15, 0.45, 7), 0], stone, sides=10)


def bench(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    length, material = rng.uniform(1.4, 2.6), rng.choice([palette.wood, palette.wood, rng.choice(palette.paints)])
    mesh.boxes(_corners(0.42 * length, 0.18), (0.06, 0.06, 0.42), palette.metal)
    mesh.boxes((0, 0, 0.42), (length, 0.5, 0.05), material)
    if rng.random() < 0.7:
        mesh.boxes([(0, 0.25, 0.56), (0, 0.28, 0.74)], (length, 0.04, 0.14), material)


def table(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    x, y = rng.uniform((0.4, 0.35), (1.2, 0.6))
    material = rng.choice([palette.wood, palette.white, rng.choice(palette.paints)])
    mesh.boxes(_corners(x - 0.08, y - 0.08), (0.06, 0.06, 0.72), material)
    mesh.boxes((0, 0, 0.72), (2 * x, 2 * y, 0.04), material)
    for side in (-1, 1) if rng.random() < 0.7 else ():
        seat = np.array([0, side * (y + 0.35), 0])
        mesh.boxes(seat + _corners(0.8 * x, 0.12), (0.05, 0.05, 0.42), material)
        mesh.boxes(seat + np.array([0, 0, 0.42]), (1.8 * x, 0.32, 0.04), material)


def low_wall(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    size = rng.uniform(2, 9), rng.uniform(0.35, 1.2), FOOTING + rng.uniform(0.3, 1.1)
    mesh.boxes((0, 0, -FOOTING), size, rng.choice(palette.walls))


def terrace(rng: np.random.Generator, mesh: Mesh, palette: Palette) -> None:
    """A flight of steps that begins at the origin, up to a platform."""
    steps, stone = int(rng.integers(2, 18)), rng.choice([palette.paving, rng.choice(palette.walls)])
    width, depth = rng.uniform(2, 16), steps * TREAD + rng.uniform(2, 12)
    for step in range(steps):
        left = depth - step * TREAD
        mesh.boxes((0, depth - left / 2, -FOOTING), (width - 0.004 * step, left, FOOTING + RISE * (step + 1)), stone)
    if rng.random() < 0.5:
        cheeks = [(side * width / 2, depth / 2, -FOOTING) for side in (-1, 1)]
        mesh.boxes(cheeks, (0.5, depth + 0.1, FOOTING + RISE * steps + 0.4), rng.choice(palette.walls))


SMALL = (lamp_post, lamp_post, sign, sign, crate, barrel, barrel, parasol, shelter, plinth, bench, table, low_wall)
