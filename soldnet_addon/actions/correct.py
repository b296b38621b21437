"""Correcting the photo's shape, its scale and its horizon."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from mathutils import Matrix, Vector

from ...model_core import Camera, SoldNetError, panorama
from ...model_core.camera import View
from ...model_core.geometry.mesh import Mark
from ...model_core.worker.protocol import Point
from .. import compat, jobs
from ..rig import assembly, shape
from ..scene import cameras, framing, placement, state
from ..scene.plate import Plate
from ..scene.state import ROLE
from . import arrange, inputs, refresh, shaping, upkeep
from .transaction import Transaction, transaction

MIN_LINE = 0.1  # of the photo's width: a shorter drag moves the horizon without tilting it
SAME_MARK = 0.02  # a click this near an earlier one takes its place


def mark(scene: Any, u: float, v: float, in_front: bool) -> jobs.Job:
    """Put the real thing at (u, v) in front of the lit objects, or behind them."""
    with transaction(scene) as changes:
        shaping.require_shape(scene)
        arrange.require_on_photo(u, v)
        own, before = scene.soldnet, scene.soldnet.lighting
        plate = Plate.of(scene, own.camera)
        marks = (*(one for one in before.marks if math.hypot(one.u - u, one.v - v) > SAME_MARK), Mark(u, v, in_front))
        still = before.still(plate.source(before.turn).describe())
        key, text = yield from shaping.fetch(scene, plate, still, before.ground.height, marks)
        changes.about_to_rebuild()
        own.shape_data = text or own.shape_data
        own.amend(shaped=key, marks=marks)
        assembly.build(scene)
        upkeep.mend(scene)


def make_editable(scene: Any) -> Any:
    """Hand the mesh to the user as a stand-in of their own, which is the result."""
    with transaction(scene) as changes:
        shaping.require_shape(scene)
        changes.about_to_rebuild()
        upkeep.mend(scene)
        own = scene.soldnet
        thing = own.shape.copy()
        thing.data, thing.name = own.shape.data.copy(), "Photo Shape"
        thing.id_properties_clear()
        thing.data.attributes.remove(thing.data.attributes[shape.NORMALS])
        thing.hide_render, thing.hide_viewport, thing.display_type = False, False, "WIRE"
        thing.is_shadow_catcher = thing.is_holdout = True
        scene.collection.objects.link(thing)
        changes.set(own, "use_shape", False)
        upkeep.mend(scene)
        return thing


def _placed(scene: Any, view: View, ground: float) -> list[tuple[Any, np.ndarray]]:
    """The user's objects that stand still in the picture, each with its bottom centre."""
    things = [
        thing
        for thing in scene.objects
        if not (thing.parent or thing.library or thing.animation_data or ROLE in thing)
        if any(map(placement.has_shape, placement.family(thing)))
    ]
    found = placement.place(scene, placement.evaluated(scene), things, ground)
    feet = [np.array([*one.point[:2], one.low[2]]) for one in found]
    lit = assembly.lit_objects(scene)
    return [
        (thing, foot)
        for thing, foot in zip(things, feet, strict=True)
        if thing in lit or all(-0.1 <= part <= 1.1 for part in view.project(foot))
    ]


def _movable_camera(scene: Any, plate: Plate, may_have_our_path: bool = False) -> Any:
    if state.is_rigged(plate.camera) or (plate.camera.animation_data and not may_have_our_path):
        raise SoldNetError(f"The camera '{plate.camera.name}' is animated or constrained, so it cannot be corrected")
    return framing.own_camera(scene, plate.camera)


