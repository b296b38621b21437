"""A render has straight lines, and footage may not: the objects and their shadows take its lens distortion."""

from typing import Any

from .. import compat
from ..scene import movies
from ..scene.plate import Plate
from .pixels import Pixels


def bent(nodes: Pixels, plate: Plate, rendered: Any, caught: Any) -> tuple[Any, Any]:
    """The render and the catcher's pass, as the plate's lens would show them."""
    if not movies.is_distorted(plate.picture):
        return rendered, caught
    # Bending changes a picture's size, so each goes onto one of the render's size that has no object and no shadow.
    blank = nodes.add("CompositorNodeSetAlpha", {0: rendered, 1: 0}).outputs[0]
    objects = compat.distorted(nodes.tree, rendered, plate.picture, "DISTORT")
    change = compat.distorted(nodes.tree, nodes.mix("SUBTRACT", caught, 1), plate.picture, "DISTORT")
    return nodes.over(blank, objects), nodes.mix("ADD", nodes.mix("MIX", caught, 1), change)
