"""Export Layers: one frame of the composite as a multilayer EXR. The scene is put back as it was."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy

from ...model_core import SoldNetError
from ...model_core.files import written_whole
from .. import compat
from ..rig import hand_off, wiring
from ..scene.plate import Plate
from . import live, look
from .transaction import open_scene

SUN_GROUP = "soldnet_sun"


def _set(undo: ExitStack, owner: Any, **settings: Any) -> None:
    for name, value in settings.items():
        if (before := getattr(owner, name)) != value:
            setattr(owner, name, value)
            undo.callback(setattr, owner, name, before)


def _render(scene: Any) -> None:
    with bpy.context.temp_override(scene=scene):
        outcome = bpy.ops.render.render(scene=scene.name)
    if outcome != {"FINISHED"}:
        raise SoldNetError("The render was stopped, so no layers were written")


def _add(undo: ExitStack, tree: Any, kind: str) -> Any:
    node = tree.nodes.new(kind)
    undo.callback(tree.nodes.remove, node)
    return node


def _render_to_file(scene: Any, tree: Any, folder: Path, sockets: dict[str, Any], is_multilayer: bool) -> Path:
    with ExitStack() as undo:
        compat.write_exr(_add(undo, tree, "CompositorNodeOutputFile"), folder, sockets, is_multilayer)
        _render(scene)
    if not (written := next(folder.glob("*.exr"), None)):
        raise SoldNetError("Blender wrote no layers. See that the disk of its temporary files has room")
    return written


def _unhidden(scene: Any, source: Any, folder: Path) -> Path:
    """A quick render of the objects with nothing of the photo's in front of them, for its alpha."""
    with ExitStack() as undo:
        _set(undo, scene.cycles, use_denoising=False, max_bounces=0, samples=min(scene.cycles.samples, 32))
        for thing in scene.objects:
            if thing.is_shadow_catcher or thing.is_holdout:
                _set(undo, thing, visible_camera=False)
        return _render_to_file(scene, source.id_data, folder, {"unhidden": source.outputs[0]}, is_multilayer=False)


def _group_the_sun(undo: ExitStack, scene: Any, layer: Any) -> None:
    group = layer.lightgroups.add(name=SUN_GROUP)
    undo.callback(compat.remove_light_group, scene, layer, group)
    own = scene.soldnet
    for lamp in filter(None, (own.sun, *(light.linked_sun for light in own.lights))):
        _set(undo, lamp, lightgroup=group.name)
    layer.update_render_passes()


def _checked_nodes(scene: Any, path: Path) -> tuple[Any, Any]:
    if path.suffix.lower() != ".exr":
        raise SoldNetError(f"Layers are written as an .exr file, unlike '{path.name}'")
    if path.is_dir():
        raise SoldNetError(f"Cannot write '{path}': it is a folder")
    open_scene(scene)
    look.require_composite(scene)
    live.catch_up(scene)
    composite, source = wiring.render_node(scene)
    if not (source and Plate.find(scene, scene.soldnet.camera)) or scene.render.engine != "CYCLES":
        raise SoldNetError("Layers need Cycles, the photo and the composite's nodes. Press Set Up Composite")
    return composite, source


def export_layers(scene: Any, path: Path) -> None:
    composite, source = _checked_nodes(scene, path)
    try:
        with written_whole(path) as partial, tempfile.TemporaryDirectory() as folder:
            partial.touch()  # a place that cannot be written to is found out before the render
            shutil.move(_render_layers(scene, composite, source, Path(folder)), partial)
    except OSError as error:
        raise SoldNetError(f"Cannot write '{path}': {error.strerror or error}") from error


def _render_layers(scene: Any, composite: Any, source: Any, folder: Path) -> Path:
    tree, plate = source.id_data, Plate.of(scene, scene.soldnet.camera)
    with ExitStack() as undo:
        _set(undo, scene.soldnet, sun_in_map=False)  # or the sun would be part of the sky
        _set(undo, scene.render, use_compositing=True)
        for node in [node for node in tree.nodes if node.type == "OUTPUT_FILE"]:
            _set(undo, node, mute=True)  # or it would overwrite the user's files
        unhidden = bpy.data.images.load(str(_unhidden(scene, source, folder / "unhidden")))
        undo.callback(bpy.data.images.remove, unhidden)
        _group_the_sun(undo, scene, scene.view_layers[source.layer])
        group = hand_off.group(plate, unhidden)
        undo.callback(bpy.data.node_groups.remove, group)
        node = _add(undo, tree, "CompositorNodeGroup")
        node.node_tree = group
        passes = (source.outputs[name] for name in (0, f"Combined_{SUN_GROUP}", wiring.DEPTH))
        for output, socket in zip((*composite.outputs[1:4], *passes), node.inputs, strict=True):
            tree.links.new(output, socket)
        layers: dict[str, Any] = dict(zip(hand_off.LAYERS, node.outputs, strict=True))
        return _render_to_file(scene, tree, folder / "layers", layers, is_multilayer=True)
