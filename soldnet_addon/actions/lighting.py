"""Estimate Lighting: from a plate and some objects to stored light."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ...model_core import SoldNetError, edits, panorama
from ...model_core.camera import View
from .. import jobs, rig
from ..rig import controls, images, sun
from ..scene import placement, sources, state
from ..scene.placement import Placement
from ..scene.plate import Plate
from ..scene.state import ROLE

FACTS = ("sun", "sky_radiance", "sun_source", "sun_cone", "sunny", "doubt", "disagreement", "bounce")


def ground_height(scene: Any, camera: Any) -> float | None:
    """The height of the photo's ground, where the scene says."""
    catcher = scene.soldnet.catcher
    return catcher.location.z if catcher else 0.0 if ROLE in camera else None


def lit_objects(scene: Any) -> list[Any]:
    """Those that were lit before, and still render."""
    found = (light.object for light in scene.soldnet.lights)
    return [thing for thing in found if thing and scene in thing.users_scene and not thing.hide_render]


def choose(scene: Any, things: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Of these, the ones to light; and with them all that keep their light."""
    for thing in things:
        if scene not in thing.users_scene:
            raise SoldNetError(f"'{thing.name}' is not in the scene '{scene.name}'")
    chosen = placement.roots(things)
    if not (everything := placement.roots([*chosen, *lit_objects(scene)])) or (things and not chosen):
        raise SoldNetError("No object is selected. Select the object to light")
    return [thing for thing in chosen if thing in everything], everything


def current_edits(scene: Any, depsgraph: Any) -> dict[str, Any]:
    """The edits that go through the networks. Gains and tints are nodes, and need no worker."""
    own, found = scene.soldnet, {}
    if own.sun and "sun" in own.known:
        lamp = own.sun.evaluated_get(depsgraph)
        if sun.is_turned(own, lamp):
            azimuth, elevation = map(float, panorama.to_angles(sun.direction(lamp)))
            found |= {"sun_azimuth": round(azimuth, 2), "sun_elevation": round(max(elevation, 0), 2)}
        if sun.is_resized(own, lamp):
            found["sun_size"] = round(min(float(np.degrees(lamp.data.angle)), edits.NUMBERS["sun_size"][1]), 2)
    if (fixed := controls.fixed_visibility(scene.evaluated_get(depsgraph))) is not None:
        found["sun_visibility"] = round(fixed, 3)
    return found | ({} if own.weather == "AUTO" else {"sunny": own.weather == "SUNNY"})


def donors(scene: Any) -> dict[str, jobs.Source]:
    return {name: sources.Still(image) for name in edits.DONORS if (image := getattr(scene.soldnet, name))}


def signature(scene: Any, depsgraph: Any) -> dict[str, Any]:
    """All that the maps depend on, besides the photo and where things stand."""
    names = {name: image.name for name in edits.DONORS if (image := getattr(scene.soldnet, name))}
    return current_edits(scene, depsgraph) | names


def shadow_hint(scene: Any, plate: Plate) -> Any:
    own = scene.soldnet
    return own.known.get("shadow") if own.shadow_photo == plate.picture else None


def pose(thing: Any, depsgraph: Any) -> list[float]:
    """What Live watches for a move."""
    watched = filter(None, (thing, thing.soldnet_anchor))
    return np.round([one.evaluated_get(depsgraph).matrix_world for one in watched], 5).ravel().tolist()


def plan_catcher(scene: Any, camera: Any, placements: Sequence[Placement], wanted: bool) -> dict[str, Any] | None:
    """The catcher as the worker is told of it. Under the user's own camera, the ground is where things stand."""
    if not (wanted or scene.soldnet.catcher):
        return None
    height = ground_height(scene, camera)
    return {"height": min(one.point[2] for one in placements) if height is None else height, "picture": True}


def spot_of(found: Placement, with_photo: bool) -> dict[str, Any]:
    eye = (found.low + found.high) / 2
    eye[2] = max(eye[2], found.point[2])
    return {"point": found.point, "size": found.size} | ({"eye": eye} if with_photo else {})


def estimate(scene: Any, camera: Any, things: Sequence[Any], composite: bool = False, shadow: Any = None) -> jobs.Job:
    """Light `things`, and again those lit before. `shadow` is a new hint. The result is a warning, or ""."""
    own, plate = state.of(scene), Plate.of(scene, camera)
    chosen, everything = choose(scene, things)
    depsgraph = placement.evaluated(scene)
    view, turn = plate.view(depsgraph)
    placements = placement.place(scene, depsgraph, everything, ground_height(scene, camera))
    for thing, found in zip(chosen, placements, strict=False):
        placement.require_in_view(thing, found, view)
    source, changes, applied = (plate.source(turn), current_edits(scene, depsgraph), signature(scene, depsgraph))
    if shadow:  # it takes the place of a turned lamp
        changes, applied = (
            {name: one[name] for name in one.keys() - {"sun_azimuth", "sun_elevation"}} for one in (changes, applied)
        )
    catcher = plan_catcher(scene, camera, placements, composite)
    laid = repr((source.describe()["key"], view, catcher))
    if catcher and own.ground_photo and own.known.get("laid") == laid and not rig.is_shared(scene):
        catcher = catcher | {"picture": False}
    poses = [pose(thing, depsgraph) for thing in everything]
    reply = yield from jobs.ask(
        "light",
        {"photo": source} | donors(scene),
        view=asdict(view),
        shadow=shadow or shadow_hint(scene, plate),
        edits=changes,
        spots=[spot_of(found, bool(catcher)) for found in placements],
        catcher=catcher,
    )
    store(scene, plate, view, everything, placements, reply, catcher)
    own.learn(laid=laid, turn=turn, frame=scene.frame_current, applied=applied, frames=None, exposures=[1])
    for light, one in zip(own.lights, poses, strict=True):
        light.learn(pose=one)
    if shadow:
        own.shadow_photo = plate.picture
        own.learn(shadow=shadow)
        sun.reset_direction(own)
    rig.install(scene, plate)
    return reply["doubt"]


def store(
    scene: Any,
    plate: Plate,
    view: View,
    things: Sequence[Any],
    placements: Sequence[Placement],
    reply: dict[str, Any],
    catcher: dict[str, Any] | None,
) -> None:
    """Keep the worker's reply in the scene. The rig is built from what is kept."""
    own = scene.soldnet
    rig.claim(scene)
    rig.set_objects(scene, things)
    own.version, own.camera = state.FORMAT_VERSION, plate.camera
    own.learn(view=asdict(view), yaw=reply.get("yaw", view.yaw), ground_height=catcher and catcher["height"])
    store_facts(scene, reply)
    images.store(own, "thumbnail", "Photo Thumbnail", reply["thumbnail"])
    if ground := reply.get("ground"):
        images.store(own, "ground_photo", "Ground Colour", ground["photo"])
        images.store(own, "ground_sunlit", "Ground Sunlight", ground["sunlit"])
        own.learn(foot=ground["foot"], reach=ground["reach"])
    for light, found, spot in zip(own.lights, placements, reply["spots"], strict=True):
        store_spot(light, spot, found)


def store_facts(scene: Any, reply: dict[str, Any]) -> None:
    sun.follow_estimate(scene, reply["sun"])
    scene.soldnet.learn(**{name: reply[name] for name in FACTS if name in reply})


def store_spot(light: Any, spot: dict[str, Any], moved: Placement | None) -> None:
    name = light.object.name
    images.store(light, "sky_lit", f"Sky Light: {name}", spot["sky_lit"])
    images.store(light, "sun_lit", f"Sun Bounce: {name}", spot["sun_lit"])
    if moved:
        images.store(light, "detail", f"Photo Detail: {name}", spot.get("detail"))
        light.learn(point=moved.point, size=moved.size, bounds=moved.own_bounds)
    light.learn(
        uv=spot["uv"],
        visibility=spot["visibility"],
        across_edge=spot.get("across_edge", False),
        maps=spot.get("maps", 1),
    )