def raise_camera(scene: Any, changes: Transaction, plate: Plate, height: float) -> None:
    """Give the camera a height above the ground. Objects keep their place in the picture, and stand-ins their size."""
    view = plate.view(placement.evaluated(scene))[0]
    ground = inputs.ground_height(scene, plate.camera) or 0
    camera, pivot = _movable_camera(scene, plate, may_have_our_path=True), Vector((*view.position[:2], ground))
    if (factor := height / max(view.position[2] - ground, 1e-9)) < 1e6:
        scaling = Matrix.Translation(pivot) @ Matrix.Scale(factor, 4) @ Matrix.Translation(-pivot)
        for thing, foot in _placed(scene, view, ground):
            shift = Matrix.Translation(scaling @ Vector(foot) - Vector(foot))
            changes.move(thing, (scaling if placement.stands_for_the_photo(thing) else shift) @ thing.matrix_world)
        for curve in [curve for curve in compat.keyframed_curves(camera) if curve.data_path == "location"]:
            centre = pivot[curve.array_index]
            for point in curve.keyframe_points:
                changes.set(point, "co", Vector((point.co.x, centre + factor * (point.co.y - centre))))
    changes.move(camera, Matrix.Translation((0, 0, ground + height - view.position[2])) @ camera.matrix_world)


def set_scale(scene: Any, camera: Any, foot: Point, top: Point, height: float) -> jobs.Job:
    """An upright thing of a known height, in the scene's units, gives the camera's."""
    with transaction(scene) as changes:
        if not 0 < height < math.inf:
            raise SoldNetError(f"The thing's height must be more than 0, not {height:g}")
        plate = Plate.of(scene, camera)
        arrange.require_on_photo(*top)
        view, ground = plate.view(placement.evaluated(scene))[0], inputs.ground_height(scene, plate.camera) or 0
        if (base := arrange.clicked_point(scene, plate, *foot, ground)) is None:
            raise SoldNetError(arrange.ABOVE_HORIZON)
        ray = view.camera.rays(*top, view.yaw)
        shown = view.position[2] + ray[2] * math.dist(base[:2], view.position[:2]) / math.hypot(*ray[:2]) - base[2]
        if shown <= 1e-3 * math.dist(base, view.position):
            raise SoldNetError("The top is not above the foot. Click the foot first, and then the top")
        raise_camera(scene, changes, plate, (view.position[2] - ground) * height / shown)
        if scene.soldnet.is_lit:
            yield from refresh.light_again(scene, camera)


def levelled(camera: Camera, first: Point, second: Point) -> Camera:
    """The camera whose horizon passes through two points of the photo."""
    start, end = camera.rays(*np.transpose([first, second])) @ camera.axes().T  # right, up and forward of the camera
    if abs(first[0] - second[0]) < MIN_LINE:
        start = end + 0.1 * np.array([math.cos(math.radians(camera.roll)), math.sin(math.radians(camera.roll)), 0])
    up = np.cross(start, end)
    up *= np.sign(up[1]) / np.linalg.norm(up)
    pitch, roll = np.degrees([math.asin(up[2]), math.atan2(-up[0], up[1])]).tolist()
    return replace(camera, pitch=pitch, roll=roll)


def set_horizon(scene: Any, camera: Any, first: Point, second: Point) -> jobs.Job:
    """Objects keep their place in the picture, unless it is now above the horizon."""
    with transaction(scene) as changes:
        plate = Plate.of(scene, camera)
        view, ground = plate.view(placement.evaluated(scene))[0], inputs.ground_height(scene, plate.camera) or 0
        turn = levelled(view.camera, first, second).axes(view.yaw).T @ view.camera.axes(view.yaw)
        eye, own = np.array(view.position), _movable_camera(scene, plate)
        for thing, foot in _placed(scene, view, ground):
            offset = turn @ (foot - eye)
            if panorama.to_angles(offset)[1] < -0.5 and foot[2] < eye[2] and not placement.stands_for_the_photo(thing):
                moved = eye + offset * (foot[2] - eye[2]) / offset[2]
                changes.move(thing, Matrix.Translation(moved - foot) @ thing.matrix_world)
        rotation = Matrix(turn.tolist()) @ own.matrix_world.to_quaternion().to_matrix()
        cameras.turn(scene, own, Matrix.LocRotScale(view.position, rotation, None))
        if scene.soldnet.is_lit:
            yield from refresh.light_again(scene, camera)
