"""Every change that the add-on makes to what is the user's, kept in the scene so that Restore can give it back.

A path leads from its owner to a setting: names with dots between them, or a list in which an `item` may stand.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import bpy

from .. import compat
from . import graph, sources
from .state import ROLE, is_rigged

SETTING, SWAP, CAMERA, PLATE = "setting", "swap", "camera", "plate"  # the kinds of row
Item = tuple[str, int]
Path = str | tuple[str | Item, ...]


class Row(NamedTuple):
    """A copy of a `SOLDNET_Change`."""

    kind: str
    purpose: str
    owner: Any
    on_scene: bool
    path: str
    value: str = "null"
    new_value: str = "null"
    block: Any = None
    new_block: Any = None


def item(collection: Any, member: Any) -> Item:
    """A step that finds a member again after it is renamed or moved."""
    return getattr(member, "name", ""), list(collection).index(member)


def encode(path: Path | Sequence[Any]) -> str:
    return json.dumps(path.split(".") if isinstance(path, str) else path)


def _member(collection: Any, name: str, index: int) -> Any:
    named = [place for place, one in enumerate(collection) if getattr(one, "name", None) == name]
    return collection[index if index in named or not named else named[0]]


def _locate(owner: Any, path: str) -> tuple[Any, str]:
    *steps, name = json.loads(path)
    for step in steps:
        owner = getattr(owner, step) if isinstance(step, str) else _member(owner, *step)
    return owner, name


def read(owner: Any, path: str) -> tuple[str, Any] | None:
    """A setting as a row holds it: its JSON, or its data-block. None if it is no longer there."""
    try:
        value = getattr(*_locate(owner, path))
    except (AttributeError, IndexError):
        return None
    return ("null", value) if isinstance(value, bpy.types.ID) else (json.dumps(value, default=list), None)


def write(owner: Any, path: str, value: str, block: Any) -> None:
    with suppress(AttributeError, IndexError, TypeError):  # a view layer or a look that is no longer there
        setattr(*_locate(owner, path), block or json.loads(value))


def rows(scene: Any) -> list[Row]:
    return [Row(*(getattr(stored, name) for name in Row._fields)) for stored in scene.soldnet.overrides]


def add(scene: Any, row: Row) -> None:
    stored = scene.soldnet.overrides.add()
    for name, value in row._asdict().items():
        setattr(stored, name, value)


def rewrite(scene: Any, kept: Iterable[Row]) -> None:
    scene.soldnet.overrides.clear()
    for row in kept:
        add(scene, row)


def owner_of(scene: Any, row: Any) -> Any:
    return scene if row.on_scene else row.owner


def note(scene: Any, kind: str, owner: Any, path: str = "", purpose: str = "", **values: Any) -> None:
    add(scene, Row(kind, purpose, None if owner == scene else owner, owner == scene, path, **values))


def change(scene: Any, owner: Any, settings: Mapping[Any, Any], purpose: str = "", once: bool = False) -> None:
    """Set settings, by path. With `once`, those that the user has changed back are left alone.

    The owner must be the scene's own: see `own`. Settings that this Blender lacks are passed over.
    """
    paths = {encode(path): value for path, value in settings.items()}
    befores = {path: before for path in paths if (before := read(owner, path))}  # first, as one may reset another
    for path, before in befores.items():
        stored = scene.soldnet.overrides
        earlier = next((one for one in stored if one.path == path and owner_of(scene, one) == owner), None)
        if earlier and once:
            continue
        if getattr(*_locate(owner, path)) != paths[path]:
            setattr(*_locate(owner, path), paths[path])
        if not (after := read(owner, path)) or after == before:
            continue
        if not earlier:
            note(scene, SETTING, owner, path, purpose)
            earlier = stored[-1]
            earlier.value, earlier.block = before
        elif before != (earlier.new_value, earlier.new_block):  # the user's later choice is the one to give back
            earlier.value, earlier.block = before
        earlier.new_value, earlier.new_block = after


def replace_ours(scene: Any, path: str, block: Any) -> None:
    """Put one block of ours in the place of another, and go on remembering the user's."""
    earlier = next((one for one in scene.soldnet.overrides if one.on_scene and one.path == encode(path)), None)
    if not earlier:
        return change(scene, scene, {path: block})
    write(scene, earlier.path, "null", block)
    earlier.new_block = block


def forget(scene: Any, path: str) -> None:
    """Leave a setting of the scene as it now is for good."""
    rewrite(scene, [row for row in rows(scene) if not (row.on_scene and row.path == encode(path))])


def drop_camera(scene: Any, camera: Any) -> None:
    """Take a camera of ours out of the scene, with all that is remembered of it."""
    _unlink(scene, camera)
    rewrite(scene, [row for row in rows(scene) if row.owner != camera])


