"""The sun, as a lamp or as a disc in the map."""

import math
from typing import Any

import numpy as np

from ...model_core import Sun, colour, panorama
from ...model_core.formats.map_files import encode_radiance
from ..scene import colour_spaces, state, sun_lamp
from . import controls, images, parts

DISC_HEIGHT = 256


def lamp(scene: Any) -> Any:
    return parts.thing(scene, scene.soldnet, "sun", "Sun", parts.sun_lamp)


def copy(thing: Any) -> Any:
    """With keyframes of its own."""
    made = thing.copy()
    made.data = thing.data.copy()
    for animation in filter(None, (made.animation_data, made.data.animation_data)):
        animation.action = animation.action and animation.action.copy()
    return made


def follow_estimate(scene: Any, estimate: Sun) -> None:
    """Give the lamp a new estimate's direction and size, where the user has not set them."""
    own = scene.soldnet
    new = not (own.sun and own.is_lit)
    thing = lamp(scene)
    if new:
        thing.location = 0, 0, 4 * state.metre(scene)
    if new or not sun_lamp.is_turned(own, thing):
        sun_lamp.aim(thing, estimate.azimuth, estimate.elevation)
    if new or not sun_lamp.is_resized(own, thing):
        thing.data.angle = math.radians(estimate.size)


def is_masked(own: Any) -> bool:
    """Whether shade comes from masks around the objects, and not from dimming the lamp."""
    return len(own.lights) > 1 or bool(own.lighting.ground and (own.baked or own.lights[0].standing.across_edge))


def is_in_map(own: Any) -> bool:
    return own.sun_in_map and len(own.lights) == 1 and not own.baked


def dimming(own: Any) -> str:
    """An expression for the share of the sun that enters the scene."""
    return controls.visibility("1" if is_masked(own) else "spot_visibility")


def draw_disc(scene: Any, depsgraph: Any = None) -> None:
    """The sun as a map, where it is to be in the world."""
    own, data = scene.soldnet, None
    if is_in_map(own):
        thing = own.sun.evaluated_get(depsgraph) if depsgraph else own.sun
        azimuth, elevation = panorama.to_angles(sun_lamp.direction(thing))
        radiance = np.zeros((DISC_HEIGHT, 2 * DISC_HEIGHT, 3), np.float32)
        towards = panorama.to_direction(azimuth - own.lighting.yaw, elevation)
        panorama.add_disc(
            radiance, towards, min(math.degrees(thing.data.angle), 170), own.lighting.estimate.sun.irradiance
        )
        data = encode_radiance(radiance)
    images.store(own, "sun_disc", data)


def build(scene: Any) -> None:
    own = scene.soldnet
    if not own.sun:
        follow_estimate(scene, own.lighting.estimate.sun)
    thing, irradiance = lamp(scene), own.lighting.estimate.sun.irradiance
    level = float(colour.luminance(irradiance))
    thing.hide_render = is_in_map(own)
    energy = 0 if is_in_map(own) else level
    controls.drive(thing.data, "energy", f"{energy:.7g}*{controls.strength('sun')}*{dimming(own)}")
    shares = colour_spaces.from_rec709() * (irradiance / level if level else np.ones(3))
    for channel, row in enumerate(shares):
        controls.drive(thing.data, "color", controls.tinted(scene, "sun", row), channel)
    draw_disc(scene)
