"""Make a model's surfaces look as they do in its own viewer."""

from typing import Any

import bpy
import numpy as np

from ....soldnet_addon import compat
from . import files


def _principled(material: Any) -> Any:
    return next((node for node in compat.shader_tree(material).nodes if node.type == "BSDF_PRINCIPLED"), None)


def plain(colour: tuple[float, ...]) -> Any:
    material = bpy.data.materials.new("Plain")
    _principled(material).inputs["Base Color"].default_value = colour
    return material


def show_vertex_colours() -> None:
    """Most importers read them and leave them unused. Beside a texture they are often masks, and stay unused."""
    white, tinted = plain((1, 1, 1, 1)), {}
    for mesh in bpy.data.meshes:
        if not (mesh.color_attributes and _is_painted(colours := mesh.color_attributes[0])):
            continue
        if not mesh.materials:
            mesh.materials.append(None)
        for index, material in enumerate(mesh.materials):
            if (key := (material or white, colours.name)) not in tinted:
                tinted[key] = _tinted(*key)
            mesh.materials[index] = tinted[key]


def _is_painted(colours: Any) -> bool:
    """Some exporters write black where nothing was painted."""
    values = np.empty((len(colours.data), 4), np.float32)
    colours.data.foreach_get("color", values.ravel())
    return bool(values[:, :3].any())


def _tinted(material: Any, attribute: str) -> Any:
    """A copy, since meshes without colours may share the material."""
    surface = _principled(material)
    if not surface or surface.inputs["Base Color"].is_linked:
        return material
    material = material.copy()
    tree, base = material.node_tree, _principled(material).inputs["Base Color"]
    colours, product = tree.nodes.new("ShaderNodeVertexColor"), tree.nodes.new("ShaderNodeVectorMath")
    colours.layer_name, product.operation = attribute, "MULTIPLY"
    product.inputs[1].default_value = base.default_value[:3]
    tree.links.new(colours.outputs["Color"], product.inputs[0])
    tree.links.new(product.outputs[0], base)
    return material


def drop_missing_textures() -> None:
    """Cycles would paint them magenta. The material's own colour shows in their place."""
    for tree in filter(None, (*bpy.data.node_groups, *(material.node_tree for material in bpy.data.materials))):
        for node in tree.nodes:
            if node.type == "TEX_IMAGE" and node.image and files.is_missing(node.image):
                for link in [link for socket in node.outputs for link in socket.links]:
                    tree.links.remove(link)


def is_clear(material: Any) -> bool:
    """Whether it is plainly transparent all over, as on a collision shape."""
    output = material and material.node_tree and material.node_tree.get_output_node("CYCLES")
    if not output or output.inputs["Volume"].is_linked or not output.inputs["Surface"].is_linked:
        return False
    shader = output.inputs["Surface"].links[0].from_node
    if shader.type == "BSDF_PRINCIPLED":
        return not shader.inputs["Alpha"].is_linked and shader.inputs["Alpha"].default_value == 0
    if shader.type == "BSDF_TRANSPARENT":
        return not shader.inputs["Color"].is_linked and min(shader.inputs["Color"].default_value[:3]) >= 1
    return False
