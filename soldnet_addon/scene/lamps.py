"""Switching off the lamps that would shine on top of the photo's light, wherever the scene gets them from."""

from collections.abc import Sequence
from typing import Any

import bpy

from .. import compat
from . import graph, ledger, placement, state
from .state import ROLE

PURPOSE = "lamp"
DARK = "SOLD-Net Switched Off"


def _ancestors(thing: Any) -> list[Any]:
    return [thing.parent, *_ancestors(thing.parent)] if thing.parent else []


def _parts_of(lit: Sequence[Any]) -> set[Any]:
    """The lit objects with all that belongs to the same models, instances included."""
    roots = {[thing, *_ancestors(thing)][-1] for thing in lit}
    parts = {part for root in roots for part in placement.family(root)}
    return parts.union(*map(graph.contents, parts))


def _is_headlight(lamp: Any, lit_parts: set[Any]) -> bool:
    """A lamp that is part of a model. A sun never is: the photo has its own."""
    belongs = lamp in lit_parts or any(one.type in placement.SHAPES for one in _ancestors(lamp))
    return belongs and lamp.data.type != "SUN"


def _has_keyed_visibility(lamp: Any) -> bool:
    curves = [*compat.keyframed_curves(lamp), *getattr(lamp.animation_data, "drivers", ())]
    return any(curve.data_path in ("hide_render", "hide_viewport") for curve in curves)


def _dark(kind: str) -> Any:
    dark = bpy.data.lights.new(DARK, kind)
    dark.energy, dark[ROLE] = 0, "dark"
    return dark


def switch_off(scene: Any, lit: Sequence[Any]) -> None:
    """Each is switched off once, so one that the user switches on again stays on."""
    lit_parts, rig = _parts_of(lit), state.blocks(scene.soldnet)
    off = ledger.changed(scene, PURPOSE)
    ledger.give_back(scene, PURPOSE, [lamp for lamp in off if _is_headlight(lamp, lit_parts)])

    # Nodes and particles instance a lamp even while it is hidden.
    instances = placement.evaluated(scene).object_instances
    instanced = {one.object.original for one in instances if one.is_instance and one.object.type == "LIGHT"}
    held = graph.contents(scene)
    done = {row.owner for row in ledger.rows(scene) if row.purpose == PURPOSE}
    lamps = [
        thing
        for thing in (held | (instanced - graph.shared(scene))) - rig - done
        if getattr(thing, "type", None) == "LIGHT" and not _is_headlight(thing, lit_parts)
    ]
    darkened = {lamp for lamp in lamps if lamp in instanced or _has_keyed_visibility(lamp)}
    lamps = sorted((lamp for lamp in lamps if lamp in darkened or not lamp.hide_render), key=lambda lamp: lamp.name)
    for lamp, own in zip(lamps, ledger.own(scene, lamps), strict=True):
        settings = {"data": _dark(lamp.data.type)} if lamp in darkened else {"hide_render": True, "hide_viewport": True}
        ledger.change(scene, own, settings, PURPOSE)
