"""The user's objects that stand for things in the photo: holdouts, shadow catchers and floors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import layers, ledger, placement, state
from .placement import Placement
from .state import ROLE

FLOOR, MARKED, REPLACED = "floor", "marked", "replaced"  # purposes in the ledger
RAYS = ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow")
MIN_FLOOR_SIDE, LEVEL_WITHIN = 4, 0.05  # metres
FLOOR_OVER_OBJECT, FLOOR_THICKNESS = 3, 0.05  # its side over that of what stands on it; its thickness over its side


def bounds(thing: Any) -> np.ndarray:
    """(2, 3) in the world."""
    return placement.span(np.array(thing.bound_box), np.array(thing.matrix_world))


def find(scene: Any) -> list[Any]:
    """Those that render."""
    return [
        thing
        for thing in scene.objects
        if placement.stands_for_the_photo(thing) and ROLE not in thing and placement.has_shape(thing)
        if any(layers.is_rendered(layer, thing) for layer in scene.view_layers)
    ]


def is_the_ground(scene: Any, thing: Any, height: float) -> bool:
    """Whether it is flat, with its top at the ground's height, where the shadow catcher does its work."""
    low, high = bounds(thing)
    is_flat = high[2] - low[2] <= FLOOR_THICKNESS * min((high - low)[:2])
    return bool(is_flat and abs(high[2] - height) < 0.1 * LEVEL_WITHIN * state.metre(scene))


def _is_floor(thing: Any, under: Placement, metre: float) -> bool:
    low, high = bounds(thing)
    side = min((high - low)[:2])
    is_wide = side >= max(MIN_FLOOR_SIDE * metre, FLOOR_OVER_OBJECT * max(under.size[:2]))
    is_level = high[2] - low[2] <= FLOOR_THICKNESS * side and abs(high[2] - under.point[2]) < LEVEL_WITHIN * metre
    return bool(is_wide and is_level and (low[:2] < under.point[:2]).all() and (under.point[:2] < high[:2]).all())


def mark_floors(scene: Any, lit: Sequence[Any], placements: Sequence[Placement]) -> None:
    """A wide level mesh that lit objects stand on would cover the photo's ground, so it is taken to stand for it."""
    parts, metre = {part for thing in lit for part in placement.family(thing)}, state.metre(scene)
    floors = [
        thing
        for thing in scene.objects
        if thing.type == "MESH" and thing not in parts and placement.can_be_lit(thing) and not thing.hide_render
        if min(sorted(thing.dimensions)[1:]) >= MIN_FLOOR_SIDE * metre
        if any(_is_floor(thing, found, metre) for found in placements)
    ]
    for floor in ledger.own(scene, floors):
        ledger.change(scene, floor, {"is_shadow_catcher": True}, FLOOR, once=True)


def replace(scene: Any, things: Sequence[Any]) -> list[Any]:
    """Hide these, and no others, from every ray, since the rig draws them. They keep their materials."""
    hidden = ledger.changed(scene, REPLACED)
    ledger.give_back(scene, REPLACED, hidden.difference(things))
    for thing in ledger.own(scene, [thing for thing in things if thing not in hidden]):
        ledger.change(scene, thing, {f"visible_{ray}": False for ray in RAYS}, REPLACED)
    return [ledger.successor(scene, thing) for thing in things]
