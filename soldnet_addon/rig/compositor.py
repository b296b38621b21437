"""The composite: one node group, which puts the objects and their shadows on the plate."""

from functools import partial
from typing import Any

import bpy
import numpy as np

from .. import compat
from ..scene import cameras, colour_spaces, ledger, sources
from ..scene.plate import Plate
from . import controls, lens, parts, shadow, wiring
from .look import CameraLook, can_show
from .pixels import RENDER, Pixels

INPUTS, OUTPUTS = ("Object", "Shadow Catcher", wiring.REPLACES, wiring.DEPTH), ("Image", "Object", "Shadow", "Photo")
# With any others the photo's own pixels would change, or the objects would not have its light.
SETTINGS = {
    "render.engine": "CYCLES",
    "render.film_transparent": True,
    "render.dither_intensity": 0,
    "render.use_crop_to_border": False,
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
SAMPLES, UNDENOISED_SAMPLES, FACTORY_SAMPLES = 64, 256, 4096


def take_over(scene: Any, plate: Plate, layer: Any) -> None:
    """Set the scene up to render the composite, from this view layer."""
    adopt_view(scene, plate)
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


def adopt_view(scene: Any, plate: Plate) -> None:
    """A view that the user picks over the composite, such as AgX, goes to the objects alone."""
    own, view, path = scene.soldnet, scene.view_settings.view_transform, "view_settings.view_transform"
    if not (own.composite and own.lighting.ground.look) or view == plate.output.view or not can_show(view):
        return
    if not any(row.path == ledger.encode(path) and ledger.is_in_force(scene, row) for row in ledger.rows(scene)):
        own.object_view = view
        ledger.change(scene, scene, {path: plate.output.view, "view_settings.look": "None"})


def is_saved_linear(scene: Any) -> bool:
    return scene.render.image_settings.file_format in ("OPEN_EXR", "OPEN_EXR_MULTILAYER", "HDR")


def do_without_denoiser(scene: Any) -> None:
    """A Blender that has none refuses to render while it is asked for."""
    cycles = scene.cycles
    if compat.has_denoiser() or not cycles.use_denoising or cycles.denoiser == "OPTIX":
        return
    samples = UNDENOISED_SAMPLES if cycles.samples == SAMPLES else cycles.samples
    settings = {"cycles.use_denoising": False, "cycles.use_preview_denoising": False, "cycles.samples": samples}
    ledger.change(scene, scene, settings)


def _rolls_off(plate: Plate) -> bool:
    """Whether the plate's highlights end at white. Those of a log or a linear one go on, and so must the objects'."""
    if sources.is_linear_file(plate.picture):
        return not is_saved_linear(plate.scene)
    return bool(
        colour_spaces.decoded(np.ones((1, 1, 3), np.float32), plate.picture.colorspace_settings.name).max() < 1.5
    )


def _photo(nodes: Pixels, plate: Plate) -> Any:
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
        x, y = background.offset
        for index, share in ((1, x), (2, y * plate.size[1] / plate.size[0])):
            controls.drive(node.inputs[index], "default_value", f"{share:.6f}*width*percent/100", -1, **RENDER)
        compat.set_bilinear(node)
        socket = node.outputs[0]
    if compat.FIVE:
        return socket
    # Before Blender 5, resampling blends the outermost pixels with the nothing around them.
    cover = nodes.add("CompositorNodeSeparateColor", {0: socket}).outputs[3]
    return nodes.mix("DIVIDE", socket, cover, label="Mend the Edges")


def _group(scene: Any) -> Any:
    make = partial(bpy.data.node_groups.new, parts.named("Composite"), "CompositorNodeTree")
    group = parts.block(scene.soldnet, "composite", make)
    present = {(item.in_out, item.name) for item in group.interface.items_tree}
    for side, names in (("INPUT", INPUTS), ("OUTPUT", OUTPUTS)):
        for name in [name for name in names if (side, name) not in present]:
            group.interface.new_socket(name, in_out=side, socket_type="NodeSocketColor").default_value = (1, 1, 1, 1)
    return group


def build(scene: Any, plate: Plate) -> None:
    nodes, lighting = Pixels(_group(scene)), scene.soldnet.lighting
    rendered, caught, _, depth = nodes.add("NodeGroupInput").outputs[:4]
    rendered, caught = lens.bent(nodes, plate, rendered, caught)
    photo, objects, factor = _photo(nodes, plate), rendered, shadow.matched(scene, nodes, caught)
    # Black where the plate does not reach, and of the render's size.
    ground = nodes.over(nodes.mix("MULTIPLY", factor, 0), photo)
    factor = shadow.without_glow(nodes, factor, ground)
    if lighting.ground.look:
        look = CameraLook(nodes, plate, depth)
        objects = look.on_objects(rendered, rolls_off=_rolls_off(plate))
        factor = look.on_shadow(factor, rendered, ground)
    else:
        parts.discard(scene, scene.soldnet, "grain")
    picture = nodes.over(nodes.mix("MULTIPLY", ground, factor, label="Cast the Shadow"), objects, "Add the Objects")
    if not is_saved_linear(scene):
        picture = colour_spaces.encoded(nodes.tree, picture, plate.output)
    nodes.add("NodeGroupOutput", dict(enumerate((picture, objects, factor, ground))))
    nodes.arrange()
