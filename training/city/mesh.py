"""Collect simple solids into one Blender mesh, with texture coordinates in metres."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from numpy.typing import ArrayLike

from .terrain import Terrain

_CORNERS = np.array([[x, y, z] for z in (0, 1) for y in (-0.5, 0.5) for x in (-0.5, 0.5)])
_FACES = np.array([[4, 5, 7, 6], [0, 1, 5, 4], [1, 3, 7, 5], [3, 2, 6, 7], [2, 0, 4, 6], [0, 2, 3, 1]])


def turned(points: ArrayLike, angle: float) -> np.ndarray:
    """(..., 3) points turned anticlockwise about Z, by radians."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.asarray(points) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def grid_quads(points: np.ndarray) -> np.ndarray:
    """(rows, columns, 3) points -> (n, 4, 3) quads."""
    return np.stack([points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]], 2).reshape(-1, 4, 3)


class Mesh:
    """Solids are given in a local frame, which `move_to` stands somewhere in the scene. They bend with a terrain."""

    def __init__(self, terrain: Terrain | None = None) -> None:
        self._terrain = terrain
        self._quads: list[np.ndarray] = []
        self._slots: list[int] = []
        self._materials: dict[Any, int] = {}
        self.move_to((0, 0, 0))

    def move_to(self, origin: ArrayLike, angle: float = 0) -> None:
        self._origin, self._turn = np.asarray(origin, float), turned(np.eye(3), angle)

    def quads(self, quads: ArrayLike, material: Any) -> None:
        placed = np.asarray(quads) @ self._turn + self._origin
        self._quads.append(self._terrain.drape(placed) if self._terrain else placed)
        self._slots.append(self._materials.setdefault(material, len(self._materials)))

    def boxes(self, bases: ArrayLike, size: Sequence[float], material: Any, top: Sequence[float] = (1, 1)) -> None:
        """Boxes standing on one or many points. `top` scales the upper face: (1, 0) makes a gable."""
        corners = _CORNERS * size
        corners[4:, :2] *= np.maximum(top, 1e-3)
        self.quads((np.reshape(bases, (-1, 1, 1, 3)) + corners[_FACES]).reshape(-1, 4, 3), material)

    def rod(self, start: ArrayLike, end: ArrayLike, radii: Sequence[float], material: Any, sides: int = 7) -> None:
        """A solid of revolution with evenly spaced radii."""
        axis = np.subtract(end, start)
        across = np.cross(axis, (0.31, 0.95, 0.01))
        frame = np.stack([across, np.cross(axis, across)])
        frame /= np.linalg.norm(frame, axis=1, keepdims=True)
        angles = np.linspace(0, 2 * np.pi, sides + 1)
        ring = np.stack([np.cos(angles), np.sin(angles)], -1) @ frame
        spine = np.linspace(np.asarray(start, float), np.asarray(end, float), len(radii))
        self.quads(grid_quads(spine[:, None] + np.maximum(radii, 1e-3)[:, None, None] * ring), material)

    def build(self, name: str, scale: float = 1) -> Any:
        quads = scale * np.concatenate(self._quads).astype(np.float32)
        normals = np.cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
        flat = np.abs(normals[:, 2:]) > 0.9
        across = np.where(flat, (1, 0, 0), np.cross((0, 0, 1), normals))
        across /= np.linalg.norm(across, axis=1, keepdims=True) + 1e-12
        upward = np.where(flat, (0, 1, 0), np.cross(normals, across))

        mesh: Any = bpy.data.meshes.new(name)
        count = len(quads)
        mesh.vertices.add(4 * count)
        mesh.loops.add(4 * count)
        mesh.polygons.add(count)
        mesh.vertices.foreach_set("co", quads.ravel())
        mesh.loops.foreach_set("vertex_index", np.arange(4 * count, dtype=np.int32))
        mesh.polygons.foreach_set("loop_start", np.arange(0, 4 * count, 4, dtype=np.int32))
        slots = np.repeat(self._slots, [len(part) for part in self._quads])
        mesh.polygons.foreach_set("material_index", slots.astype(np.int32))
        uv = quads @ np.stack([across, upward], -1)
        mesh.uv_layers.new().data.foreach_set("uv", uv.astype(np.float32).ravel())
        for material in self._materials:
            mesh.materials.append(material)
        mesh.update()
        mesh.shade_flat()
        return mesh
