"""The rig: the world, lamps, masks and composite that are built from a scene's stored light."""

from collections.abc import Sequence
from typing import Any

import bpy

from ..scene import placement
from ..scene.plate import Plate
from ..scene.state import ROLE
from . import catcher, compositor, controls, domes, overrides, parts, shade, sun, world

_LIGHT_PARTS = (*domes.FIELDS, "shade", "sky_lit", "sun_lit", "detail")
_SCENE_PARTS = (
    "world",
    "sun",
    "catcher",
    "ground_mask",
    "collection",
    "composite",
    "thumbnail",
    "sun_disc",
    "ground_photo",
    "ground_sunlit",
)


def install(scene: Any, plate: Plate) -> None:
    """Build the rig, and put it in the place of the scene's own world and lamps."""
    own = scene.soldnet
    lit = {part for light in own.lights for part in placement.family(light.object)}
    for thing in scene.objects:
        if thing.type == "LIGHT" and ROLE not in thing and thing not in lit and not thing.hide_render:
            for setting in ("hide_render", "hide_viewport"):
                overrides.change_once(scene, thing, setting, True)
    # Keyframed edits change the maps between frames, which is safe only so.
    overrides.change(scene, "render.use_lock_interface", True)
    if own.known["ground_height"] is not None:
        catcher.add(scene)
        compositor.build(scene, plate)
    build(scene)
    if scene.world != own.world:
        if not (scene.world and ROLE in scene.world):
            own.user_world = scene.world
        scene.world = own.world
    placement.evaluated(scene)


def build(scene: Any) -> None:
    own = scene.soldnet
    controls.add(scene)
    sun.build(scene)
    world.build(scene)
    domes.build(scene)
    shade.build(scene)
    if own.catcher:
        catcher.build(scene)


def set_objects(scene: Any, things: Sequence[Any]) -> None:
    """Have a stored light for each of these, in this order, and no others."""
    lights = scene.soldnet.lights
    for index, thing in enumerate(things):
        held = [light.object for light in lights]
        if thing not in held:
            lights.add().object = thing
        lights.move([*held, thing].index(thing), index)
    while len(lights) > len(things):
        _discard_light(scene, lights[-1])
        lights.remove(len(lights) - 1)


def is_shared(scene: Any) -> bool:
    """Whether this scene is a copy of another, or has one, which uses the same maps."""
    thumbnail = scene.soldnet.thumbnail
    return bool(thumbnail) and any(other != scene and other.soldnet.thumbnail == thumbnail for other in bpy.data.scenes)


def claim(scene: Any) -> None:
    """Let go of parts that another scene shares, and of those that the user deleted. They are made again."""
    own = scene.soldnet
    if is_shared(scene):
        if lamp := own.sun and own.sun.copy():  # it holds the edits of the sun, and their keyframes
            lamp.data = lamp.data.copy()
        _discard(scene)
        if lamp:
            own.sun = lamp
            sun.lamp(scene)
    for name in ("sun", "catcher", "ground_mask"):
        if (thing := getattr(own, name)) and scene not in thing.users_scene:
            parts.discard(scene, own, name)


def remove(scene: Any) -> None:
    own = scene.soldnet
    if not scene.world or ROLE in scene.world:
        scene.world = own.user_world
    _discard(scene)
    overrides.restore(scene)
    own.lights.clear()
    own.user_world = own.camera = own.shadow_photo = None
    own.record = ""


def _discard(scene: Any) -> None:
    own = scene.soldnet
    compositor.remove(scene)
    controls.clear_curves(scene)
    if scene.world == own.world:
        scene.world = own.user_world
    if own.collection and own.collection.name in scene.collection.children:
        scene.collection.children.unlink(own.collection)
    for light in own.lights:
        _discard_light(scene, light)
    for name in _SCENE_PARTS:
        parts.discard(scene, own, name)


def _discard_light(scene: Any, light: Any) -> None:
    for name in _LIGHT_PARTS:
        parts.discard(scene, light, name)
