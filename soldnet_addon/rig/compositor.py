"""The composite: one node group after Render Layers, which puts the objects and their shadows on the plate."""

from typing import Any

import bpy

from .. import compat
from ..scene.plate import Plate
from . import overrides, parts
from .nodes import Nodes

DEAD_ZONE = 0.03  # the catcher's noise: a change smaller than this leaves the photo as it is
SPECK_RADIUS = 5  # pixels
# Any other view changes the photo's own pixels.
SETTINGS = {
    "render.engine": "CYCLES",
    "render.film_transparent": True,
    "render.use_compositing": True,
    "render.dither_intensity": 0,
    "view_settings.look": "None",
    "view_settings.view_transform": "Standard",
    "view_settings.exposure": 0,
    "view_settings.gamma": 1,
    "view_settings.use_curve_mapping": False,
}
SAMPLES, FACTORY_SAMPLES = 64, 4096


def _mix(nodes: Nodes, blend: str, first: Any, second: Any, **settings: Any) -> Any:
    second = (second, second, second, 1) if isinstance(second, float) else second
    return nodes.add(compat.MIX_NODE, {0: 1, 1: first, 2: second}, blend_type=blend, **settings).outputs[0]


def _photo(nodes: Nodes, plate: Plate) -> Any:
    """The plate, where the viewport shows it."""
    background, render = plate.background, plate.scene.render
    socket = plate.add_node(nodes.tree).outputs[0]
    if background.use_flip_x or background.use_flip_y:
        socket = nodes.add("CompositorNodeFlip", {0: socket}).outputs[0]
        compat.set_flip(socket.node, background.use_flip_x, background.use_flip_y)
    socket = nodes.add("CompositorNodeScale", {0: socket}, label="Fit the Frame").outputs[0]
    compat.scale_to_render(socket.node, background.frame_method)
    if any(background.offset) or background.rotation or background.scale != 1:
        width, (x, y) = render.resolution_x * render.resolution_percentage / 100, background.offset
        place = {
            1: x * width,
            2: y * width * plate.size[1] / plate.size[0],
            3: -background.rotation,
            4: background.scale,
        }
        socket = nodes.add("CompositorNodeTransform", {0: socket} | place).outputs[0]
        compat.set_bilinear(socket.node)
    return socket


def _shadow(nodes: Nodes, caught: Any, exponent: list[float]) -> Any:
    noise = _mix(nodes, "DARKEN", _mix(nodes, "LIGHTEN", caught, 1 - DEAD_ZONE), 1 + DEAD_ZONE)
    clean = _mix(nodes, "DIVIDE", caught, noise, label="Drop the Noise")
    # A lone speck, where one ray met an object far away, is noise however bright it is.
    blurred = nodes.add("CompositorNodeBlur", {0: caught}, label="Average the Neighbours")
    compat.set_blur(blurred, SPECK_RADIUS)
    change = _mix(nodes, "DIFFERENCE", blurred.outputs[0], 1.0)
    touched = nodes.add(
        compat.MATH_NODE, {0: change, 1: 1 / DEAD_ZONE, 2: -0.7}, operation="MULTIPLY_ADD", use_clamp=True
    )
    clean = nodes.add(
        compat.MIX_NODE, {0: touched.outputs[0], 1: (1, 1, 1, 1), 2: clean}, label="Drop the Specks"
    ).outputs[0]
    channels = nodes.add("CompositorNodeSeparateColor", {0: clean}).outputs
    powers = {
        index: nodes.add(
            compat.MATH_NODE, {0: channels[index], 1: power}, operation="POWER", label="Match the Photo's Shadows"
        ).outputs[0]
        for index, power in enumerate(exponent)
    }
    return nodes.add("CompositorNodeCombineColor", powers).outputs[0]


def _new_group() -> Any:
    group = bpy.data.node_groups.new(parts.named("Composite"), "CompositorNodeTree")
    for side, names in (("INPUT", ("Object", "Shadow Catcher")), ("OUTPUT", ("Image", "Object", "Shadow", "Photo"))):
        for name in names:
            group.interface.new_socket(name, in_out=side, socket_type="NodeSocketColor").default_value = (1, 1, 1, 1)
    return group


def _group_nodes(scene: Any) -> list[Any]:
    tree, group = compat.compositor_tree(scene), scene.soldnet.composite
    return [node for node in tree.nodes if node.type == "GROUP" and node.node_tree == group] if tree and group else []


def _insert(scene: Any, group: Any) -> None:
    """Whatever took the render's picture now takes the composite."""
    scene.soldnet.learn(own_compositor=not compat.compositor_tree(scene))
    tree, result = compat.start_compositor(scene)
    layers = [node for node in tree.nodes if node.type == "R_LAYERS" and node.scene in (scene, None)]
    source = next((node for node in layers if node.outputs[0].is_linked), layers[0] if layers else None)
    if not source:
        source = tree.nodes.new("CompositorNodeRLayers")
        source.location.x, source.scene = result.node.location.x - 600, scene
    overrides.change(
        scene, f"view_layers.{max(scene.view_layers.find(source.layer), 0)}.cycles.use_pass_shadow_catcher", True
    )
    node = tree.nodes.new("CompositorNodeGroup")
    node.node_tree, node.width, node.location = group, 200, source.location
    source.location.x -= 320
    for socket in [link.to_socket for link in source.outputs[0].links] + ([] if result.is_linked else [result]):
        tree.links.new(node.outputs[0], socket)
    tree.links.new(source.outputs[0], node.inputs[0])
    tree.links.new(source.outputs["Shadow Catcher"], node.inputs[1])


def build(scene: Any, plate: Plate) -> None:
    own = scene.soldnet
    group = parts.block(own, "composite", _new_group)
    nodes = Nodes(group)
    rendered, caught = nodes.add("NodeGroupInput").outputs[:2]
    photo, shadow = _photo(nodes, plate), _shadow(nodes, caught, own.known["bounce"]["exponent"])
    # Black where the plate does not reach, and of the render's size.
    empty = nodes.add("CompositorNodeAlphaOver", compat.alpha_over_inputs(_mix(nodes, "MULTIPLY", shadow, 0.0), photo))
    shaded = _mix(nodes, "MULTIPLY", empty.outputs[0], shadow, label="Cast the Shadow")
    over = nodes.add("CompositorNodeAlphaOver", compat.alpha_over_inputs(shaded, rendered), label="Add the Objects")
    nodes.add("NodeGroupOutput", dict(enumerate((over.outputs[0], rendered, shadow, photo))))
    nodes.arrange()
    if not _group_nodes(scene):
        for path, value in SETTINGS.items():
            overrides.change(scene, path, value)
        if scene.cycles.samples == FACTORY_SAMPLES:
            overrides.change(scene, "cycles.samples", SAMPLES)
        _insert(scene, group)


def remove(scene: Any) -> None:
    for node in _group_nodes(scene):
        tree = node.id_data
        for source in [link.from_socket for link in node.inputs[0].links]:
            for socket in [link.to_socket for output in node.outputs[:2] for link in output.links]:
                tree.links.new(source, socket)
        tree.nodes.remove(node)
        if scene.soldnet.known.get("own_compositor") and len(tree.nodes) <= 2:
            compat.stop_compositor(scene)
