"""Where objects stand, and how large they are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...model_core import SoldNetError
from ...model_core.camera import View
from ...model_core.lighting import USUAL_POINT
from .state import ROLE

MAX_OBJECTS = 60  # Cycles has 64 sets of linked lights
SHAPES = {"MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD", "VOLUME"}
EXACT_PARTS = 64  # of an object, measured by their vertices; the rest go by their bounding boxes
_CORNERS = np.array(list(product((0, 1), repeat=3)))


class Ray(NamedTuple):
    origin: Any
    direction: Any


@dataclass(frozen=True, eq=False)
class Placement:
    low: np.ndarray  # corners of its bounds in the world
    high: np.ndarray
    own_bounds: np.ndarray  # (2, 3) the same in its own space
    point: np.ndarray  # where it stands
    pose: tuple[float, ...]

    @property
    def size(self) -> np.ndarray:
        return self.high - self.low

    def is_above(self, ground: float, gap: float) -> bool:
        """Whether it was dropped to the ground from at least this far above it."""
        return bool(self.point[2] == ground and self.low[2] > ground + gap)


def evaluated(scene: Any) -> Any:
    """The scene's dependency graph, brought up to date. The scene need not be the one on screen."""
    layer = bpy.context.view_layer if bpy.context.scene == scene else scene.view_layers[0]
    with bpy.context.temp_override(scene=scene, view_layer=layer):
        return bpy.context.evaluated_depsgraph_get()


def family(thing: Any) -> list[Any]:
    return [thing, *thing.children_recursive]


def stands_for_the_photo(thing: Any) -> bool:
    return thing.is_shadow_catcher or thing.is_holdout


def has_shape(thing: Any) -> bool:
    return bool(thing.type in SHAPES or thing.instance_collection)


def _is_disabled(thing: Any) -> bool:
    """In renders, by its own switch or by those of all its collections."""
    holders = thing.users_collection
    return thing.hide_render or (bool(holders) and all(holder.hide_render for holder in holders))


def can_be_lit(thing: Any) -> bool:
    if ROLE in thing or stands_for_the_photo(thing):
        return False
    return any(map(has_shape, family(thing)))


def roots(things: Iterable[Any]) -> list[Any]:
    """Those that can be lit and are not part of another of them, in order."""
    chosen = list(dict.fromkeys(filter(can_be_lit, things)))
    parts = {part for thing in chosen for part in thing.children_recursive}
    found = [thing for thing in chosen if thing not in parts]
    if len(found) > MAX_OBJECTS:
        raise SoldNetError(
            f"{len(found)} objects are over the limit of {MAX_OBJECTS}. Parent those that stand together"
        )
    return found


def _points(part: Any, exact: bool) -> np.ndarray:
    """(n, 3) points in a part's own space that span it."""
    if part.type == "MESH" and not len(part.data.vertices) and not part.data.is_editmode:
        return np.empty((0, 3))
    if exact and part.type == "MESH" and not part.data.is_editmode:
        points = np.empty((len(part.data.vertices), 3), np.float32)
        part.data.attributes["position"].data.foreach_get("vector", points.ravel())
        return points
    return np.array(part.bound_box)


