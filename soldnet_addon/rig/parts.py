"""Making and removing the data-blocks that belong to the add-on."""

from collections.abc import Callable, Iterable
from typing import Any

import bpy

from .. import compat
from ..scene.state import ROLE
from .nodes import Nodes


def named(name: str) -> str:
    return f"SOLD-Net {name}"


def block(holder: Any, field: str, make: Callable[[], Any]) -> Any:
    """The data-block in one of the state's fields, made if there is none."""
    if not getattr(holder, field):
        made = make()
        made[ROLE] = field
        setattr(holder, field, made)
        holder.id_data.soldnet.recipe = ""  # no node knows it yet
    return getattr(holder, field)


def thing(scene: Any, holder: Any, field: str, name: str, make_data: Callable[[str], Any]) -> Any:
    """An object in the add-on's collection."""
    collection = block(scene.soldnet, "collection", lambda: bpy.data.collections.new("SOLD-Net"))
    if collection not in scene.collection.children_recursive:
        scene.collection.children.link(collection)
    found = block(holder, field, lambda: bpy.data.objects.new(named(name), make_data(named(name))))
    if scene not in found.users_scene:
        collection.objects.link(found)
    return found


def mesh(name: str, corners: Any, faces: Any) -> Any:
    data = bpy.data.meshes.new(name)
    data.from_pydata(corners, [], faces)
    return data


def square(name: str, height: float) -> Any:
    return mesh(name, [(x, y, height) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))], [(0, 1, 2, 3)])


def sun_lamp(name: str) -> Any:
    return bpy.data.lights.new(name, "SUN")


def material(owner: Any) -> Any:
    """An object's own, made if there is none."""
    slots = owner.data.materials
    if not (len(slots) and slots[0]) or _is_worn_by_another(slots[0], owner.data):
        slots.clear()
        slots.append(bpy.data.materials.new(owner.name))
        slots[0][ROLE] = "material"
    return slots[0]


def _is_worn_by_another(worn: Any, data: Any) -> bool:
    return worn.users > 1 and any(one != data and worn in one.materials.values() for one in bpy.data.meshes)


def material_nodes(owner: Any) -> Nodes:
    return Nodes(compat.shader_tree(material(owner)))


def is_whole(scene: Any, part: Any) -> bool:
    """Whether it exists, and if it is an object, is in the scene with its material."""
    if not isinstance(part, bpy.types.Object):
        return bool(part)
    return scene in part.users_scene and all(getattr(part.data, "materials", ()))


def is_used(found: Any) -> bool:
    """By the rig of any scene."""
    states = (scene.soldnet for scene in bpy.data.scenes)
    return any(getattr(holder, found[ROLE], None) == found for own in states for holder in (own, *own.lights))


def discard(scene: Any, holder: Any, field: str) -> None:
    """Empty a field, and delete what was in it, unless another scene has it too."""
    if found := getattr(holder, field):
        setattr(holder, field, None)
        if ROLE in found and not is_used(found):
            _delete(found)


def _dependants(found: Any) -> list[Any]:
    """The blocks that one of ours brings with it."""
    if isinstance(found, bpy.types.Object):
        groups = [modifier.node_group for modifier in found.modifiers if modifier.type == "NODES"]
        return [*groups, found.data]
    return [one for one in getattr(found, "materials", ()) if one and ROLE in one]


def _delete(found: Any) -> None:
    dependants = _dependants(found)
    bpy.data.batch_remove([found])
    for one in dependants:
        if one and not one.users:
            _delete(one)


def delete_unused(blocks: Iterable[Any]) -> None:
    """Delete those of these blocks that nothing uses, or only others of them."""
    waiting = set(blocks)
    while spare := [one for one in waiting if _is_unused(one)]:
        waiting.difference_update(spare)
        for one in spare:
            _delete(one)


def _is_unused(block: Any) -> bool:
    if isinstance(block, bpy.types.Scene):
        return all(scene.background_set != block for scene in bpy.data.scenes)
    return not block.users
