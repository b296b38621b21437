"""From distances to a `StandIn`: large quads on flat surfaces, and pixel-sized ones along smoothed outlines.

Seen from the camera the quads tile the photo exactly, and no quad joins a near thing to what lies behind it.
"""

from collections.abc import Sequence

import numpy as np

from ..camera import Camera
from ..errors import SoldNetError
from .mesh import BEHIND, IN_FRONT, Mark, StandIn
from .surfaces import Geometry

LARGEST = 16  # pixels across a quad
REACH = 50  # camera heights; what is farther hides nothing and shows no shadow
CLEARANCE = 0.02  # camera heights above the ground, below which the plane does the work
JUMP = 0.12  # neighbours whose depths differ by this share are not joined
BENDS = {2: 0.06, 4: 0.02, 8: 0.008, 16: 0.005}  # by which depth may stray from a plane, in a quad of each size
MIN_SURE, MIN_AREA = 0.2, 3e-5  # for a thing to be kept: its mean trust, and its share of the photo
MARK_REACH, MARK_DEPTH = 0.015, 0.3  # a click finds a thing within this much of the photo, and takes this much depth
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])  # (down, across), anticlockwise as the camera sees them


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of inverse depths, which are 0 where there is no mesh."""
    return np.abs(first - second) <= JUMP * np.maximum(first, second)


def _outlines(padded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the pixels' corners: whether an outline passes through each, and the (down, across) that smooths it."""
    across, down = ~_joined(padded[:-1], padded[1:]), ~_joined(padded[:, :-1], padded[:, 1:])
    leaving = np.stack([across[:, :-1], across[:, 1:], down[:-1], down[1:]])  # to the left, right, top and bottom
    is_outline, shifts = leaving.any(0), np.zeros((*leaving.shape[1:], 2), np.float32)
    rows, columns = (leaving[:, 1:-1, 1:-1].sum(0, dtype=np.int8) == 2).nonzero()
    places = np.stack([rows, columns], 1) + 1
    ways = leaving[:, places[:, 0], places[:, 1]].T.nonzero()[1].reshape(-1, 2)
    steps = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])[ways]
    neighbours = tuple(np.moveaxis(places[:, None] + steps, -1, 0))
    for _ in range(5):
        shifts[*places.T] = ((shifts[neighbours] + steps).mean(1) + shifts[*places.T]).clip(-0.9, 0.9) / 2
    return is_outline, shifts


def _halve(maps: np.ndarray, combine: np.ufunc) -> np.ndarray:
    rows = combine(maps[::2], maps[1::2])
    return combine(rows[:, ::2], rows[:, 1::2])


