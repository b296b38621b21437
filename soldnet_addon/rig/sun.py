"""The Sun lamp. Its rotation and its angle are the edits of the sun's direction and size."""

import math
from typing import Any

import numpy as np

from ...model_core import colour, panorama
from ...model_core.formats.map_files import encode_radiance
from .. import compat
from ..scene import state
from . import controls, images, parts

DISC_HEIGHT = 256


def lamp(scene: Any) -> Any:
    return parts.thing(scene, scene.soldnet, "sun", "Sun", parts.sun_lamp)


def aim(thing: Any, azimuth: float, elevation: float) -> None:
    thing.rotation_mode = "XYZ"
    turn = math.radians(180 - azimuth)
    turn += math.tau * round((thing.rotation_euler.z - turn) / math.tau)  # the short way round, for keyframes
    thing.rotation_euler = math.radians(90 - elevation), 0, turn


def direction(thing: Any) -> np.ndarray:
    """Towards the sun, in the world."""
    pose = thing.matrix_world if thing.parent or thing.constraints else thing.matrix_basis
    return np.array(pose.col[2].xyz.normalized())


def angles(own: Any) -> tuple[float, float]:
    """The lamp's azimuth from the camera's heading, and its elevation."""
    azimuth, elevation = map(float, panorama.to_angles(direction(own.sun)))
    return (azimuth - own.known["yaw"] + 180) % 360 - 180, elevation


def is_turned(own: Any, thing: Any) -> bool:
    estimate = panorama.to_direction(own.known["sun"]["azimuth"], own.known["sun"]["elevation"])
    return bool(compat.keyframed_curves(own.sun) or panorama.angle_between(direction(thing), estimate) > 0.01)


def is_resized(own: Any, thing: Any) -> bool:
    keyed = any(curve.data_path == "angle" for curve in compat.keyframed_curves(own.sun.data))
    return keyed or abs(math.degrees(thing.data.angle) - own.known["sun"]["size"]) > 0.001


def reset_direction(own: Any) -> None:
    own.sun.animation_data_clear()
    aim(own.sun, own.known["sun"]["azimuth"], own.known["sun"]["elevation"])


def reset_size(own: Any) -> None:
    if animation := own.sun.data.animation_data:
        animation.action = None
    own.sun.data.angle = math.radians(own.known["sun"]["size"])


def follow_estimate(scene: Any, estimate: dict[str, Any]) -> None:
    """Give the lamp a new estimate's direction and size, where the user has not set them."""
    own = scene.soldnet
    new = not (own.sun and "sun" in own.known)
    thing = lamp(scene)
    if new:
        thing.location = 0, 0, 4 * state.metre(scene)
    if new or not is_turned(own, thing):
        aim(thing, estimate["azimuth"], estimate["elevation"])
    if new or not is_resized(own, thing):
        thing.data.angle = math.radians(estimate["size"])


def is_masked(own: Any) -> bool:
    """Whether shade comes from masks around the objects, and not from dimming the lamp."""
    return len(own.lights) > 1 or bool(own.catcher and (own.baked or own.lights[0].known["across_edge"]))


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
        azimuth, elevation = panorama.to_angles(direction(thing))
        radiance = np.zeros((DISC_HEIGHT, 2 * DISC_HEIGHT, 3), np.float32)
        towards = panorama.to_direction(azimuth - own.known["yaw"], elevation)
        panorama.add_disc(
            radiance, towards, min(math.degrees(thing.data.angle), 170), np.array(own.known["sun"]["irradiance"])
        )
        data = encode_radiance(radiance)
    images.store(own, "sun_disc", "Sun Disc", data)


def build(scene: Any) -> None:
    own, thing = scene.soldnet, lamp(scene)
    irradiance = np.array(own.known["sun"]["irradiance"])
    level = float(colour.luminance(irradiance))
    thing.hide_render = is_in_map(own)
    energy = 0 if is_in_map(own) else level
    controls.drive(scene, thing.data, "energy", f"{energy:.7g}*{controls.strength('sun')}*{dimming(own)}")
    for channel, share in enumerate(irradiance / level if level else np.ones(3)):
        controls.drive(scene, thing.data, "color", f"{share:.6f}*{controls.tint(scene, 'sun', channel)}", channel)
    draw_disc(scene)
