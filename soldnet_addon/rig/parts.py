"""Making and removing the data-blocks that belong to the add-on."""

from collections.abc import Callable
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
    """With a material of its own."""
    data = bpy.data.meshes.new(name)
    data.from_pydata(corners, [], faces)
    data.materials.append(bpy.data.materials.new(name))
    data.materials[0][ROLE] = "material"
    return data


def square(name: str, height: float) -> Any:
    return mesh(name, [(x, y, height) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))], [(0, 1, 2, 3)])


def sun_lamp(name: str) -> Any:
    return bpy.data.lights.new(name, "SUN")


def material_nodes(owner: Any) -> Nodes:
    return Nodes(compat.shader_tree(owner.data.materials[0]))


def _uses(state: Any, found: Any) -> bool:
    return any(getattr(holder, found[ROLE], None) == found for holder in (state, *state.lights))


def discard(scene: Any, holder: Any, field: str) -> None:
    """Empty a field, and delete what was in it, unless another scene has it too."""
    if not (found := getattr(holder, field)):
        return
    setattr(holder, field, None)
    if ROLE in found and not any(_uses(other.soldnet, found) for other in bpy.data.scenes):
        doomed = [found]
        if isinstance(found, bpy.types.Object) and found.data.users == 1:
            materials = getattr(found.data, "materials", ())
            doomed += [found.data, *(one for one in materials if one and ROLE in one and one.users == 1)]
        elif isinstance(found, bpy.types.Collection) and field == "collection":
            for stray in found.objects:  # the user's, put there by chance
                if ROLE not in stray and len(stray.users_collection) == 1:
                    scene.collection.objects.link(stray)
            for child in found.children:
                if child.users == 1:
                    scene.collection.children.link(child)
        bpy.data.batch_remove(doomed)
