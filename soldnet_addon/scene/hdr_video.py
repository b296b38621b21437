"""Compositor nodes that turn HLG and PQ video into an ordinary picture, whose white is the video's diffuse white.

Before Blender 5 it is taken for sRGB. Whatever it is taken for, undoing that gives back the file's own signal.
"""

from typing import Any

import bpy

from ...model_core.formats.colour_spaces import HLG, HLG_GAMMA, HLG_NITS, REC_2020, WHITE_NITS, to_rec709, to_xyz
from .. import compat
from . import colour_spaces

PQ_NITS = 10_000
KNEE = 0.85  # brighter colours are eased toward white's level, and keep their hue


class _Maths:
    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def node(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        node = self.tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        for socket, value in zip(node.inputs, inputs, strict=False):
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, socket)
            else:
                socket.default_value = value
        return node

    def __call__(self, operation: str, *inputs: Any) -> Any:
        return self.node(compat.MATH_NODE, *inputs, operation=operation, hide=True).outputs[0]

    def dot(self, channels: list[Any], weights: Any) -> Any:
        total = 0
        for channel, weight in zip(channels, weights, strict=True):
            total = self("MULTIPLY_ADD", channel, weight, total)
        return total


def _hlg(math: _Maths, signals: list[Any]) -> list[Any]:
    """ITU-R BT.2100, with the contrast that its reference display adds. The two halves of the curve meet at 1/12."""
    channels = []
    for signal in signals:
        low = math("POWER", math("MINIMUM", signal, 0.5), 2)
        high = math("EXPONENT", math("MULTIPLY_ADD", math("MAXIMUM", signal, 0.5), 5.591816, -3.130918))
        channels.append(math("ADD", math.dot([low, high], (1 / 3, 1 / 12)), (0.28466892 - 1) / 12))
    contrast = math("POWER", math("MAXIMUM", math.dot(channels, to_xyz(REC_2020)[1]), 0), HLG_GAMMA - 1)
    return [math("MULTIPLY", channel, contrast) for channel in channels]


def _pq(math: _Maths, signals: list[Any]) -> list[Any]:
    channels = []
    for signal in signals:
        root = math("POWER", math("MAXIMUM", signal, 0), 1 / 78.84375)
        above, below = math("SUBTRACT", root, 0.8359375), math("MULTIPLY_ADD", root, -18.6875, 18.8515625)
        channels.append(math("POWER", math("DIVIDE", math("MAXIMUM", above, 0), below), 1 / 0.1593017578))
    return channels


def developed(tree: Any, source: Any, space: str, transfer: int) -> Any:
    """`source` is a node that reads the video as being in `space`. The result is the last of the nodes."""
    math, spaces = _Maths(tree), {"from_color_space": colour_spaces.working(), "to_color_space": space}
    signal = math.node("CompositorNodeConvertColorSpace", source.outputs[0], **spaces).outputs[0]
    signals = math.node("CompositorNodeSeparateColor", signal).outputs[:3]
    wide, peak = (_hlg(math, signals), HLG_NITS) if transfer == HLG else (_pq(math, signals), PQ_NITS)
    channels = [math.dot(wide, row) for row in colour_spaces.from_rec709() @ to_rec709(REC_2020) * peak / WHITE_NITS]
    top = math("MAXIMUM", math("MAXIMUM", *channels[:2]), math("MAXIMUM", channels[2], KNEE))
    over = math("TANH", math("MULTIPLY_ADD", top, 1 / (1 - KNEE), -KNEE / (1 - KNEE)))
    ease = math("DIVIDE", math("MULTIPLY_ADD", over, 1 - KNEE, KNEE), top)
    eased = [math("MAXIMUM", math("MULTIPLY", channel, ease), 0) for channel in channels]
    return math.node("CompositorNodeCombineColor", *eased, label="HDR Video")
