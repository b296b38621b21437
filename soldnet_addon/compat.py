"""Every difference between Blender 4.2 and 5.x."""

from typing import Any

import bpy

FIVE = bpy.app.version >= (5, 0)
MIX_NODE = "ShaderNodeMixRGB" if FIVE else "CompositorNodeMixRGB"
MATH_NODE = "ShaderNodeMath" if FIVE else "CompositorNodeMath"
COMPOSITOR_SWITCH = ("compositing_node_group", None) if FIVE else ("use_nodes", False)  # a scene's, and its off
COMPOSITOR_TREE = "compositing_node_group" if FIVE else "node_tree"
OUTPUT_NODE = "NodeGroupOutput" if FIVE else "CompositorNodeComposite"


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


def set_bilinear(node: Any) -> None:
    if not FIVE:  # where it is the default
        node.filter_type = "BILINEAR"


def strips(scene: Any) -> Any:
    editor = scene.sequence_editor
    return (editor.strips_all if bpy.app.version >= (4, 4) else editor.sequences_all) if editor else ()


def set_still_format(settings: Any, name: str) -> None:
    if FIVE:
        settings.media_type = "IMAGE"
    settings.file_format = name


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