def span(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    moved = matrix[:3, :3].astype(points.dtype) @ points.T
    return np.stack([moved.min(1), moved.max(1)]) + matrix[:3, 3]


def _measure(things: Sequence[Any], depsgraph: Any) -> list[np.ndarray]:
    """(2, 2, 3) bounds of each with its children and instances: in the world, and in its own space."""
    owners = {
        part: index
        for index, thing in enumerate(things)
        for part in family(thing)
        if not _is_disabled(part) or not thing.children
    }
    inverses = [np.array(thing.evaluated_get(depsgraph).matrix_world.inverted_safe()) for thing in things]
    spans: list[list[Any]] = [[] for _ in things]
    for instance in depsgraph.object_instances:
        part = instance.object
        index = owners.get((instance.parent if instance.is_instance else part).original)
        # Curves and text come a second time, as the meshes that they make.
        if index is None or part.type not in SHAPES - {"CURVE", "SURFACE", "FONT", "META"} or not instance.show_self:
            continue
        if instance.is_instance and instance.parent.instance_collection and part.original.hide_render:
            continue
        if len(points := _points(part, len(spans[index]) < EXACT_PARTS)):
            matrix = np.array(instance.matrix_world)
            spans[index].append([span(points, matrix), span(points, inverses[index] @ matrix)])
    for thing, found in zip(things, spans, strict=True):
        if not found:  # hidden in the viewport, or a curve with no surface
            corners = np.array(thing.bound_box)
            found.append([span(corners, np.array(thing.matrix_world)), span(corners, np.eye(4))])
    return [np.stack([np.min(found, (0, 2)), np.max(found, (0, 2))], 1) for found in spans]


def surfaces(scene: Any) -> list[Any]:
    """What things can stand on, besides the ground."""
    things = (thing for thing in scene.objects if thing.type == "MESH" and ROLE not in thing)
    return [thing for thing in things if stands_for_the_photo(thing) and not _is_disabled(thing)]


def cast(depsgraph: Any, things: Iterable[Any], ray: Ray) -> Vector | None:
    """The first point of these meshes that a ray meets."""
    hits, origin = [], Vector(ray.origin)
    for thing in things:
        shown = thing.evaluated_get(depsgraph)
        if shown.is_evaluated and len(shown.data.polygons):
            inverse = shown.matrix_world.inverted_safe()
            is_hit, point, *_ = shown.ray_cast(inverse @ origin, inverse.to_3x3() @ Vector(ray.direction))
            hits += [shown.matrix_world @ point] * is_hit
    return min(hits, key=lambda point: (point - origin).length, default=None)


def _drop(scene: Any, depsgraph: Any, start: np.ndarray, own: set[Any], ground: float | None) -> float | None:
    """The height of the ground under a point: the first surface that stands for the photo, or else the lowest."""
    ray = Ray(start, np.array([0, 0, -1.0]))
    if hit := cast(depsgraph, [thing for thing in surfaces(scene) if thing not in own], ray):
        return hit[2] if ground is None else max(hit[2], ground)
    if ground is not None:
        return ground
    origin, lowest = Vector(start), None
    for _ in range(32):
        hit, location, _, _, thing, _ = scene.ray_cast(depsgraph, origin, (0, 0, -1))
        if not hit:
            break
        if thing.original not in own and ROLE not in thing.original:
            lowest = location.z
        origin = location - Vector((0, 0, 1e-4 * max(1, location.length)))
    return lowest


def place(scene: Any, depsgraph: Any, things: Sequence[Any], ground: float | None) -> list[Placement]:
    """`ground` is the height of the photo's ground, where that is known."""
    own, placements = {part for thing in things for part in family(thing)}, []
    for thing, ((low, high), own_bounds) in zip(things, _measure(things, depsgraph), strict=True):
        if anchor := thing.soldnet_anchor:
            point = np.array(anchor.evaluated_get(depsgraph).matrix_world.translation)
        else:
            point = (low + high) / 2
            height = _drop(scene, depsgraph, point, own, ground)
            point[2] = low[2] if height is None else height
        placements.append(Placement(low, high, own_bounds, point, pose(thing, depsgraph)))
    return placements


def of_nothing(view: View, ground: float | None) -> Placement:
    """The usual spot of a photo, for the world's light where no lit object is left."""
    point = view.on_ground(*USUAL_POINT, ground or 0)
    point = view.position + view.camera.rays(*USUAL_POINT, view.yaw) if point is None else point
    return Placement(point, point, np.zeros((2, 3)), point, ())


def require_in_view(thing: Any, placement: Placement, view: View) -> None:
    corners = placement.low + _CORNERS * placement.size
    if np.isnan(view.project(corners)[0]).all():
        raise SoldNetError(f"'{thing.name}' is behind the camera. Move it into the photo")
    shown = view.nearest(corners)
    if (shown.max(0) == 0).any() or (shown.min(0) == 1).any():
        raise SoldNetError(f"'{thing.name}' is off the photo. Move it into the photo")


def moves_to(scene: Any, thing: Any, point: np.ndarray) -> dict[Any, Any]:
    """The new world matrices that put its bottom centre, or its anchor, on a point."""
    (found,) = place(scene, evaluated(scene), [thing], 0)
    anchor = thing.soldnet_anchor
    shift = Matrix.Translation(point - (found.point if anchor else (*found.point[:2], found.low[2])))
    moved = [thing] if not anchor or anchor in family(thing) else [thing, anchor]
    return {one: shift @ one.matrix_world for one in moved}


def pose(thing: Any, depsgraph: Any) -> tuple[float, ...]:
    """What Live watches for a move."""
    watched = filter(None, (thing, thing.soldnet_anchor))
    return tuple(np.round([one.evaluated_get(depsgraph).matrix_world for one in watched], 5).ravel().tolist())
