"""Changes to a scene that is lit, or about to be."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...model_core import SoldNetError, edits
from .. import jobs, rig
from ..rig import controls
from ..scene import placement, state
from ..scene.plate import Plate
from ..scene.state import ROLE
from . import bake, lighting
from .refresh import is_stale, refresh


def _lit(scene: Any) -> Any:
    own = state.of(scene)
    if not (own.lights and own.sun):
        raise SoldNetError("There is no lighting yet. Press Estimate Lighting")
    return own


def _catch_up(scene: Any) -> jobs.Job:
    scene.update_tag()
    if is_stale(scene, depsgraph := placement.evaluated(scene)):
        yield from refresh(scene, depsgraph)
        placement.evaluated(scene)


def edit(scene: Any, **changes: Any) -> None:
    """Set edits by the names of `Scene.edit`. Donors are images; None clears one, `sunny` or `sun_visibility`."""
    own = _lit(scene)
    for name, value in changes.items():
        if name in edits.NUMBERS:
            edits.check(name, 0 if name == "sun_visibility" and value is None else math.nan if value is None else value)
        elif name in edits.TINTS:
            edits.tinted(np.ones(3), () if value is None else value, name)
        elif name not in (*edits.DONORS, "sunny"):
            raise SoldNetError(f"There is no edit named {name!r}")

    def apply() -> jobs.Job:
        for name, value in changes.items():
            if name in ("sun_azimuth", "sun_elevation"):
                setattr(own, name, math.radians(value))
            elif name == "sun_size":
                own.sun.data.angle = math.radians(value)
            elif name == "sunny":
                own.weather = {None: "AUTO", True: "SUNNY", False: "OVERCAST"}[value]
            elif name in edits.DONORS:
                setattr(own, name, value)
            else:
                controls.put(scene, name, value)
        yield from _catch_up(scene)
        for name in changes.keys() & controls.DEFAULTS:  # keyframes have just overwritten what is about to be keyed
            controls.put(scene, name, changes[name])

    jobs.finish(apply())


def reset(scene: Any) -> jobs.Job:
    own = _lit(scene)
    hinted = bool(own.shadow_photo)
    controls.reset(scene)
    yield from lighting.estimate(scene, own.camera, []) if hinted and not own.baked else _catch_up(scene)


def reset_edits(scene: Any) -> None:
    """Go back to the estimate: clear the edits, their keyframes and the shadow hint."""
    jobs.finish(reset(scene))


def setup_composite(scene: Any, camera: Any, things: Sequence[Any]) -> jobs.Job:
    """The lighting is made again, the way that it was made before, with the photo laid on the ground."""
    own = state.of(scene)
    things = [] if lighting.lit_objects(scene) else things
    if own.baked:
        return (yield from bake.bake(scene, camera, things, *own.known["frames"], composite=True))
    return (yield from lighting.estimate(scene, camera, things, composite=True))


def mark_holdouts(scene: Any, objects: Iterable[Any], holdout: bool = True) -> None:
    """Make objects stand for things in the photo: they hide what is behind them, and cast no second shadow."""
    state.of(scene)
    parts = [
        part
        for thing in objects
        for part in placement.family(thing)
        if part.type in placement.SHAPES and ROLE not in part
    ]
    if not parts:
        raise SoldNetError("No object is selected. Select the stand-ins for things in the photo")
    for part in parts:
        part.is_holdout = part.is_shadow_catcher = holdout
    if (lit := lighting.lit_objects(scene)) != (kept := placement.roots(lit)):
        forget(scene, kept)


def forget(scene: Any, kept: Sequence[Any]) -> None:
    """Drop the light of all other objects."""
    if not kept:
        return rig.remove(scene)
    if rig.is_shared(scene):
        raise SoldNetError("Another scene shares this lighting. Press Estimate Lighting first")
    rig.set_objects(scene, kept)
    rig.build(scene)


def stand_at(scene: Any, camera: Any, thing: Any, u: float, v: float) -> None:
    if not (0 <= u <= 1 and 0 <= v <= 1):
        raise SoldNetError(f"The point ({u:g}, {v:g}) is off the photo: u and v run from 0 to 1")
    plate, depsgraph = Plate.of(scene, camera), placement.evaluated(scene)
    ground = lighting.ground_height(scene, camera)
    if ground is None:
        ground = placement.place(scene, depsgraph, [thing], None)[0].point[2]
    point = plate.view(depsgraph)[0].on_ground(u, v, ground)
    if point is None:
        raise SoldNetError("That point is above the horizon, so it is not on the ground. Choose one lower down")
    placement.stand_at(scene, thing, point)
