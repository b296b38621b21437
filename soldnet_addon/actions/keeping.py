"""Keeping the worker's reply in the scene. The rig is built from what is kept."""

from dataclasses import replace
from typing import Any

from ...model_core.worker.protocol import Light, Lit, Spot, SpotLight
from .. import jobs
from ..rig import assembly, controls, images, sun
from ..scene import framing, placement, stand_ins, unseen
from ..scene.placement import Placement
from ..scene.stored import Ground, Lighting, Standing
from . import shaping
from .basis import Basis
from .transaction import Transaction


def install(
    changes: Transaction, basis: Basis, request: Light, lit: Lit, frames: tuple[int, int] | None = None
) -> jobs.Job:
    """Keep an estimate, or the bake of these frames, and put its rig in charge. The result is a warning, or ""."""
    plate, still, scene = basis.plate, basis.still, basis.plate.scene
    own, marks = scene.soldnet, shaping.marks(scene, plate)
    shaped, mesh = yield from shaping.fetch(scene, plate, still, basis.ground if basis.has_composite else None, marks)
    ground = own.lighting.ground if own.is_lit else None
    if (laid := lit.laid) and basis.ground is not None:
        ground = Ground(basis.ground, laid.foot, laid.reach, laid.view, "" if frames else still.source.key, laid.look)
    lighting = Lighting(
        estimate=lit.estimate,
        bounce=lit.bounce,
        picture=plate.identity,
        view=still.view,
        turn=still.source.turn,
        frame=basis.frame,
        yaw=lit.yaw,
        disagreement=lit.disagreement,
        applied=basis.wanted.applied,
        exposures=lit.exposures,
        sunshine=lit.sunshine,
        frames=frames,
        shadow=still.shadow,
        surface=still.surface,
        ground=ground,
        shaped=shaped,
        marks=marks,
    )

    poses = [light.standing.pose for light in own.lights if light.record]
    has_moved = poses != [found.pose for found in basis.placements]

    changes.about_to_rebuild()
    keep_lighting(scene, lighting)
    own.camera, own.photo = plate.camera, None if plate.is_footage else plate.picture
    if mesh is not None:
        own.shape_data = mesh
    framing.remember(plate)
    _keep_pictures(own, lit)
    assembly.set_objects(scene, basis.things)
    for light, found, asked, spot in zip(own.lights, basis.placements, request.spots, lit.spots, strict=True):
        keep_spot(light, asked, spot, found)
    if ground:
        stand_ins.mark_floors(scene, assembly.lit_objects(scene), basis.placements)
    assembly.install(scene, plate, has_moved)
    if basis.afresh:
        controls.reset(scene)
    placement.evaluated(scene)
    return lit.estimate.doubt or next(unseen.reasons(scene), "")


def _keep_pictures(own: Any, lit: Lit) -> None:
    images.store(own, "thumbnail", lit.thumbnail)
    if laid := lit.laid:
        images.store(own, "seen_photo", laid.photo)
        images.store(own, "seen_sunlit", laid.sunlit)
        images.store(own, "ground_photo", laid.ground_photo)
        images.store(own, "ground_sunlit", laid.ground_sunlit)


def keep_lighting(scene: Any, lighting: Lighting) -> None:
    sun.follow_estimate(scene, lighting.estimate.sun)
    scene.soldnet.keep(lighting)


def keep_spot(light: Any, asked: Spot, spot: SpotLight, moved: Placement | None) -> None:
    images.store(light, "sky_lit", spot.sky_lit)
    images.store(light, "sun_lit", spot.sun_lit)
    if moved or spot.detail:
        images.store(light, "detail", spot.detail)
    if not moved:
        return light.keep(replace(light.standing, visibility=spot.visibility, across_edge=spot.across_edge))
    place = spot.path[0], moved.size, moved.own_bounds, moved.pose
    path = spot.path if len(spot.path) > 1 else None
    light.keep(Standing(*place, spot.uv, spot.visibility, spot.across_edge, spot.maps, asked.eye, path))