def own(scene: Any, things: Iterable[Any]) -> list[Any]:
    """These, or copies that take their places in this scene where they are shared or linked."""

    def on_swap(holder: Any, old: Any, new: Any) -> None:
        if old.get(ROLE) != "camera":  # a copy of our own camera is simply ours
            note(scene, SWAP, holder, block=old, new_block=new)
        for stored in scene.soldnet.overrides:
            if stored.owner == old and stored.kind != SWAP:
                stored.owner = new
            if stored.new_block == old and stored.kind == SETTING:
                stored.new_block = new

    return list(graph.make_own(scene, things, on_swap).values())


def successor(scene: Any, thing: Any) -> Any:
    """The copy that has taken a thing's place in this scene, or else the thing."""
    for row in scene.soldnet.overrides:
        if row.kind == SWAP and row.block == thing and row.new_block:
            thing = row.new_block
    return thing


def is_in_force(scene: Any, row: Row) -> bool:
    """Whether a setting is still as the add-on left it."""
    owner = owner_of(scene, row)
    return row.kind == SETTING and bool(owner) and read(owner, row.path) == (row.new_value, row.new_block)


def changed(scene: Any, purpose: str) -> set[Any]:
    return {row.owner for row in rows(scene) if row.purpose == purpose and row.owner and is_in_force(scene, row)}


def give_back(scene: Any, purpose: str, owners: Iterable[Any]) -> None:
    """Undo what was done to some objects for one purpose."""
    if owned := set(own(scene, owners)):
        chosen = [row for row in rows(scene) if row.purpose == purpose and row.owner in owned]
        undo(scene, chosen)
        rewrite(scene, [row for row in rows(scene) if row not in chosen])


def undo(scene: Any, chosen: Sequence[Row]) -> None:
    """A setting that the user has since changed stays theirs."""
    for row in [row for row in chosen if is_in_force(scene, row)]:
        write(owner_of(scene, row), row.path, row.value, row.block)
    if any(row.path == encode(compat.COMPOSITOR_TREE) for row in chosen):
        compat.drop_empty_compositors(scene)
    for row in reversed(chosen):
        if owner := owner_of(scene, row):
            if row.kind == SWAP:
                _swap_back(scene, owner, row.block, row.new_block)
            elif row.kind == PLATE:
                _remove_plates(owner)
            elif row.kind == CAMERA and not (is_rigged(owner) or owner.children):
                _unlink(scene, owner)


def restore(scene: Any) -> set[Any]:
    """Undo everything. The result is the blocks that the add-on had brought in, which may now be unused."""
    chosen, held = rows(scene), graph.contents(scene)
    copies = {row.new_block for row in chosen if row.kind == SWAP}
    # A copy of a lit scene has the same rows, and what they share must stay as the other one needs it.
    needed = {row.owner for other in graph.other_scenes(scene) for row in other.soldnet.overrides} - {None}
    owned = graph.make_own(scene, (needed & held & _changed_in_place(chosen)) - copies)
    undo(scene, list(_redirected(chosen, owned, needed)))
    scene.soldnet.overrides.clear()
    return brought_in(chosen)


def brought_in(chosen: Sequence[Row]) -> set[Any]:
    made = {row.owner for row in chosen if row.kind == CAMERA}
    made |= {row.new_block for row in chosen if row.kind == SWAP or (row.new_block and ROLE in row.new_block)}
    return made - {None}


def _changed_in_place(chosen: Sequence[Row]) -> set[Any]:
    return {row.owner for row in chosen} - {row.owner for row in chosen if row.kind == CAMERA}


def _redirected(chosen: Sequence[Row], owned: Mapping[Any, Any], needed: set[Any]) -> Iterator[Row]:
    for row in chosen:
        if row.owner in owned:
            yield row._replace(owner=owned[row.owner])
        elif row.owner not in needed or row.kind == CAMERA:
            yield row


def _swap_back(scene: Any, holder: Any, old: Any, new: Any) -> None:
    if not old or new not in graph.members(holder):
        return
    if isinstance(new, bpy.types.Object) and new.matrix_basis != old.matrix_basis and ROLE not in new:
        return  # the user has moved it, so it is theirs now
    graph.swap(scene, holder, new, old)
    if isinstance(new, bpy.types.Collection) and new not in graph.shared(scene):
        keep_strays(scene, set(graph.members(new)) - set(graph.members(old)))


def keep_strays(scene: Any, blocks: Iterable[Any]) -> None:
    """Move what the user has put in one of our collections to the scene's own."""
    for stray in [block for block in blocks if ROLE not in block]:
        held = scene.collection.objects if isinstance(stray, bpy.types.Object) else scene.collection.children
        if stray not in held.values():
            held.link(stray)


def _remove_plates(camera: Any) -> None:
    backgrounds = camera.data.background_images
    for background in [one for one in backgrounds if sources.is_loaded(one.image or one.clip)]:
        background.image = background.clip = None  # or Blender goes on counting it as used
        backgrounds.remove(background)


def _unlink(scene: Any, thing: Any) -> None:
    unshared = {scene.collection, *scene.collection.children_recursive} - graph.shared(scene)
    for collection in unshared.intersection(thing.users_collection):
        collection.objects.unlink(thing)
