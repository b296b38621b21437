"""Estimate Lighting: from a plate and some objects to stored light."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...model_core import SoldNetError
from ...model_core.known_surface import KnownSurface
from ...model_core.worker.protocol import Light, Point, Shadow, Still
from .. import jobs
from ..scene import placement, state, sun_lamp
from . import inputs, keeping
from .basis import Basis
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
        basis = Basis.of(scene, camera, things, composite, afresh, again)
        still, wanted, ground = basis.still, basis.wanted, basis.ground
        for thing, found in zip(basis.chosen, basis.placements, strict=False):
            placement.require_in_view(thing, found, still.view)
        if shadow:  # it takes the place of a turned lamp
            wanted = replace(wanted, edits=replace(wanted.edits, sun_azimuth=None, sun_elevation=None))
        still = replace(still, shadow=shadow or still.shadow, surface=surface or still.surface)
        request = Light(
            still,
            spots=tuple(inputs.spot_of(scene, [found], ground, basis.has_composite) for found in basis.placements),
            edits=(wanted.edits,),
            donors=wanted.donor_sources,
            ground=ground,
            lay=basis.has_composite and not _is_laid(scene, still, ground),
        )
        lit = yield from jobs.ask(request, basis.pictures)
        warning = yield from keeping.install(changes, replace(basis, still=still, wanted=wanted), request, lit)
        if shadow:
            sun_lamp.reset_direction(scene.soldnet)
            placement.evaluated(scene)
        return warning
