"""Moving the stand-in mesh out of the lit objects' way, so that a wrong guess at its distance is cheap. NumPy alone.

Points move only along the camera's rays, so the mesh goes on covering the same pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from .mesh import BEHIND, IN_FRONT, StandIn

CLEARLY_NEARER = 0.9  # a thing hides an object only if it is at most this share of the way to it
LOW = 0.08  # camera heights above an object's base, under which the mesh is what it stands on
ROOM = 0.012  # radians kept clear round an object, so that no quad reaches across it
SUPPORT_WITHIN = 0.05  # of its distance, between an object's foot and the thing that it stands on


@dataclass(frozen=True, eq=False)
class Box:
    """An object's bounds, in the units and on the axes of the mesh."""

    centre: np.ndarray
    axes: np.ndarray  # (3, 3) unit rows
    half: np.ndarray  # (3,) along them

    @property
    def base(self) -> float:
        return float(self.centre[2] - np.abs(self.axes[:, 2]) @ self.half)

    def crossing(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points whose rays cross it, and where they enter and leave, as multiples of each point."""
        half = self.half + ROOM * np.linalg.norm(self.centre) * (1 - np.abs(self.axes[:, 2]))
        along = points @ self.centre.astype(np.float32)
        miss = self.centre @ self.centre - along**2 / np.einsum("nc,nc->n", points, points)
        near = np.flatnonzero(miss < half @ half)
        heading, middle = points[near] @ self.axes.T, self.axes @ self.centre
        with np.errstate(divide="ignore", invalid="ignore"):
            sides = np.stack([(middle - half) / heading, (middle + half) / heading])
        enter, leave = sides.min(0).max(1), sides.max(0).min(1)
        crosses = (enter < leave) & (enter > 0)
        return near[crosses], enter[crosses], leave[crosses]


def _supports(points: np.ndarray, things: np.ndarray, box: Box) -> np.ndarray:
    """The things that it stands on, where it is not on the level ground."""
    foot = np.array([*box.centre[:2], box.base])
    is_under = np.linalg.norm(points - foot, axis=1) < SUPPORT_WITHIN * np.linalg.norm(foot)
    return np.unique(things[is_under & (box.base > LOW / 2 - 1)])


def cleared(mesh: StandIn, boxes: Sequence[Box]) -> np.ndarray:
    """The mesh's points. What is marked or clearly in front of a box stays there, and the rest goes behind it."""
    points = mesh.points.copy()
    for box in sorted(boxes, key=lambda box: float(box.centre @ box.centre)):
        crossing, enter, leave = box.crossing(points)
        things, order = mesh.things[crossing], mesh.order[crossing]
        if (marked := order == IN_FRONT).any():
            for thing in np.unique(things[marked]):
                nearest = enter[marked & (things == thing)].min()
                points[(mesh.order == IN_FRONT) & (mesh.things == thing)] *= min(0.98 * nearest, 1)
        # A thing is judged as a whole, by the part of it that is not beyond the box.
        matters, is_clear = leave > 1, enter * CLEARLY_NEARER > 1
        votes = np.bincount(things, matters * (2 * is_clear - 1), 1)
        hides = (votes[things] > 0) & (enter > 1) & (order != BEHIND)
        hides &= (points[crossing, 2] > box.base + LOW) & ~np.isin(things, _supports(points[crossing], things, box))
        pushed = matters & ~hides & ~marked
        points[crossing[pushed]] *= leave[pushed, None].astype(np.float32)
    return points


def is_hidden(points: np.ndarray, box: Box) -> bool:
    """Whether all of the mesh that a box overlaps is in front of it, right up to its top."""
    crossing, enter, _ = box.crossing(points)
    if not len(crossing) or (enter <= 1).any():
        return False
    corners = box.centre + np.array(list(product((-0.7, 0.7), repeat=3))) * box.half @ box.axes
    towards, covered = (one / np.linalg.norm(one, axis=1, keepdims=True) for one in (corners, points[crossing]))
    return bool(((towards @ covered.T).max(1) > np.cos(ROOM)).all())
