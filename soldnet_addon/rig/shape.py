"""The photo's own shape, as a mesh that `surfaces` draws with the user's stand-ins."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ...model_core import Camera, panorama
from ...model_core.geometry import clearing
from ...model_core.geometry.clearing import Box
from ...model_core.geometry.mesh import StandIn
from ..scene import placement
from ..scene.state import HIDDEN_OBJECTS
from . import parts

NORMALS = "soldnet_normal"  # the mesh's attribute: those of the photo's surfaces, which tiny faces do not have
MADE_FROM, CLEARED_FOR = "soldnet_made_from", "soldnet_cleared_for"  # the object's custom properties

_parse = lru_cache(maxsize=1)(StandIn.from_text)


def _to_world(own: Any) -> tuple[np.ndarray, float, np.ndarray]:
    """The rows that are the mesh's axes, its unit, and its origin."""
    view, ground = own.lighting.view, own.lighting.ground
    return Camera(60, 0, 0, 1).axes(view.yaw)[[0, 2, 1]], view.position[2] - ground.height, np.array(view.position)


def _boxes(own: Any, light: Any, pose: tuple[float, ...]) -> Iterator[Box]:
    """An object's bounds: where it is, or along its path if it is baked."""
    (axes, unit, eye), standing = _to_world(own), light.standing
    if standing.path is not None:
        for point in standing.path + panorama.UP * standing.size[2] / 2:
            yield Box(axes @ (point - eye) / unit, axes.T, standing.size / 2 / unit)
        return
    matrix, (low, high) = np.reshape(pose[:16], (4, 4)), standing.bounds
    scales = np.maximum(np.linalg.norm(matrix[:3, :3], axis=0), 1e-9)
    centre = matrix[:3, :3] @ (low + high) / 2 + matrix[:3, 3]
    yield Box(axes @ (centre - eye) / unit, (axes @ matrix[:3, :3] / scales).T, scales * (high - low) / 2 / unit)


def _fill(data: Any, mesh: StandIn, axes: np.ndarray) -> None:
    data.clear_geometry()
    data.vertices.add(len(mesh.points))
    data.loops.add(mesh.quads.size)
    data.polygons.add(len(mesh.quads))
    data.loops.foreach_set("vertex_index", mesh.quads.ravel())
    data.polygons.foreach_set("loop_start", np.arange(0, mesh.quads.size, 4, dtype=np.int32))
    normals = (mesh.normals @ axes / 127).astype(np.float32)
    data.attributes.new(NORMALS, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", normals.ravel())
    data.update(calc_edges=True)


def build(scene: Any) -> None:
    own = scene.soldnet
    if not (own.use_shape and own.lighting.shaped and own.shape_data):
        return parts.discard(scene, own, "shape")
    thing = parts.thing(scene, own, "shape", "Photo Shape", bpy.data.meshes.new)
    thing.hide_render = thing.hide_viewport = True
    made_from = repr((own.lighting.shaped, own.lighting.view, own.lighting.ground.height))
    if thing.get(MADE_FROM) != made_from:
        _fill(thing.data, _parse(own.shape_data), _to_world(own)[0])
        thing[MADE_FROM], thing[CLEARED_FOR] = made_from, ""
    clear(scene)


def clear(scene: Any, depsgraph: Any = None) -> None:
    """Move the mesh out of the lit objects' way: where they now are, or without a depsgraph where they were lit."""
    own = scene.soldnet
    if not own.shape:
        return
    boxes = {}
    for light in [light for light in own.lights if light.object]:
        pose = placement.pose(light.object, depsgraph) if depsgraph else light.standing.pose
        boxes[light.object.name] = list(_boxes(own, light, pose))
    every = [box for some in boxes.values() for box in some]
    if own.shape[CLEARED_FOR] == (cleared_for := repr([(box.centre, box.axes, box.half) for box in every])):
        return
    (axes, unit, eye), points = _to_world(own), clearing.cleared(_parse(own.shape_data), every)
    in_world = points @ (unit * axes).astype(np.float32) + eye.astype(np.float32)
    own.shape.data.vertices.foreach_set("co", in_world.ravel())
    own.shape.data.update()
    own.shape[CLEARED_FOR] = cleared_for
    hidden = [name for name, some in boxes.items() if all(clearing.is_hidden(points, box) for box in some)]
    own.shape[HIDDEN_OBJECTS] = "\n".join(hidden)