def _cells(inverse: np.ndarray, is_outline: np.ndarray) -> np.ndarray:
    """(n, 3) the top, left and size of each quad of a quadtree."""
    touches = is_outline[:-1, :-1] | is_outline[1:, :-1] | is_outline[:-1, 1:] | is_outline[1:, 1:]
    is_whole, can_merge, means, found = inverse > 0, (inverse > 0) & ~touches, inverse, []
    strays = np.zeros_like(inverse)
    for size in BENDS:
        # On a plane, inverse depth is linear in the picture, so it has no second difference.
        padded = np.pad(means, 1, "edge")
        bends = np.abs(np.diff(padded[:, 1:-1], 2, 0)) + np.abs(np.diff(padded[1:-1], 2, 1))
        strays = _halve(np.minimum(bends, JUMP * means) / 2 + strays / 2, np.maximum)
        means = _halve(means, np.add) / 4
        can_merge = _halve(can_merge, np.logical_and) & (strays <= BENDS[size] * means)
        found.append((is_whole & ~can_merge.repeat(2, 0).repeat(2, 1), size // 2))
        is_whole = can_merge
    found.append((is_whole, LARGEST))
    return np.concatenate([np.insert(np.argwhere(mask) * size, 2, size, 1) for mask, size in found])


def _things(quads: np.ndarray, count: int) -> np.ndarray:
    """A number for each point, shared by all that are connected."""
    labels = np.arange(count)
    first, second = quads[:, :3].ravel(), quads[:, 1:].ravel()
    while len(first):
        labels[np.maximum(first, second)] = np.minimum(first, second)
        while not np.array_equal(roots := labels[labels], labels):
            labels = roots
        first, second = labels[first], labels[second]
        first, second = first[first != second], second[first != second]
    return np.unique(labels, return_inverse=True)[1]


def _marked(mark: Mark, cells: np.ndarray, quads: np.ndarray, points: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Which points belong to the thing that was clicked."""
    gaps = np.abs(cells[:, :2] + cells[:, 2:] / 2 - np.multiply((mark.v, mark.u), size)).max(1) - cells[:, 2] / 2
    if not len(gaps) or gaps.min() > MARK_REACH * max(size):
        raise SoldNetError("Nothing seems to stand there. Model the thing roughly, and press Mark as Holdouts")
    clicked, ranges = quads[gaps.argmin(), 0], np.hypot(*points[:, :2].T)
    is_near = np.abs(np.log(ranges / ranges[clicked])) < MARK_DEPTH
    things = _things(quads[is_near[quads].all(1)], len(points))
    return things == things[clicked]


def stand_in(geometry: Geometry, camera: Camera, marks: Sequence[Mark] = ()) -> StandIn:
    size = geometry.distance.shape
    rays = camera.ray_grid(*size)
    distance, forward = np.minimum(geometry.distance, 2 * REACH), camera.axes()[2].astype(np.float32)
    stands = (geometry.ground < 0.5) & (distance < REACH) & (distance * rays[..., 2] > CLEARANCE - 1)
    inverse = np.pad(stands / (distance * (rays @ forward)), [(0, -side % LARGEST) for side in size])
    padded = np.pad(inverse, 1, "edge")
    is_outline, shifts = _outlines(padded)
    shifts[size[0] :], shifts[:, size[1] :] = 0, 0
    cells = _cells(inverse, is_outline)

    # A corner takes the depth of those of its four pixels that lie on the quad's own surface.
    corners = (cells[:, None, :2] + _CORNERS * cells[:, None, 2:]).reshape(-1, 2)
    inside = (cells[:, None, :2] + _CORNERS * (cells[:, None, 2:] - 1)).reshape(-1, 2)
    around = padded[*np.moveaxis(corners[:, None] + _CORNERS, -1, 0)]
    is_own = _joined(around, inverse[*inside.T][:, None])
    names = (corners[:, 0] * padded.shape[1] + corners[:, 1]) * 16 + is_own @ (1, 2, 4, 8)
    _, firsts, quads = np.unique(names, return_index=True, return_inverse=True)
    corners, inside, is_own, quads = corners[firsts], inside[firsts], is_own[firsts], quads.reshape(-1, 4)
    v, u = ((corners + shifts[*corners.T]) / size).astype(np.float32).T
    directions = camera.rays(u, v)
    points = directions / ((directions @ forward) * (around[firsts] * is_own).sum(1) / is_own.sum(1))[:, None]

    things, order = _things(quads, len(points)), np.zeros(len(points), np.int8)
    for mark in marks:
        order[_marked(mark, cells, quads, points, size)] = IN_FRONT if mark.in_front else BEHIND
    areas, owners = cells[:, 2] ** 2, things[quads[:, 0]]
    area, trust = (np.bincount(owners, one) for one in (areas, areas * geometry.sure[*cells[:, :2].T]))
    is_trusted = (trust >= MIN_SURE * area) & (area >= MIN_AREA * distance.size)
    kept = is_trusted[things] | np.isin(things, things[order == IN_FRONT])
    return StandIn(
        points=points[kept].astype(np.float32),
        normals=(127 * geometry.normals[*inside[kept].T]).astype(np.int8),
        things=np.unique(things[kept], return_inverse=True)[1].astype(np.uint16),
        order=order[kept],
        quads=(np.cumsum(kept) - 1)[quads[kept[quads[:, 0]]]].astype(np.int32),
    )
