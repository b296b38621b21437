"""Setting and clearing the edits of a scene's light."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...model_core import SoldNetError, edits, panorama
from .. import jobs
from ..rig import controls
from ..scene import placement, state, sun_lamp
from . import inputs, refresh, upkeep
from .inputs import Wanted
from .transaction import open_scene


def _check(name: str, value: Any) -> None:
    if name in edits.NUMBERS:
        edits.check(name, math.nan if value is None and name != "sun_visibility" else value)
    elif name in edits.TINTS:
        edits.tinted(np.ones(3), () if value is None else value, name)
    elif name in state.LENDERS:
        if not isinstance(value, bpy.types.Image | None):
            raise SoldNetError(f"{name} must be a Blender image or None, not {value!r}")
    elif name != "sunny":
        raise SoldNetError(f"There is no edit named {name!r}")


def _turned(own: Any, changes: Mapping[str, Any]) -> tuple[float, float]:
    """The sun's azimuth in the world and its elevation, after the changes."""
    estimate = own.lighting.estimate.sun
    azimuth, elevation = sun_lamp.angles(own) if own.sun else (estimate.azimuth - own.lighting.yaw, estimate.elevation)
    azimuth = panorama.wrap(changes.get("sun_azimuth", azimuth) + own.lighting.yaw)
    return azimuth, min(max(changes.get("sun_elevation", elevation), 0), 89.9)


def _wanted(own: Any, now: Wanted, changes: Mapping[str, Any]) -> Wanted:
    found = now.edits
    if changes.keys() & {"sun_azimuth", "sun_elevation"}:
        azimuth, elevation = _turned(own, changes)
        found = replace(found, sun_azimuth=round(azimuth, 2), sun_elevation=round(elevation, 2))
    for name, digits in (("sun_size", 2), ("sun_visibility", 3)):
        if name in changes:
            found = replace(found, **{name: None if changes[name] is None else round(float(changes[name]), digits)})
    if "sunny" in changes:
        found = replace(found, sunny=None if changes["sunny"] is None else bool(changes["sunny"]))
    return Wanted(found, tuple(changes.get(name, image) for name, image in zip(state.LENDERS, now.donors, strict=True)))


def _set(scene: Any, wanted: Wanted, changes: Mapping[str, Any]) -> None:
    own = scene.soldnet
    upkeep.mend(scene)
    if changes.keys() & {"sun_azimuth", "sun_elevation"}:
        sun_lamp.aim(own.sun, *_turned(own, changes))
    if "sun_size" in changes:
        own.sun.data.angle = math.radians(changes["sun_size"])
    if "sunny" in changes:
        own.weather = {None: "AUTO", True: "SUNNY", False: "OVERCAST"}[wanted.edits.sunny]
    for name in changes.keys() & state.LENDERS:
        setattr(own, name, changes[name])
    _set_controls(scene, changes)


def _set_controls(scene: Any, changes: Mapping[str, Any]) -> None:
    for name in changes.keys() & controls.DEFAULTS:
        controls.put(scene, name, changes[name])


def edit(scene: Any, changes: Mapping[str, Any]) -> jobs.Job:
    open_scene(scene)
    own = state.require_lit(scene)
    for name, value in changes.items():
        _check(name, value)
    depsgraph = placement.evaluated(scene)
    wanted = _wanted(own, inputs.wanted(scene, depsgraph), changes)
    if refresh.is_stale(scene, wanted):
        yield from refresh.refresh(scene, depsgraph, wanted, then=lambda: _set(scene, wanted, changes))
    else:
        _set(scene, wanted, changes)
    scene.update_tag()
    placement.evaluated(scene)
    _set_controls(scene, changes)  # keyframes have just overwritten what is about to be keyed


def reset(scene: Any) -> jobs.Job:
    open_scene(scene)
    own = state.require_lit(scene)

    def clear() -> None:
        upkeep.mend(scene)
        controls.reset(scene)

    is_baked_in = own.baked and own.lighting.applied != Wanted().applied
    if own.lighting.shadow or own.lighting.surface or is_baked_in:
        yield from refresh.light_again(scene, own.camera, afresh=True)
    elif refresh.is_stale(scene, Wanted()):
        yield from refresh.refresh(scene, placement.evaluated(scene), Wanted(), then=clear)
    else:
        clear()
    placement.evaluated(scene)
