"""The composite: one node group, which puts the objects and their shadows on the plate."""

from functools import partial
from typing import Any

import bpy

from .. import compat
from ..scene import cameras, colour_spaces, ledger
from ..scene.plate import Plate
from . import controls, parts, wiring
from .nodes import Nodes

DEAD_ZONE = 0.03  # the catcher's noise: a change smaller than this leaves the photo as it is
SPECK_RADIUS = 5  # pixels
INPUTS, OUTPUTS = ("Object", "Shadow Catcher", wiring.REPLACES), ("Image", "Object", "Shadow", "Photo")
# With any others the photo's own pixels would change, or the objects would not have its light.
SETTINGS = {
    "render.engine": "CYCLES",
    "render.film_transparent": True,
    "render.dither_intensity": 0,
    "cycles.film_exposure": 1,
}
PLAIN_VIEW = {
    "view_settings.look": "None",
    "view_settings.exposure": 0,
    "view_settings.gamma": 1,
    "view_settings.use_curve_mapping": False,
    "view_settings.use_white_balance": False,
}
LAYER_SETTINGS = {"use": True, "use_solid": True, "material_override": None}
SAMPLES, FACTORY_SAMPLES = 64, 4096


def take_over(scene: Any, plate: Plate, layer: Any) -> None:
    """Set the scene up to render the composite, from this view layer."""
    shown, layers = plate.output, scene.view_layers
    view = {"display_settings.display_device": shown.display, "view_settings.view_transform": shown.view}
    settings: dict[Any, Any] = view | PLAIN_VIEW | SETTINGS
    if scene.render.image_settings.color_management == "OVERRIDE":
        settings |= {f"render.image_settings.{path}": value for path, value in (view | PLAIN_VIEW).items()}
    settings |= {("view_layers", ledger.item(layers, layer), name): value for name, value in LAYER_SETTINGS.items()}
    if len(layers) > 1:
        settings["render.use_single_layer"] = False
    if any(strip.type != "SOUND" for strip in compat.strips(scene)):
        settings["render.use_sequencer"] = False
    ledger.change(scene, scene, settings)
    if scene.cycles.samples == FACTORY_SAMPLES:
        ledger.change(scene, scene, {"cycles.samples": SAMPLES}, once=True)
    cameras.look_through(scene, plate.camera)


def is_saved_linear(scene: Any) -> bool:
    return scene.render.image_settings.file_format in ("OPEN_EXR", "OPEN_EXR_MULTILAYER", "HDR")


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
    # A render's size is rounded to pixels, and fitting a photo of its shape into that would leave an edge bare.
    has_same_shape = abs(render.resolution_x * plate.size[1] / plate.size[0] - render.resolution_y) < 1.5
    compat.scale_to_render(socket.node, "STRETCH" if has_same_shape else background.frame_method)
    if any(background.offset) or background.rotation or background.scale != 1:
        node = nodes.add("CompositorNodeTransform", {0: socket, 3: -background.rotation, 4: background.scale})
        size = {"width": (None, "render.resolution_x"), "percent": (None, "render.resolution_percentage")}
        x, y = background.offset
        for index, share in ((1, x), (2, y * plate.size[1] / plate.size[0])):
            controls.drive(node.inputs[index], "default_value", f"{share:.6f}*width*percent/100", -1, **size)
        compat.set_bilinear(node)
        socket = node.outputs[0]
    if compat.FIVE:
        return socket
    # Before Blender 5, resampling blends the outermost pixels with the nothing around them.
    cover = nodes.add("CompositorNodeSeparateColor", {0: socket}).outputs[3]
    return _mix(nodes, "DIVIDE", socket, cover, label="Mend the Edges")


def _shadow(nodes: Nodes, caught: Any, exponent: Any) -> Any:
    noise = _mix(nodes, "DARKEN", _mix(nodes, "LIGHTEN", caught, 1 - DEAD_ZONE), 1 + DEAD_ZONE)
    clean = _mix(nodes, "DIVIDE", caught, noise, label="Drop the Noise")
    # A lone speck, where one ray met an object far away, is noise however bright it is.
    tamed = _mix(nodes, "DARKEN", _mix(nodes, "LIGHTEN", caught, 0.7), 1.2)
    blurred = nodes.add("CompositorNodeBlur", {0: tamed}, label="Average the Neighbours")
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


def _group(scene: Any) -> Any:
    make = partial(bpy.data.node_groups.new, parts.named("Composite"), "CompositorNodeTree")
    group = parts.block(scene.soldnet, "composite", make)
    present = {(item.in_out, item.name) for item in group.interface.items_tree}
    for side, names in (("INPUT", INPUTS), ("OUTPUT", OUTPUTS)):
        for name in [name for name in names if (side, name) not in present]:
            group.interface.new_socket(name, in_out=side, socket_type="NodeSocketColor").default_value = (1, 1, 1, 1)
    return group


def build(scene: Any, plate: Plate) -> None:
    nodes = Nodes(_group(scene))
    rendered, caught = nodes.add("NodeGroupInput").outputs[:2]
    photo, shadow = _photo(nodes, plate), _shadow(nodes, caught, scene.soldnet.lighting.bounce.exponent)
    # Black where the plate does not reach, and of the render's size.
    empty = nodes.add("CompositorNodeAlphaOver", compat.alpha_over_inputs(_mix(nodes, "MULTIPLY", shadow, 0.0), photo))
    shaded = _mix(nodes, "MULTIPLY", empty.outputs[0], shadow, label="Cast the Shadow")
    over = nodes.add("CompositorNodeAlphaOver", compat.alpha_over_inputs(shaded, rendered), label="Add the Objects")
    picture = over.outputs[0]
    if not is_saved_linear(scene):
        picture = colour_spaces.encoded(nodes.tree, picture, plate.output)
    nodes.add("NodeGroupOutput", dict(enumerate((picture, rendered, shadow, photo))))
    nodes.arrange()
