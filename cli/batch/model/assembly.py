"""Make the open model into one thing to stand and light, in metres, alone in its scene."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....model_core.errors import SoldNetError
from . import materials, measuring

FLAT = 1e-5  # a height under this share of the width is rounding


@dataclass(frozen=True, eq=False)
class Model:
    root: Any  # an Empty whose origin is the bottom centre of what renders
    size: np.ndarray  # metres


def assemble(scene: Any, name: str, height: float | None) -> Model:
    """The named object with its children, or else all that renders.

    They are instanced, and stay where they are. Moving them would upset their rigs and instances.
    """
    if name and name not in scene.objects:
        raise SoldNetError(f"The model has no object named '{name}'")
    materials.drop_missing_textures()
    contents = measuring.measure(scene)
    tops = [scene.objects[name]] if name else [thing for thing in scene.objects if not thing.parent]
    families = [[top, *top.children_recursive] for top in tops]
    parts = [part for family in families if contents.bounds.keys() & family for part in family]
    if not parts:
        raise SoldNetError(_why_nothing_shows([part for family in families for part in family], contents))
    low, high = measuring.span(np.vstack([contents.bounds[part] for part in parts if part in contents.bounds]))
    scale, foot = _scale(scene, high - low, height), (*(low + high)[:2] / 2, low[2])

    root, body = bpy.data.objects.new("Model", None), bpy.data.objects.new("Body", None)
    body.instance_type, body.instance_collection = "COLLECTION", bpy.data.collections.new("Model")
    body.instance_collection.instance_offset, root.scale = foot, (scale,) * 3
    for part in parts:
        if part.type != "META" and (part in contents.bounds or _is_needed(part, contents)):
            body.instance_collection.objects.link(part)
            part.hide_viewport = False
    root.soldnet_anchor = bpy.data.objects.new("Foot", None)
    children = [body, root.soldnet_anchor]
    for part in parts:
        if part in contents.poses and (child := _as_child(part, scale)):
            child.matrix_basis = Matrix.Translation(-np.array(foot)) @ contents.poses[part]
            children.append(child)
    _empty(scene)
    scene.collection.objects.link(root)
    for child in children:
        child.parent = root
        scene.collection.objects.link(child)
    return Model(root, (high - low) * scale)


def _why_nothing_shows(parts: list[Any], contents: measuring.Contents) -> str:
    meshes = [part for part in parts if part.type == "MESH" and len(part.data.vertices)]
    if not meshes:
        return "The model holds nothing to render"
    if not (meshes := [part for part in meshes if part in contents.poses]):
        return "The model cannot be seen: all of it is hidden in renders"
    if not any(len(part.data.polygons) for part in meshes):
        return "The model cannot be seen: it has points or lines, and no faces"
    return "The model cannot be seen: it has no size, is fully transparent, or is hidden from the camera"


def _scale(scene: Any, size: np.ndarray, height: float | None) -> float:
    if not height:
        return 1 if scene.unit_settings.system == "NONE" else scene.unit_settings.scale_length
    if size[2] <= FLAT * size.max():
        raise SoldNetError("The model is flat, so it cannot be scaled to a height")
    return height / size[2]


def _is_needed(part: Any, contents: measuring.Contents) -> bool:
    """Whether a part that does not show itself is a mask, or is repeated over its parent."""
    if part.parent in contents.bounds and part.parent.instance_type in ("VERTS", "FACES"):
        return True
    return part.is_holdout and not part.is_shadow_catcher and part in contents.poses


def _as_child(part: Any, scale: float) -> Any:
    """What the root carries and does not instance, or None: a metaball, which cannot be, or the model's own lamp."""
    if part.type == "META":  # balls merge by their names
        name, part.name = part.name, "Replaced"
        return bpy.data.objects.new(name, part.data)
    if part.type != "LIGHT" or part.data.type == "SUN":
        return None
    lamp = bpy.data.objects.new(part.name, part.data.copy())
    lamp.data.animation_data_clear()
    lamp.data.energy *= scale**2  # as bright on the scaled model as it was before
    return lamp


def _empty(scene: Any) -> None:
    scene.unit_settings.scale_length = 1
    for members in (scene.collection.objects, scene.collection.children):
        for member in list(members):
            members.unlink(member)
