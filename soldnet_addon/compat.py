"""Every difference between Blender 4.2 and 5.x."""

import sys
from pathlib import Path
from typing import Any

import bpy

FIVE = bpy.app.version >= (5, 0)
MIX_NODE = "ShaderNodeMixRGB" if FIVE else "CompositorNodeMixRGB"
MATH_NODE = "ShaderNodeMath" if FIVE else "CompositorNodeMath"
GAMMA_NODE = "ShaderNodeGamma" if FIVE else "CompositorNodeGamma"
VALUE_NODE = "ShaderNodeValue" if FIVE else "CompositorNodeValue"
COMPOSITOR_SWITCH = ("compositing_node_group", None) if FIVE else ("use_nodes", False)  # a scene's, and its off
COMPOSITOR_TREE = "compositing_node_group" if FIVE else "node_tree"
OUTPUT_NODE = "NodeGroupOutput" if FIVE else "CompositorNodeComposite"
TURNS_MOVIES = bpy.app.version >= (4, 4)  # that a phone has stored on their side


def shader_tree(owner: Any) -> Any:
    """The node tree of a world, material or lamp."""
    if not FIVE or not owner.node_tree:
        owner.use_nodes = True
    return owner.node_tree


def compositor_tree(scene: Any) -> Any:
    """The scene's compositor, if it is in use."""
    return scene.compositing_node_group if FIVE else scene.node_tree if scene.use_nodes else None


def start_compositor(scene: Any) -> tuple[Any, Any]:
    """The scene's compositor, made if need be, and the socket that its result goes into."""
    if not FIVE:
        scene.use_nodes = True
    elif not scene.compositing_node_group:
        scene.compositing_node_group = bpy.data.node_groups.new("Compositor", "CompositorNodeTree")
    tree = compositor_tree(scene)
    if FIVE and not any(getattr(item, "in_out", None) == "OUTPUT" for item in tree.interface.items_tree):
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    return tree, (output_node(tree) or tree.nodes.new(OUTPUT_NODE)).inputs[0]


def new_compositor(role: str) -> Any:
    """The value of COMPOSITOR_SWITCH that turns a compositor on. Before Blender 5 a scene has only the one."""
    if not FIVE:
        return True
    tree = bpy.data.node_groups.new("Compositor", "CompositorNodeTree")
    tree[role] = "compositor"
    return tree


def drop_empty_compositors(scene: Any) -> None:
    """From Blender 5.3 a scene has a list of them, whose entry outlives its tree."""
    for effect in [one for one in getattr(scene, "compositor_effects", ()) if not one.node_group]:
        scene.compositor_effects.remove(effect)


def output_node(tree: Any) -> Any:
    """The one whose picture is the render's, if there is any."""
    outputs = [node for node in tree.nodes if node.bl_idname == OUTPUT_NODE]
    return max(outputs, key=lambda node: (getattr(node, "is_active_output", 0), node.inputs[0].is_linked), default=None)


def stop_compositor(scene: Any) -> None:
    if FIVE:
        tree, scene.compositing_node_group = scene.compositing_node_group, None
        if tree and not tree.users:
            bpy.data.node_groups.remove(tree)
    else:
        scene.use_nodes = False


def alpha_over_inputs(under: Any, over: Any) -> dict[int | str, Any]:
    return {0: under, 1: over} if FIVE else {1: under, 2: over}


def scale_to_render(node: Any, method: str) -> None:
    """Set a Scale node to STRETCH, FIT or CROP its picture to the render's size."""
    if FIVE:
        node.inputs["Type"].default_value = "Render Size"
        node.inputs["Frame Type"].default_value = method.title()
        if method != "FIT":  # or rounding may leave the last row bare
            node.inputs["Extension X"].default_value = node.inputs["Extension Y"].default_value = "Extend"
    else:
        node.space, node.frame_method = "RENDER_SIZE", method


def set_flip(node: Any, x: bool, y: bool) -> None:
    if "Flip X" in node.inputs:
        node.inputs["Flip X"].default_value, node.inputs["Flip Y"].default_value = x, y
    else:
        node.axis = "X" * x + "Y" * y


def set_blur(node: Any, radius: int) -> None:
    if bpy.app.version >= (4, 5):
        node.inputs["Size"].default_value[:2] = radius, radius
    else:
        node.size_x = node.size_y = radius


def blur_radii(node: Any) -> list[tuple[int, float]]:
    """The indices to drive of a Blur node's Size, each with its value for one pixel of radius."""
    if bpy.app.version >= (4, 5):
        return [(0, 1), (1, 1)]
    node.size_x = node.size_y = 200
    return [(-1, 1 / 200)]


