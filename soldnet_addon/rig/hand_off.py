"""The nodes that turn the composite's pictures and the render's passes into layers for a compositor."""

from typing import Any

import bpy

from .. import compat
from ..scene.plate import Plate
from . import look, parts
from .pixels import Pixels

INPUTS = ("Object", "Shadow", "Photo", "Render", "Sun", "Depth")
LAYERS = ("beauty", "plate", "objects", "shadow", "occlusion", "depth", "sun", "sky", "raw")
SAMPLING = 0.1  # by which two renders' alphas may differ at an edge


def _sun_share(nodes: Pixels, plate: Plate, sun: Any, rendered: Any) -> Any:
    if plate.scene.cycles.use_denoising and compat.has_denoiser():  # Cycles leaves light groups noisy
        sun = nodes.add("CompositorNodeDenoise", {0: sun}).outputs[0]
    sun, rendered = (look.softened(nodes, plate, picture) for picture in (sun, rendered))
    return nodes.mix("DIVIDE", sun, nodes.mix("LIGHTEN", rendered, 1e-6), use_clamp=True)


def group(plate: Plate, unhidden: Any) -> Any:
    """A new node group from INPUTS to LAYERS. `unhidden` is an image of the objects with nothing in front of them."""
    tree = bpy.data.node_groups.new(parts.named("Layers"), "CompositorNodeTree")
    for side, names in (("INPUT", INPUTS), ("OUTPUT", LAYERS)):
        for name in names:
            kind = "NodeSocketFloat" if name.lower() in ("depth", "occlusion") else "NodeSocketColor"
            tree.interface.new_socket(name, in_out=side, socket_type=kind)
    nodes = Pixels(tree)
    objects, shadow, photo, rendered, sun, depth = nodes.add("NodeGroupInput").outputs[: len(INPUTS)]
    whole = nodes.add("CompositorNodeImage", image=unhidden).outputs["Alpha"]
    hidden = nodes.math("SUBTRACT", whole, nodes.channels(rendered)[3])
    occlusion = nodes.math("MULTIPLY_ADD", hidden, 1 / (1 - SAMPLING), -SAMPLING / (1 - SAMPLING), use_clamp=True)
    sunlit = nodes.mix("MULTIPLY", objects, _sun_share(nodes, plate, sun, rendered))
    picture, sky = nodes.over(nodes.mix("MULTIPLY", photo, shadow), objects), nodes.mix("SUBTRACT", objects, sunlit)
    layers = picture, photo, objects, shadow, occlusion, depth, sunlit, sky, rendered
    nodes.add("NodeGroupOutput", dict(enumerate(layers)))
    return tree
