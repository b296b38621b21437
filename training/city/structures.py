"""Buildings and fences, drawn at a mesh's current origin with their fronts towards -Y."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import materials
from .materials import Materials
from .mesh import Mesh, turned

FOUNDATION = 8.0  # metres of wall below a building, which a slope lays bare


@dataclass(frozen=True)
class Palette:
    """The materials of one city."""

    walls: list[Any]
    roofs: list[Any]
    paints: list[Any]
    facade: Any
    paving: Any
    wood: Any
    glass: Any
    metal: Any
    white: Any

    @classmethod
    def random(cls, rng: np.random.Generator, library: Materials) -> "Palette":
        return cls(
            walls=[library.textured(rng, "wall") for _ in range(4)]
            + [materials.plaster(rng) for _ in range(3)]
            + [materials.bold(rng)],
            roofs=[library.textured(rng, "roof") for _ in range(2)],
            paints=[materials.paint(rng) for _ in range(6)],
            facade=library.textured(rng, "facade"),
            paving=library.textured(rng, "paving"),
            wood=library.textured(rng, "wood"),
            glass=materials.plain(np.array([0.8, 0.95, 1]) * rng.uniform(0.02, 0.15), 0.08, rng.uniform(0, 0.8)),
            metal=materials.plain(np.full(3, rng.uniform(0.03, 0.4)), 0.45),
            white=materials.plain(np.full(3, rng.uniform(0.5, 0.8))),
        )


def _lattice(xs: Any, y: float, zs: Any) -> np.ndarray:
    return np.stack(np.broadcast_arrays(np.reshape(xs, (-1, 1)), y, np.reshape(zs, (1, -1))), -1).reshape(-1, 3)


def _arcade(rng: np.random.Generator, mesh: Mesh, wall: Any, size: tuple[float, float, float]) -> None:
    """A covered way along the front: on columns, or an overhang without any."""
    (width, depth, storey), reach = size, rng.uniform(1.5, 3.5)
    mesh.boxes((0, -(depth + reach) / 2, storey), (width, reach, rng.choice([0.3, 0.9, storey])), wall)
    if rng.random() < 0.7:
        xs, side = (
            np.linspace(0.3 - width / 2, width / 2 - 0.3, int(width / rng.uniform(2.5, 4)) + 1),
            rng.uniform(0.25, 0.6),
        )
        mesh.boxes(_lattice(xs, 0.35 - depth / 2 - reach, -FOUNDATION), (side, side, FOUNDATION + storey), wall)


def building(rng: np.random.Generator, mesh: Mesh, palette: Palette, width: float, depth: float, floors: int) -> None:
    storey = rng.uniform(2.8, 3.6)
    height, wall = floors * storey + 0.4, rng.choice(palette.walls)
    mesh.boxes((0, 0, -FOUNDATION), (width, depth, FOUNDATION), wall)
    if rng.random() < 0.22:
        _arcade(rng, mesh, wall, (width, depth, storey))
    if floors > 4 and rng.random() < 0.4:
        mesh.boxes((0, 0, 0), (width, depth, height), palette.facade)
        return
    mesh.boxes((0, 0, 0), (width, depth, height), wall)
    trim = rng.choice([wall, palette.white, palette.white, rng.choice(palette.walls)])
    if rng.random() < (0.85 if floors < 3 else 0.4):
        eaves = rng.uniform(0.4, 1.6)
        size = (width + eaves, depth + eaves, depth * rng.uniform(0.15, 0.45))
        mesh.boxes((0, 0, height), size, rng.choice(palette.roofs), top=(rng.choice([1, 0.4]), 0))
        mesh.boxes((rng.uniform(-0.3, 0.3) * width, 0, height), (0.7, 0.7, size[2] + 0.8), wall)
    else:
        mesh.boxes((0, 0, height), (width + 0.6, depth + 0.6, 0.35), trim)
    if rng.random() < 0.4:
        mesh.boxes(_lattice(0, 0, np.arange(1, floors + 1) * storey), (width + 0.3, depth + 0.3, 0.2), trim)

    bay, pane = rng.uniform(2, 4), np.array([rng.uniform(0.8, 1.7), rng.uniform(1.1, 1.9)])
    sills, relief = np.arange(floors) * storey + 0.95, rng.uniform(0.12, 0.45)
    for side in range(4):
        length, offset = (width, depth / 2) if side % 2 == 0 else (depth, width / 2)
        count = max(int(length / bay), 1)
        xs = (np.arange(count) + 0.5) * length / count - length / 2
        parts = [
            (xs, sills, (pane[0], 0.06, pane[1]), palette.glass),
            (xs, np.r_[sills - 0.12, sills + pane[1]], (pane[0] + 0.3, relief, 0.12), trim),
            (np.r_[xs - pane[0] / 2, xs, xs + pane[0] / 2], sills, (0.08, 0.6 * relief, pane[1]), trim),
            (rng.choice(xs), 0, (1.2, 0.3, 2.2), rng.choice(palette.paints)),
        ]
        if rng.random() < 0.3 and floors > 1:
            parts.append((xs[:: rng.integers(1, 3)], sills[1:] - 0.9, (0.7 * bay, rng.uniform(1.2, 2.6), 0.9), trim))
        if rng.random() < 0.25:
            parts.append((xs[:: rng.integers(1, 4)], 2.6, (bay, rng.uniform(2, 4), 0.12), rng.choice(palette.paints)))
        if rng.random() < 0.25:
            parts.append((xs - length / count / 2, 0, (0.45, 0.5, height), wall))
        for columns, rows, (across, out, up), material in parts:
            bases = turned(_lattice(columns, -offset, rows), side * np.pi / 2)
            mesh.boxes(bases, (across, out, up) if side % 2 == 0 else (out, across, up), material)


def fence(rng: np.random.Generator, mesh: Mesh, palette: Palette, length: float) -> None:
    """A wall, a fence or a row of bollards along X."""
    height, style = rng.uniform(0.7, 2.4), rng.choice(4, p=[0.45, 0.25, 0.15, 0.15])
    if style == 0:
        mesh.boxes((0, 0, 0), (length, 0.3, height), rng.choice(palette.walls))
        mesh.boxes((0, 0, height), (length, 0.42, 0.08), rng.choice(palette.walls))
        return
    material = rng.choice([palette.wood, palette.metal, palette.white])
    gap, post = [(0.18, rng.uniform(0.02, 0.12)), (2.2, 0.1), (1.6, 0.14)][style - 1]
    height = 0.85 if style == 3 else height
    mesh.boxes(_lattice(np.arange(-length / 2, length / 2, gap), 0, 0), (post, min(post, gap / 5), height), material)
    if style < 3:
        mesh.boxes(_lattice(0, 0, height * np.array([0.35, 0.85])), (length, 0.05, 0.07), material)
