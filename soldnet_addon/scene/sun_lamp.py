"""The Sun lamp's rotation and angle, which are the edits of the sun's direction and size."""

import math
from typing import Any

import numpy as np

from ...model_core import panorama
from .. import compat


def aim(lamp: Any, azimuth: float, elevation: float) -> None:
    lamp.rotation_mode = "XYZ"
    turn = math.radians(180 - azimuth)
    turn += math.tau * round((lamp.rotation_euler.z - turn) / math.tau)  # the short way round, for keyframes
    lamp.rotation_euler = math.radians(90 - elevation), 0, turn


def direction(lamp: Any) -> np.ndarray:
    """Towards the sun, in the world."""
    pose = lamp.matrix_world if lamp.parent or lamp.constraints else lamp.matrix_basis
    return np.array(pose.col[2].xyz.normalized())


def angles(own: Any) -> tuple[float, float]:
    """The lamp's azimuth from the camera's heading, and its elevation."""
    azimuth, elevation = map(float, panorama.to_angles(direction(own.sun)))
    return panorama.wrap(azimuth - own.lighting.yaw), elevation


def is_turned(own: Any, lamp: Any) -> bool:
    estimate = own.lighting.estimate.sun.direction
    return bool(compat.keyframed_curves(own.sun) or panorama.angle_between(direction(lamp), estimate) > 0.01)


def is_resized(own: Any, lamp: Any) -> bool:
    keyed = any(curve.data_path == "angle" for curve in compat.keyframed_curves(own.sun.data))
    return keyed or abs(math.degrees(lamp.data.angle) - own.lighting.estimate.sun.size) > 0.001


def reset_direction(own: Any) -> None:
    own.sun.animation_data_clear()
    aim(own.sun, own.lighting.estimate.sun.azimuth, own.lighting.estimate.sun.elevation)


def reset_size(own: Any) -> None:
    if animation := own.sun.data.animation_data:
        animation.action = None
    own.sun.data.angle = math.radians(own.lighting.estimate.sun.size)
