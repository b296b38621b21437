"""All that a scene holds, through collections, instances and its background scene; and giving it a copy of its own.

A holder is a scene, a collection or an object that instances one.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import bpy

BACKGROUND = "soldnet_background"  # marks our copy of a background scene
LAYER_FLAGS = ("exclude", "holdout", "indirect_only", "hide_viewport")
OnSwap = Callable[[Any, Any, Any], None]  # holder, old, new


def members(holder: Any) -> list[Any]:
    if isinstance(holder, bpy.types.Scene):
        return members(holder.collection) + [holder.background_set] * bool(holder.background_set)
    if isinstance(holder, bpy.types.Collection):
        return [*holder.objects, *holder.children]
    return [holder.instance_collection] if holder.instance_type == "COLLECTION" and holder.instance_collection else []


def contents(holder: Any) -> set[Any]:
    found, waiting = set(), members(holder)
    while waiting:
        if (block := waiting.pop()) not in found:
            found.add(block)
            waiting += members(block)
    return found


def other_scenes(scene: Any) -> list[Any]:
    """The user's. Our copies of background scenes are parts of the scenes that show them."""
    return [other for other in bpy.data.scenes if other != scene and BACKGROUND not in other]


def shared(scene: Any) -> set[Any]:
    """What other scenes hold. One that has this scene as its background is meant to follow it."""
    others = (contents(other) | {other} for other in other_scenes(scene))
    return set().union(*(held for held in others if scene not in held))


def layer_collections(layer: Any) -> Iterator[Any]:
    """Those of a view layer or under a layer collection, parents first."""
    for child in getattr(layer, "layer_collection", layer).children:
        yield child
        yield from layer_collections(child)


@contextmanager
def _keeping_layer_flags(scene: Any, old: Any, new: Any) -> Iterator[None]:
    flags = {
        (layer, new if one.collection == old else one.collection): [getattr(one, flag) for flag in LAYER_FLAGS]
        for layer in scene.view_layers
        for one in layer_collections(layer)
    }
    yield
    for layer in scene.view_layers:
        for one in layer_collections(layer):
            for flag, value in zip(LAYER_FLAGS, flags.get((layer, one.collection), ()), strict=False):
                if getattr(one, flag) != value:
                    setattr(one, flag, value)


def swap(scene: Any, holder: Any, old: Any, new: Any) -> None:
    """Put `new` in the place of one of a holder's members."""
    if isinstance(holder, bpy.types.Object):
        holder.instance_collection = new
    elif isinstance(old, bpy.types.Scene):
        holder.background_set = new
    else:
        collection = getattr(holder, "collection", holder)
        held = collection.objects if isinstance(old, bpy.types.Object) else collection.children
        was_camera = scene.camera == old
        with _keeping_layer_flags(scene, old, new):
            if new not in held.values():
                held.link(new)
            held.unlink(old)
        if was_camera:
            scene.camera = new


def _copy(block: Any) -> Any:
    made = block.copy()
    made.use_fake_user = False
    if isinstance(block, bpy.types.Scene):
        made[BACKGROUND], made.name = True, f".SOLD-Net {block.name}"
    elif getattr(block, "type", None) == "CAMERA":
        made.data = block.data.copy()
    return made


def make_own(scene: Any, targets: Iterable[Any], on_swap: OnSwap = lambda *_: None) -> dict[Any, Any]:
    """For each target, a block that can be changed without changing another scene or a library.

    Where that takes a copy, so does each shared holder on the way to it.
    """
    foreign, inside = shared(scene), cache(contents)

    def is_foreign(block: Any) -> bool:
        return bool(block in foreign or block.library or block.override_library)

    owned = {target: target for target in targets}
    wanted, copies = set(filter(is_foreign, owned)), {}

    def descend(holder: Any) -> None:
        for member in members(holder):
            if member not in wanted and wanted.isdisjoint(inside(member)):
                continue
            own = member
            if is_foreign(member):
                own = copies[member] = copies.get(member) or _copy(member)
                swap(scene, holder, member, own)
                on_swap(holder, member, own)
            descend(own)

    if wanted:
        descend(scene)
    return {target: copies.get(target, target) for target in owned}
