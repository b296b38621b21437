"""Relighting the maps after an edit, and in Live mode after a move. The pass over the photo is reused."""

from typing import Any

from .. import jobs, rig
from ..rig import sun
from ..scene import placement, state
from ..scene.plate import Plate
from . import lighting

LAMP_EDITS = {"sun_azimuth", "sun_elevation", "sun_size", "sun_visibility"}  # these change the maps alone


def _moved(scene: Any, depsgraph: Any) -> list[Any]:
    own = scene.soldnet
    if not own.live or depsgraph.mode != "VIEWPORT":
        return []
    return [one for one in own.lights if one.object and one.known.get("pose") != lighting.pose(one.object, depsgraph)]


def is_stale(scene: Any, depsgraph: Any) -> bool:
    own = scene.soldnet
    if not any(light.object for light in own.lights) or own.baked or own.version != state.FORMAT_VERSION:
        return False
    return lighting.signature(scene, depsgraph) != own.known["applied"] or bool(_moved(scene, depsgraph))


def refresh(scene: Any, depsgraph: Any) -> jobs.Job:
    own = scene.soldnet
    before, applied, moved = own.known["applied"], lighting.signature(scene, depsgraph), _moved(scene, depsgraph)
    changed = {name for name in before | applied if before.get(name) != applied.get(name)}
    own.learn(applied=applied)  # now, so that a failure is not tried again at every redraw
    for light in moved:
        light.learn(pose=lighting.pose(light.object, depsgraph))
    if rig.is_shared(scene):
        return (yield from lighting.estimate(scene, own.camera, []))

    plate = Plate.of(scene, own.camera)
    ground = lighting.ground_height(scene, own.camera)
    places = placement.place(scene, depsgraph, [light.object for light in moved], ground) if moved else []
    lights = [light for light in own.lights if light.object and (changed or light in moved or light == own.lights[0])]
    found = [places[moved.index(light)] if light in moved else None for light in lights]
    maps_only = depsgraph.mode == "RENDER" or (not moved and changed <= LAMP_EDITS)  # a render's rig must stay
    reply = yield from jobs.ask(
        "light",
        {"photo": plate.source(own.known["turn"], own.known["frame"])} | lighting.donors(scene),
        view=own.known["view"],
        shadow=lighting.shadow_hint(scene, plate),
        edits=lighting.current_edits(scene, depsgraph),
        spots=[
            lighting.spot_of(one, bool(own.catcher)) if one else {name: light.known[name] for name in ("point", "size")}
            for light, one in zip(lights, found, strict=True)
        ],
        catcher={"picture": False} if own.catcher and not maps_only else None,
    )
    for light, spot, one in zip(lights, reply["spots"], found, strict=True):
        lighting.store_spot(light, spot, one)
    if maps_only:
        sun.draw_disc(scene, depsgraph)
    else:
        lighting.store_facts(scene, reply)
        rig.build(scene)
