"""Relighting after an edit, and in Live mode after a move. The pass over the photo is reused."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ...model_core.worker.protocol import Light, Spot
from .. import jobs
from ..rig import assembly, sun
from ..scene import placement
from ..scene.plate import Plate
from . import bake, estimate, inputs, keeping
from .inputs import Wanted
from .transaction import transaction


def light_again(scene: Any, camera: Any, composite: bool = False, afresh: bool = False) -> jobs.Job:
    """Make the lighting again, the way that it was made before."""
    if (frames := scene.soldnet.lighting.frames) and assembly.lit_objects(scene):
        return bake.bake(scene, camera, [], *frames, composite=composite, afresh=afresh)
    return estimate.estimate(scene, camera, [], composite, afresh=afresh, again=True)


def moved(scene: Any, depsgraph: Any) -> list[Any]:
    own = scene.soldnet
    if not own.live or depsgraph.mode != "VIEWPORT":
        return []
    return [
        one.object for one in own.lights if one.object and one.standing.pose != placement.pose(one.object, depsgraph)
    ]


def is_stale(scene: Any, wanted: Wanted, things: Sequence[Any] = ()) -> bool:
    own = scene.soldnet
    return not own.baked and (wanted.applied != own.lighting.applied or bool(things))


def refresh(
    scene: Any, depsgraph: Any, wanted: Wanted, things: Sequence[Any] = (), then: Callable[[], None] = lambda: None
) -> jobs.Job:
    """`things` have moved. `then` sets the edits in the scene, once the maps for them have come."""
    with transaction(scene) as changes:
        own, before = scene.soldnet, scene.soldnet.lighting
        plate = Plate.of(scene, own.camera)
        ground = inputs.ground_height(scene, plate.camera)
        places = dict(zip(things, placement.place(scene, depsgraph, things, ground) if things else [], strict=True))
        is_edited = wanted.applied != before.applied
        chosen = [index for index, light in enumerate(own.lights) if is_edited or not index or light.object in places]
        spots = tuple(
            inputs.spot_of(scene, [places[light.object]], ground, is_sharp=bool(before.ground))
            if light.object in places
            else Spot(light.standing.point[None], light.standing.size, light.standing.eye)
            for light in (own.lights[index] for index in chosen)
        )
        photo = plate.source(before.turn, before.frame)
        request = Light(before.still(photo.describe()), spots, (wanted.edits,), wanted.donor_sources, ground)
        lit = yield from jobs.ask(request, [photo, *wanted.stills])

        changes.about_to_rebuild()
        then()
        for index, asked, spot in zip(chosen, spots, lit.spots, strict=True):
            keeping.keep_spot(own.lights[index], asked, spot, places.get(own.lights[index].object))
        # The lamp's edits change the maps alone, and a render's rig must stay as it is.
        same_weather = (wanted.edits.sunny, wanted.applied.donors) == (
            before.applied.edits.sunny,
            before.applied.donors,
        )
        if depsgraph.mode == "RENDER" or (same_weather and not things and own.built):
            own.amend(applied=wanted.applied)
            sun.draw_disc(scene, depsgraph if depsgraph.mode == "RENDER" else None)
        else:
            keeping.keep_lighting(
                scene, replace(before, estimate=lit.estimate, bounce=lit.bounce, applied=wanted.applied)
            )
            assembly.update(scene)
