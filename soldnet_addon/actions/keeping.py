"""Keeping the worker's reply in the scene. The rig is built from what is kept."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...model_core.worker.protocol import Laid, Light, Lit, Spot, SpotLight
from ..rig import assembly, images, sun
from ..scene import framing, stand_ins
from ..scene.placement import Placement
from ..scene.plate import Plate
from ..scene.stored import Ground, Lighting, Standing


def ground(scene: Any, laid: Laid | None, height: float | None, source: str) -> Ground | None:
    """The record of a photo that has just been laid, or else the one that the scene has."""
    if laid and height is not None:
        return Ground(height, laid.foot, laid.reach, laid.view, source, laid.look)
    return scene.soldnet.lighting.ground if scene.soldnet.is_lit else None


def keep(
    scene: Any,
    plate: Plate,
    things: Sequence[Any],
    placements: Sequence[Placement],
    request: Light,
    lit: Lit,
    lighting: Lighting,
    mesh: str | None,
) -> None:
    """`mesh` is None where the scene keeps the one that it has."""
    own = scene.soldnet
    if mesh is not None:
        own.shape_data = mesh
    keep_lighting(scene, lighting)
    assembly.set_objects(scene, things)
    own.camera, own.photo = plate.camera, None if plate.is_footage else plate.picture
    framing.remember(plate)
    images.store(own, "thumbnail", lit.thumbnail)
    if laid := lit.laid:
        images.store(own, "seen_photo", laid.photo)
        images.store(own, "seen_sunlit", laid.sunlit)
        images.store(own, "ground_photo", laid.ground_photo)
        images.store(own, "ground_sunlit", laid.ground_sunlit)
    for light, found, asked, spot in zip(own.lights, placements, request.spots, lit.spots, strict=True):
        keep_spot(light, asked, spot, found)
    if lighting.ground:
        stand_ins.mark_floors(scene, assembly.lit_objects(scene), placements)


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
