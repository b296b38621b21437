"""Estimate Lighting: from a plate and some objects to stored light."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...model_core import SoldNetError
from ...model_core.known_surface import KnownSurface
from ...model_core.worker.protocol import Light, Point, Shadow, Still
from .. import jobs
from ..rig import assembly, controls
from ..scene import placement, state, sun_lamp, unseen
from ..scene.plate import Plate
from ..scene.stored import Lighting
from . import inputs, keeping, shaping
from .transaction import transaction


def checked_points(points: Any) -> tuple[Point, ...]:
    try:
        return tuple((float(u), float(v)) for u, v in points)
    except (TypeError, ValueError) as error:
        raise SoldNetError(f"Each point is two numbers, u and v, unlike those of {points!r}") from error


def _is_laid(scene: Any, still: Still, height: float | None) -> bool:
    own = scene.soldnet
    if not (own.is_lit and (ground := own.lighting.ground) and all(getattr(own, name) for name in state.SCENE_MAPS)):
        return False
    return (ground.source, ground.view, ground.height) == (still.source.key, still.view, height)


def estimate(
    scene: Any,
    camera: Any,
    things: Sequence[Any],
    composite: bool = False,
    shadow: Shadow | None = None,
    afresh: bool = False,
    again: bool = False,
    surface: KnownSurface | None = None,
) -> jobs.Job:
    """Light `things`, and again those lit before. The result is a warning, or "".

    `shadow` and `surface` are new hints. With `afresh`, the edits and the old hints are cleared.
    With `again`, no object need be left.
    """
    with transaction(scene) as changes:
        own, plate = scene.soldnet, Plate.of(scene, camera)
        is_world_alone = again and not assembly.lit_objects(scene)
        chosen, everything = ([], [None]) if is_world_alone else inputs.choose(scene, things)
        depsgraph = placement.evaluated(scene)
        view, turn = plate.view(depsgraph)
        ground = inputs.ground_height(scene, plate.camera)
        if is_world_alone:
            placements = [placement.of_nothing(view, ground)]
        else:
            placements = placement.place(scene, depsgraph, everything, ground)
        for thing, found in zip(chosen, placements, strict=False):
            placement.require_in_view(thing, found, view)
        wanted = inputs.Wanted() if afresh else inputs.wanted(scene, depsgraph)
        if shadow:  # it takes the place of a turned lamp
            wanted = replace(wanted, edits=replace(wanted.edits, sun_azimuth=None, sun_elevation=None))
        photo, frame = plate.source(turn), scene.frame_current
        still = inputs.still(scene, plate, photo.describe(), view, afresh)
        still = replace(still, shadow=shadow or still.shadow, surface=surface or still.surface)
        height = inputs.catcher_height(scene, plate.camera, placements, composite)
        level = ground if height is None else height
        request = Light(
            still,
            spots=tuple(inputs.spot_of(scene, [found], level, is_sharp=height is not None) for found in placements),
            edits=(wanted.edits,),
            donors=wanted.donor_sources,
            ground=level,
            lay=height is not None and not _is_laid(scene, still, height),
        )
        lit = yield from jobs.ask(request, [photo, *wanted.stills])
        marks = shaping.marks(scene, plate)
        shaped, mesh = yield from shaping.fetch(scene, plate, still, height, marks)

        changes.about_to_rebuild()
        lighting = Lighting(
            estimate=lit.estimate,
            bounce=lit.bounce,
            picture=plate.identity,
            view=view,
            turn=turn,
            frame=frame,
            yaw=lit.yaw,
            disagreement=lit.disagreement,
            applied=wanted.applied,
            exposures=lit.exposures,
            shadow=still.shadow,
            surface=still.surface,
            ground=keeping.ground(scene, lit.laid, height, still.source.key),
            shaped=shaped,
            marks=marks,
        )
        keeping.keep(scene, plate, everything, placements, request, lit, lighting, mesh)
        assembly.install(scene, plate)
        if afresh:
            controls.reset(scene)
        if shadow:
            sun_lamp.reset_direction(own)
        placement.evaluated(scene)
        return lit.estimate.doubt or next(unseen.reasons(scene), "")
