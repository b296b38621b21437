"""Open a model in a fresh file, with nothing left that would move the camera or write elsewhere."""

from pathlib import Path
from typing import Any

import bpy

from ....model_core.errors import SoldNetError
from ....soldnet_addon import api
from . import materials

IMPORTERS = {
    ".glb": ("import_scene", "gltf"),
    ".gltf": ("import_scene", "gltf"),
    ".fbx": ("import_scene", "fbx"),
    ".obj": ("wm", "obj_import"),
    ".ply": ("wm", "ply_import"),
    ".stl": ("wm", "stl_import"),
}
BALL_RADIUS = 0.3  # metres
BALL_COLOUR = (0.4, 0.4, 0.4, 1)


def open_model(path: Path | None) -> None:
    """None gives a grey ball."""
    try:
        _open(path)
    except RuntimeError as error:  # an importer's holds a whole traceback
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
        raise SoldNetError(f"The model '{path}' cannot be read: {lines[-1].removeprefix('Error: ')}") from error


def _open(path: Path | None) -> None:
    if path and path.suffix.lower() == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
        _clear_set_up(bpy.context.scene)
        return
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if not path:
        bpy.ops.mesh.primitive_uv_sphere_add(segments=64, ring_count=32, radius=BALL_RADIUS)
        bpy.ops.object.shade_smooth()
        bpy.context.object.data.materials.append(materials.plain(BALL_COLOUR))
    elif importer := IMPORTERS.get(path.suffix.lower()):
        getattr(getattr(bpy.ops, importer[0]), importer[1])(filepath=str(path))
        materials.show_vertex_colours()
    else:
        raise SoldNetError(f"A model must be one of .blend, {', '.join(IMPORTERS)}, unlike '{path.name}'")


def _clear_set_up(scene: Any) -> None:
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    api.remove_lighting(scene)
    scene.timeline_markers.clear()
    scene.background_set, render = None, scene.render
    render.use_border = render.use_sequencer = render.use_multiview = False
    for tree in filter(None, (*bpy.data.node_groups, getattr(scene, "node_tree", None))):
        for node in tree.nodes:
            node.mute |= node.type == "OUTPUT_FILE"
