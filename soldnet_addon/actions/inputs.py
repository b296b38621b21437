"""Reading from the scene what the worker is to be asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...model_core import SoldNetError, panorama
from ...model_core.camera import View
from ...model_core.edits import NUMBERS, Edits
from ...model_core.worker.protocol import DonorSources, Role, Source, Spot, Still
from ..rig import assembly, controls
from ..scene import placement, sources, sun_lamp
from ..scene.placement import Placement
from ..scene.plate import Plate
from ..scene.state import LENDERS, ROLE, metre
from ..scene.stored import Applied

RAISED = 0.03  # metres


@dataclass(frozen=True)
class Wanted:
    """The edits that go through the networks. Gains and tints are nodes, and need no worker."""

    edits: Edits = Edits()  # noqa: RUF009 (it is frozen)
    donors: tuple[Any, ...] = (None,) * len(LENDERS)  # their images

    @property
    def applied(self) -> Applied:
        return Applied(self.edits, tuple(image.name if image else "" for image in self.donors))

    @property
    def _stills(self) -> list[sources.Still | None]:
        roles: list[Role] = ["reflected" if name == "reflect_from" else "donor" for name in LENDERS]
        return [image and sources.Still(image, role=role) for image, role in zip(self.donors, roles, strict=True)]

    @property
    def stills(self) -> list[sources.Still]:
        return [still for still in self._stills if still]

    @property
    def donor_sources(self) -> DonorSources:
        return DonorSources(*(still and still.describe() for still in self._stills))


def wanted(scene: Any, depsgraph: Any) -> Wanted:
    own = scene.soldnet
    found = Edits(sunny=None if own.weather == "AUTO" else own.weather == "SUNNY")
    if own.is_lit and own.sun:
        lamp = own.sun.evaluated_get(depsgraph)
        if sun_lamp.is_turned(own, lamp):
            azimuth, elevation = map(float, panorama.to_angles(sun_lamp.direction(lamp)))
            found = replace(found, sun_azimuth=round(azimuth, 2), sun_elevation=round(max(elevation, 0), 2))
        if sun_lamp.is_resized(own, lamp):
            size = min(float(np.degrees(lamp.data.angle)), NUMBERS["sun_size"][1])
            found = replace(found, sun_size=round(size, 2))
    if (fixed := controls.fixed_visibility(scene.evaluated_get(depsgraph))) is not None:
        found = replace(found, sun_visibility=round(fixed, 3))
    return Wanted(found, tuple(getattr(own, name) for name in LENDERS))


def is_new_photo(scene: Any, plate: Plate) -> bool:
    return scene.soldnet.is_lit and scene.soldnet.lighting.picture != plate.identity


def still(scene: Any, plate: Plate, source: Source, view: View, afresh: bool = False) -> Still:
    """With the hints that were given for this photo, unless it is to be estimated afresh."""
    if afresh or not scene.soldnet.is_lit or is_new_photo(scene, plate):
        return Still(source, view)
    return replace(scene.soldnet.lighting.still(source), view=view)


def ground_height(scene: Any, camera: Any) -> float | None:
    """The height of the photo's ground, where the scene says."""
    own = scene.soldnet
    if own.catcher:
        return own.catcher.location.z
    if own.is_lit and own.lighting.ground:
        return own.lighting.ground.height
    return 0.0 if ROLE in camera else None


def choose(scene: Any, things: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Of these, the ones to light; and with them all that keep their light."""
    for thing in things:
        if scene not in thing.users_scene:
            raise SoldNetError(f"'{thing.name}' is not in the scene '{scene.name}'")
    chosen = placement.roots(things)
    if not (everything := placement.roots([*chosen, *assembly.lit_objects(scene)])) or (things and not chosen):
        raise SoldNetError("No object is selected. Select the object to light")
    return [thing for thing in chosen if thing in everything], everything


def spot_of(scene: Any, found: Sequence[Placement], ground: float | None, is_sharp: bool) -> Spot:
    """A thing's placement at each frame. One that is off the ground may stand on something that the photo shows."""
    path, bottoms, middle = (
        np.array([one.point for one in found]),
        [one.low[2] for one in found],
        found[len(found) // 2],
    )
    eye = (middle.low + middle.high) / 2
    eye[2] = max(eye[2], middle.point[2])
    is_raised = ground is not None and any(one.is_above(ground, RAISED * metre(scene)) for one in found)
    may_stand = is_raised and scene.soldnet.use_shape
    return Spot(path, found[0].size, eye if is_sharp else None, np.array(bottoms) if may_stand else None)
