"""Bringing the rig back in step after the user has changed the scene around it."""

from typing import Any

import numpy as np

from ...model_core.camera import View
from .. import jobs
from ..rig import assembly, compositor, shape
from ..scene import cameras, framing, placement, state
from ..scene.plate import Plate
from . import inputs, refresh, shaping
from .transaction import open_scene


def mend(scene: Any) -> None:
    """All that needs no worker: a copied scene, deleted objects and parts, and a render of another shape."""
    own = scene.soldnet
    open_scene(scene)
    framing.follow_render(scene)
    if not own.is_lit:
        return
    assembly.claim(scene)
    cameras.bring_back(scene)
    if own.lighting.ground and (plate := Plate.find(scene, own.camera)) and not inputs.is_new_photo(scene, plate):
        compositor.adopt_view(scene, plate)
    if len(lit := assembly.lit_objects(scene)) < len(own.lights):
        assembly.set_objects(scene, lit or [own.lights[0].object])  # the last one's light stays, as the world
    if _has_its_maps(own) and own.built != assembly.fingerprint(scene):
        assembly.build(scene)
    if own.shape:
        shape.clear(scene, placement.evaluated(scene))


def _has_its_maps(own: Any) -> bool:
    ground = own.lighting.ground
    needed = ["thumbnail", *("ground_photo", "ground_sunlit") * bool(ground)]
    needed += ("seen_photo", "seen_sunlit") * bool(ground and ground.view)
    has_lights = all(one.sky_lit and one.sun_lit and (one.detail or one.standing.eye is None) for one in own.lights)
    return has_lights and all(getattr(own, name) for name in needed)


def _is_same_view(first: View, second: View) -> bool:
    corners = np.array([0, 1, 0]), np.array([0, 0, 1])
    before, now = [view.camera.rays(*corners, view.yaw) for view in (first, second)]
    return np.allclose(before, now, atol=1e-3) and np.allclose(first.position, second.position, 1e-4, 1e-4)


def _new_basis(scene: Any, depsgraph: Any) -> object:
    """What has changed that the whole estimate rests on, or None."""
    own, lighting = scene.soldnet, scene.soldnet.lighting
    if not (plate := Plate.find(scene, own.camera)) or plate.camera.data.type != "PERSP":
        return None
    is_still = not (own.baked or own.camera.animation_data or own.camera.constraints or own.camera.parent)
    view = plate.view(depsgraph)[0] if is_still and scene.camera == own.camera else lighting.view
    height = inputs.ground_height(scene, own.camera)
    has_moved = not _is_same_view(view, lighting.view) or (
        lighting.ground and abs(height - lighting.ground.height) > 1e-5
    )
    ground = lighting.ground  # one that an earlier release laid has no view, and stays as it is
    lacks_shape = ground and ground.view and shaping.applies(scene, plate, view, height) and not lighting.shaped
    is_new = has_moved or lacks_shape or inputs.is_new_photo(scene, plate) or not _has_its_maps(own)
    return (plate.identity, view, height) if is_new else None


def relighting(scene: Any, depsgraph: Any, deep: bool) -> tuple[str, jobs.Job] | None:
    """The job that would bring the maps in step, after a text that changes with its cause.

    Without `deep` only edits and Live are looked at, which is all that can be done while Blender evaluates a scene.
    """
    if not scene.soldnet.is_lit or scene.library or assembly.is_shared(scene):
        return None
    if deep and (basis := _new_basis(scene, depsgraph)):
        return repr(basis), refresh.light_again(scene, scene.soldnet.camera)
    wanted, things = inputs.wanted(scene, depsgraph), refresh.moved(scene, depsgraph)
    if not (refresh.is_stale(scene, wanted, things) and _has_its_maps(scene.soldnet)):
        return None
    cause = wanted.applied, [placement.pose(thing, depsgraph) for thing in things]
    return repr(cause), refresh.refresh(scene, depsgraph, wanted, things)


def can_be_kept(scene: Any) -> bool:
    own = scene.soldnet
    return bool(own.record or own.framing) and not scene.library and own.version <= state.FORMAT_VERSION
