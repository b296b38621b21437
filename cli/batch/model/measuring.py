"""What a scene's render holds, and how large that is. The viewport's answer differs, so a render is asked."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

import bpy
import numpy as np

from . import materials

EXACT_PARTS = 1000  # measured by their vertices; the rest go by their bounding boxes
BOXED = {"CURVES", "POINTCLOUD", "VOLUME"}  # curves, text and metaballs come as the meshes that they make
_ENGINE = "SOLDNET_MEASURE"


def corners(bounds: np.ndarray) -> np.ndarray:
    """The (8, 3) corners of (2, 3) bounds."""
    return np.array(list(product(*bounds.T)))


def span(points: np.ndarray) -> np.ndarray:
    return np.stack([points.min(0), points.max(0)])


@dataclass
class Contents:
    """Instances count as part of the object that makes them."""

    bounds: dict[Any, np.ndarray] = field(default_factory=dict)  # (2, 3) in the world, of each object that shows
    poses: dict[Any, Any] = field(default_factory=dict)  # the world matrix of each object in the render, lamps too


def measure(scene: Any) -> Contents:
    contents, errors = Contents(), []

    class Engine(bpy.types.RenderEngine):
        bl_idname = bl_label = _ENGINE

        def render(self, depsgraph: Any) -> None:
            try:
                _add(contents, depsgraph)
            except Exception as error:  # Blender would only print it
                errors.append(error)

    render = scene.render
    engine, compositing = render.engine, render.use_compositing
    scene.camera = camera = bpy.data.objects.new("Measure", bpy.data.cameras.new("Measure"))
    bpy.utils.register_class(Engine)
    try:
        render.engine, render.use_compositing = _ENGINE, False
        render.resolution_x, render.resolution_y, render.resolution_percentage = 4, 4, 100
        bpy.ops.render.render()
    finally:
        render.engine, render.use_compositing = engine, compositing
        bpy.utils.unregister_class(Engine)
        bpy.data.objects.remove(camera)
    for error in errors:
        raise error
    return contents


def _add(contents: Contents, depsgraph: Any) -> None:
    shapes: dict[tuple[int, int], tuple[np.ndarray, np.ndarray] | None] = {}
    for count, instance in enumerate(depsgraph.object_instances):
        part = instance.object
        owner = (instance.parent if instance.is_instance else part).original
        if not instance.is_instance:
            contents.poses[owner] = instance.matrix_world.copy()
        if part.type not in {"MESH", *BOXED} or not (instance.show_self and _shows(part) and _shows(owner)):
            continue
        if (key := (part.original.as_pointer(), part.data.as_pointer())) not in shapes:
            points = _surface_points(part) if part.type == "MESH" else np.array(part.bound_box)
            shapes[key] = (points, corners(span(points))) if len(points) else None
        pose = np.array(instance.matrix_world)
        if (shape := shapes[key]) and pose[:3, :3].any():
            bounds = span(shape[0 if count < EXACT_PARTS else 1] @ pose[:3, :3].T) + pose[:3, 3]
            if np.ptp(bounds, axis=0).any():
                so_far = contents.bounds.setdefault(owner, bounds)
                contents.bounds[owner] = span(np.vstack([so_far, bounds]))


def _shows(thing: Any) -> bool:
    return thing.visible_camera and not (thing.is_shadow_catcher or thing.is_holdout)


def _read(items: Any, name: str, kind: type, width: int = 1) -> np.ndarray:
    values = np.empty(len(items) * width, kind)
    items.foreach_get(name, values)
    return values


def _surface_points(part: Any) -> np.ndarray:
    """The (n, 3) vertices of a mesh's faces that can be seen. Loose vertices and edges do not render."""
    mesh = part.data
    clear = np.array([materials.is_clear(slot.material) for slot in part.material_slots] or [False])
    seen = ~clear.take(_read(mesh.polygons, "material_index", np.int32), mode="clip")
    loops = seen.repeat(_read(mesh.polygons, "loop_total", np.int32))
    used = np.zeros(len(mesh.vertices), bool)
    used[_read(mesh.loops, "vertex_index", np.int32)[loops]] = True
    points = _read(mesh.vertices, "co", np.float32, 3).reshape(-1, 3)[used]
    return points[np.isfinite(points).all(1)]
