"""Arranging the composite: where objects stand, which are lit, and which stand for things in the photo."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...model_core import SoldNetError
from ...model_core.worker.protocol import FindPoint
from .. import jobs, preferences
from ..rig import assembly
from ..scene import ledger, placement, stand_ins
from ..scene.plate import Plate
from ..scene.state import ROLE
from . import estimate, inputs, refresh, restore, shaping, upkeep
from .transaction import open_scene, transaction


def setup_composite(scene: Any, camera: Any, things: Sequence[Any]) -> jobs.Job:
    """The lighting is made again with the photo laid on the ground. `things` are lit if nothing is yet."""
    open_scene(scene)
    if assembly.lit_objects(scene):
        return (yield from refresh.light_again(scene, camera, composite=True))
    return (yield from estimate.estimate(scene, camera, things, composite=True))


def mark_holdouts(scene: Any, objects: Iterable[Any], holdout: bool = True) -> jobs.Job:
    with transaction(scene) as changes:
        own = scene.soldnet
        family = (part for thing in objects for part in placement.family(thing))
        if not (parts := [part for part in family if placement.has_shape(part) and ROLE not in part]):
            raise SoldNetError("No object is selected. Select the stand-ins for things in the photo")
        kept = [thing for thing in assembly.lit_objects(scene) if not (holdout and thing in parts)]
        if holdout and kept and own.lighting.ground and not own.seen_photo:  # as an earlier release left it
            yield from refresh.light_again(scene, own.camera)
        for part in ledger.own(scene, parts):
            ledger.change(scene, part, {"is_holdout": holdout, "is_shadow_catcher": holdout}, stand_ins.MARKED)
        if own.is_lit:
            changes.about_to_rebuild()
            assembly.set_objects(scene, kept or [own.lights[0].object])
            if not kept:
                own.lights[0].object = None  # its light stays, as the world
            upkeep.mend(scene)


def forget(scene: Any, thing: Any) -> None:
    """Take an object's own light away. With the last one goes all the lighting."""
    open_scene(scene)
    if not (kept := [one for one in assembly.lit_objects(scene) if one != thing]):
        return restore.restore(scene)
    with transaction(scene) as changes:
        changes.about_to_rebuild()
        assembly.set_objects(scene, kept)
        upkeep.mend(scene)


def require_on_photo(u: float, v: float) -> None:
    if not (0 <= u <= 1 and 0 <= v <= 1):
        raise SoldNetError(f"The point ({u:g}, {v:g}) is off the photo: u and v run from 0 to 1")


def clicked_point(
    scene: Any, plate: Plate, u: float, v: float, ground: float, ignored: Sequence[Any] = (), level_only: bool = False
) -> jobs.Job:
    """Where the photo's (u, v) meets a stand-in, or else the photo's own shape, or else the ground."""
    require_on_photo(u, v)
    depsgraph = placement.evaluated(scene)
    view, turn = plate.view(depsgraph)
    others = set(placement.surfaces(scene)).difference(ignored)
    hit = placement.cast(depsgraph, others, placement.Ray(view.position, view.camera.rays(u, v, view.yaw)))
    if hit and hit.z > ground:
        return np.array(hit)
    if shaping.applies(scene, plate, view, ground) and not (level_only or preferences.packages_missing()):
        photo = plate.source(turn)
        still = inputs.still(scene, plate, photo.describe(), view)
        if (point := (yield from jobs.ask(FindPoint(still, ground, (u, v)), [photo]))) is not None:
            return point
    if (point := view.on_ground(u, v, ground)) is None:
        raise SoldNetError("That point is above the horizon, so it is not on the ground. Choose one lower down")
    return point


def stand_at(scene: Any, camera: Any, thing: Any, u: float, v: float, relight: bool = False) -> jobs.Job:
    with transaction(scene) as changes:
        plate = Plate.of(scene, camera)
        if (ground := inputs.ground_height(scene, plate.camera)) is None:
            ground = float(placement.place(scene, placement.evaluated(scene), [thing], None)[0].point[2])
        point = yield from clicked_point(scene, plate, u, v, ground, placement.family(thing))
        for moved, matrix in placement.moves_to(scene, thing, point).items():
            changes.move(moved, matrix)
        if relight and thing in assembly.lit_objects(scene) and not scene.soldnet.baked:
            return (yield from estimate.estimate(scene, camera, [thing]))
