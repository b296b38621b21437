"""Building node trees. Nodes are never looked up by name, which changes with Blender's language."""

from collections import Counter
from typing import Any

import bpy
import numpy as np

from ..scene import colour_spaces

COLUMN, GAP = 230, 40


class Nodes:
    """Empties a tree, and fills it. Inputs are sockets or values, by index or name."""

    def __init__(self, tree: Any) -> None:
        tree.animation_data_clear()
        tree.nodes.clear()
        self.tree = tree

    def add(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        node = self.tree.nodes.new(kind)
        for name, value in settings.items():
            if getattr(node, name) != value:  # after each change Blender goes over the whole tree
                setattr(node, name, value)
        for key, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, node.inputs[key])
            elif not np.array_equal(node.inputs[key].default_value, value):
                node.inputs[key].default_value = value
        return node

    def shader(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        """The first output of a ShaderNode<kind>."""
        return self.add(f"ShaderNode{kind}", dict(enumerate(inputs)), **settings).outputs[0]

    def math(self, operation: str, *inputs: Any, **settings: Any) -> Any:
        return self.shader("Math", *inputs, operation=operation, **settings)

    def vector(self, operation: str, *inputs: Any, **settings: Any) -> Any:
        node = self.add("ShaderNodeVectorMath", dict(enumerate(inputs)), operation=operation, **settings)
        return node.outputs[1 if operation in ("DOT_PRODUCT", "LENGTH") else 0]

    def split(self, vector: Any) -> Any:
        return self.add("ShaderNodeSeparateXYZ", {0: vector}).outputs

    def to_working_space(self, colour: Any) -> Any:
        """From linear Rec.709."""
        if np.array_equal(matrix := colour_spaces.from_rec709(), np.eye(3)):
            return colour
        channels = (self.vector("DOT_PRODUCT", colour, row) for row in matrix)
        return self.shader("CombineXYZ", *channels, label="To the Working Space")

    def geometry(self, name: str) -> Any:
        return self.add("ShaderNodeNewGeometry", hide=True).outputs[name]

    def arrange(self) -> None:
        """Lay the nodes out in columns, each as far right as its links allow."""
        depths = dict.fromkeys(self.tree.nodes, 0)
        feeds: dict[Any, list[Any]] = {node: [] for node in depths}
        for link in self.tree.links:
            feeds[link.from_node].append(link.to_node)
        filled: Counter[int] = Counter()
        places = []
        for node in reversed(depths):  # a node is made after those that feed it
            depth = depths[node] = max((depths[later] + 1 for later in feeds[node]), default=0)
            places.append((-depth * COLUMN, -filled[depth]))
            filled[depth] += 60 if node.hide else 280
        # All at once, since Blender goes over the whole tree after each single change.
        self.tree.nodes.foreach_set("location", np.array(places[::-1], np.float32).ravel())
        self.tree.nodes.foreach_set("width", [COLUMN - GAP] * len(places))