def set_erosion(node: Any, pixels: int) -> None:
    if "Size" in node.inputs:
        node.inputs["Size"].default_value = -pixels
    else:
        node.distance = -pixels


def set_alpha_only(node: Any) -> None:
    """Have a Set Alpha node leave the colour as it is."""
    if FIVE:
        node.inputs["Type"].default_value = "Replace Alpha"
    else:
        node.mode = "REPLACE_ALPHA"


def add_view(tree: Any, picture: Any, display: str, view: str) -> Any:
    """From Blender 5: a compositor's picture, as a view shows it."""
    node = tree.nodes.new("CompositorNodeConvertToDisplay")
    node.display_settings.display_device, node.view_settings.view_transform = display, view
    tree.links.new(picture, node.inputs[0])
    return node.outputs[0]


def write_exr(node: Any, folder: Path, layers: dict[str, Any], is_multilayer: bool) -> None:
    """Set a File Output node to write these sockets, losing nothing, into a folder of their own."""
    if FIVE:
        node.format.media_type = "MULTI_LAYER_IMAGE" if is_multilayer else "IMAGE"
        node.directory, node.file_name = f"{folder}/", "layers"
    else:
        node.base_path = f"{folder}/layers" if is_multilayer else f"{folder}/"
    node.format.file_format = "OPEN_EXR_MULTILAYER" if is_multilayer else "OPEN_EXR"
    node.format.color_depth, node.format.exr_codec = "32", "ZIP"
    if not is_multilayer:
        node.format.color_mode = "RGBA"
    if hasattr(node.format, "use_exr_interleave"):  # one part, which every compositor reads
        node.format.use_exr_interleave = True
    slots = node.file_output_items if FIVE else node.layer_slots
    slots.clear()
    for index, (name, socket) in enumerate(layers.items()):
        if FIVE:
            slots.new("FLOAT" if socket.type == "VALUE" else "RGBA", name)
        else:
            slots.new(name)
        node.id_data.links.new(socket, node.inputs[index])


def remove_light_group(scene: Any, layer: Any, group: Any) -> None:
    if hasattr(layer.lightgroups, "remove"):
        return layer.lightgroups.remove(group)
    layer.active_lightgroup_index = list(layer.lightgroups).index(group)
    with bpy.context.temp_override(scene=scene, view_layer=layer):
        bpy.ops.scene.view_layer_remove_lightgroup()


def has_denoiser() -> bool:
    """Some builds, such as Debian's, have no OpenImageDenoise."""
    return bool(getattr(sys.modules.get("_cycles"), "with_openimagedenoise", True))


def set_bilinear(node: Any) -> None:
    if not FIVE:  # where it is the default
        node.filter_type = "BILINEAR"


def distorted(tree: Any, socket: Any, clip: Any, kind: str) -> Any:
    """A compositor's picture through a Movie Distortion node, which is to DISTORT or UNDISTORT."""
    node = tree.nodes.new("CompositorNodeMovieDistortion")
    node.clip = clip
    if FIVE:
        node.inputs["Type"].default_value = kind.title()
    else:
        node.distortion_type = kind
    tree.links.new(socket, node.inputs[0])
    if bpy.app.version[:2] != (4, 5) or kind != "DISTORT":
        return node.outputs[0]
    moved = tree.nodes.new("CompositorNodeTranslate")  # or half a pixel is rounded to a whole one
    moved.inputs[1].default_value = moved.inputs[2].default_value = 0.4
    tree.links.new(node.outputs[0], moved.inputs[0])
    return moved.outputs[0]


def strips(scene: Any) -> Any:
    editor = scene.sequence_editor
    return (editor.strips_all if bpy.app.version >= (4, 4) else editor.sequences_all) if editor else ()


def new_strips(scene: Any) -> Any:
    """What makes strips in the sequencer, with no frames kept."""
    editor = scene.sequence_editor_create()
    editor.use_cache_raw = editor.use_cache_final = False
    return editor.strips if bpy.app.version >= (4, 4) else editor.sequences


def set_still_format(settings: Any, name: str) -> None:
    if FIVE:
        settings.media_type = "IMAGE"
    settings.file_format = name


def set_movie_format(settings: Any) -> None:
    if FIVE:
        settings.media_type = "VIDEO"
    settings.file_format = "FFMPEG"


def keyframed_curves(owner: Any) -> Any:
    """The collection of a data-block's F-curves; empty if it has none."""
    animation = owner.animation_data
    if not (animation and animation.action):
        return ()
    if bpy.app.version < (4, 4):
        return animation.action.fcurves
    strips = (strip for layer in animation.action.layers for strip in layer.strips)
    bags = (strip.channelbag(animation.action_slot) for strip in strips if animation.action_slot)
    return next((bag.fcurves for bag in bags if bag), ())
