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
from . import bake, estimate, inputs, refresh, restore, shaping, upkeep
from .transaction import open_scene, transaction

ABOVE_HORIZON = "That point is above the horizon, so it is not on the ground. Choose one lower down"


def setup_composite(scene: Any, camera: Any, things: Sequence[Any]) -> jobs.Job:
    """The lighting is made again with the photo laid on the ground. `things` are lit if nothing is yet."""
    open_scene(scene)
    if assembly.lit_objects(scene):
        return (yield from refresh.light_again(scene, camera, composite=True))
    if Plate.of(scene, camera).is_footage:
        return (yield from bake.bake(scene, camera, things, scene.frame_start, scene.frame_end, composite=True))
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
    scene: Any, plate: Plate, u: float, v: float, ground: float, ignored: Sequence[Any] = ()
) -> np.ndarray | None:
    """Where the photo's (u, v) meets a stand-in of the user's, or else the level ground."""
    require_on_photo(u, v)
    depsgraph = placement.evaluated(scene)
    view, others = plate.view(depsgraph)[0], set(placement.surfaces(scene)).difference(ignored)
    hit = placement.cast(depsgraph, others, placement.Ray(view.position, view.camera.rays(u, v, view.yaw)))
    return np.array(hit) if hit and hit.z > ground else view.on_ground(u, v, ground)


def _on_the_shape(scene: Any, plate: Plate, u: float, v: float, ground: float, width: float) -> jobs.Job:
    view, turn = plate.view(placement.evaluated(scene))
    if not shaping.applies(scene, plate, view, ground) or preferences.packages_missing():
        return None
    photo = plate.source(turn)
    return (
        yield from jobs.ask(
            FindPoint(inputs.still(scene, plate, photo.describe(), view), ground, (u, v), width), [photo]
        )
    )


def stand_at(scene: Any, camera: Any, thing: Any, u: float, v: float, relight: bool = False) -> jobs.Job:
    with transaction(scene) as changes:
        plate = Plate.of(scene, camera)
        ground = inputs.ground_height(scene, plate.camera)
        (found,) = placement.place(scene, placement.evaluated(scene), [thing], ground)
        ground = float(found.point[2]) if ground is None else ground
        point = clicked_point(scene, plate, u, v, ground, placement.family(thing))
        if point is None or np.isclose(point[2], ground, atol=1e-4):
            on_shape = yield from _on_the_shape(scene, plate, u, v, ground, float(found.size[:2].max()))
            point = point if on_shape is None else on_shape
        if point is None:
            raise SoldNetError(ABOVE_HORIZON)
        for moved, matrix in placement.moves_to(scene, thing, point).items():
            changes.move(moved, matrix)
        if relight and thing in assembly.lit_objects(scene) and not scene.soldnet.baked:
            return (yield from estimate.estimate(scene, camera, [thing]))
