"""Which view layer renders the lit objects, and why one of them may not be seen."""

from collections.abc import Iterator, Sequence
from typing import Any

from .. import compat
from . import placement


def _routes(layer_collection: Any, thing: Any) -> Iterator[list[Any]]:
    """Each chain of layer collections that leads to an object and is rendered."""
    if layer_collection.collection.hide_render:
        return
    if not layer_collection.exclude and layer_collection.collection in thing.users_collection:
        yield [layer_collection]
    for child in layer_collection.children:
        yield from ([layer_collection, *route] for route in _routes(child, thing))


def is_rendered(layer: Any, thing: Any) -> bool:
    return not thing.hide_render and any(_routes(layer.layer_collection, thing))


def _shows(layer: Any, thing: Any) -> bool:
    ends = [route[-1] for route in _routes(layer.layer_collection, thing)]
    return bool(ends) and not any(end.holdout or end.indirect_only for end in ends)


def wired(scene: Any) -> set[str]:
    """The names of the layers that the scene's compositor reads."""
    nodes = getattr(compat.compositor_tree(scene), "nodes", ())
    return {node.layer for node in nodes if node.type == "R_LAYERS" and node.outputs[0].is_linked}


def main_layer(scene: Any, things: Sequence[Any]) -> Any:
    """The one that shows most of them. Among equals: one that is rendered, then one that the compositor reads."""
    names = wired(scene)
    return max(
        scene.view_layers,
        key=lambda layer: (sum(_shows(layer, thing) for thing in things), layer.use, layer.name in names),
    )


def why_hidden(scene: Any, thing: Any) -> str:
    """A sentence on the setting that keeps a lit object out of the render, or ""."""
    parts = [part for part in placement.family(thing) if placement.has_shape(part)]
    if not (parts := [part for part in parts if not part.hide_render]):
        return f"'{thing.name}' is disabled in renders. Turn on its camera icon in the Outliner"
    if not (parts := [part for part in parts if part.visible_camera]):
        return f"'{thing.name}' is hidden from the camera, in Object > Visibility > Ray Visibility"
    if not any(_shows(layer, part) for layer in scene.view_layers if layer.use for part in parts):
        return f"'{thing.name}' is in a collection that is disabled in renders, excluded, a holdout or indirect only"
    return ""
