"""Arithmetic on pictures, as compositor nodes. A number stands for a grey, and three for a colour."""

from typing import Any

import bpy
import numpy as np

from .. import compat
from . import controls
from .nodes import Nodes

RADIUS = 3  # of Blender's Gaussian blur, in standard deviations
RENDER = {"width": (None, "render.resolution_x"), "percent": (None, "render.resolution_percentage")}


def _colour(value: Any) -> Any:
    return value if isinstance(value, bpy.types.NodeSocket) else (*np.broadcast_to(value, 3).tolist(), 1)


class Pixels(Nodes):
    def mix(self, blend: str, first: Any, second: Any, share: Any = 1, **settings: Any) -> Any:
        """The result has the alpha of the first."""
        inputs = {0: share, 1: _colour(first), 2: _colour(second)}
        return self.add(compat.MIX_NODE, inputs, blend_type=blend, **settings).outputs[0]

    def math(self, operation: str, *inputs: Any, **settings: Any) -> Any:
        return self.add(compat.MATH_NODE, dict(enumerate(inputs)), operation=operation, **settings).outputs[0]

    def power(self, picture: Any, exponent: float) -> Any:
        return self.add(compat.GAMMA_NODE, {0: picture, 1: exponent}).outputs[0]

    def channels(self, picture: Any) -> Any:
        """Red, green, blue and alpha."""
        return self.add("CompositorNodeSeparateColor", {0: picture}).outputs

    def joined(self, *channels: Any) -> Any:
        return self.add("CompositorNodeCombineColor", dict(enumerate(channels))).outputs[0]

    def over(self, under: Any, picture: Any, label: str = "") -> Any:
        return self.add("CompositorNodeAlphaOver", compat.alpha_over_inputs(under, picture), label=label).outputs[0]

    def driven(self, label: str, expression: str) -> Any:
        """The expression may name controls, `frame`, and the render's `width` and `percent`."""
        socket = self.add(compat.VALUE_NODE, label=label).outputs[0]
        _drive(socket, expression)
        return socket

    def blurred(self, picture: Any, deviation: str, label: str) -> Any:
        """By a Gaussian, whose standard deviation in pixels is an expression."""
        node = self.add("CompositorNodeBlur", {0: picture}, label=label)
        for index, unit in compat.blur_radii(node):
            _drive(node.inputs["Size"], f"{RADIUS * unit:g}*{deviation}", index)
        return node.outputs[0]


def _drive(socket: Any, expression: str, index: int = -1) -> None:
    known = RENDER | {"filter_width": (None, "cycles.filter_width")}
    controls.drive(
        socket, "default_value", expression, index, **{name: known[name] for name in known if name in expression}
    )
