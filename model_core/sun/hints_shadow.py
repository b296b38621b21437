"""The sun's direction from three clicks on an upright thing and its shadow."""

import numpy as np
from numpy.typing import ArrayLike

from .. import panorama
from ..camera import Camera
from ..errors import SoldNetError

MIN_DIP = 0.2  # degrees below the horizon; nearer to it, a click says nothing about distance
MIN_SPAN = 0.2  # degrees from foot to top, as the camera sees them
MAX_LEAN = 20  # degrees from upright, as the camera sees it


def shadow_sun(camera: Camera, foot: ArrayLike, top: ArrayLike, tip: ArrayLike) -> np.ndarray:
    """The unit vector towards the sun. Each click is (u, v); the foot and the tip lie on level ground."""
    foot_ray, top_ray, tip_ray = (
        _ray(camera, point, name) for point, name in ((foot, "foot"), (top, "top"), (tip, "shadow's tip"))
    )
    base, end = _on_ground(foot_ray, "foot"), _on_ground(tip_ray, "shadow's tip")
    distance = np.hypot(*base[:2])
    span = panorama.angle_between(foot_ray, top_ray)
    if span < MIN_SPAN or distance < 1e-3:
        raise SoldNetError("The foot and the top are too close together in the photo. Choose a taller thing")

    # An upright thing lies in the vertical plane through the camera and its foot.
    outward = base[:2] / distance
    along, aside = top_ray[:2] @ outward, top_ray[:2] @ (outward[1], -outward[0])
    summit = np.array([*base[:2], distance * top_ray[2] / along]) if along > 0 else base
    if summit[2] <= base[2]:
        raise SoldNetError("The top is not above the foot. Click the foot, the top, then the shadow's tip")
    if abs(aside) > np.sin(np.radians(span)) * np.sin(np.radians(MAX_LEAN)):
        raise SoldNetError(
            f"The line from foot to top leans by over {MAX_LEAN}°. Choose an upright thing, "
            "or check the camera's pitch and roll"
        )
    return (summit - end) / np.linalg.norm(summit - end)


def _ray(camera: Camera, point: ArrayLike, name: str) -> np.ndarray:
    try:
        u, v = np.asarray(point, float).reshape(2)
    except (TypeError, ValueError) as error:
        raise SoldNetError(f"The {name} must be two numbers, u and v, not {point!r}") from error
    if not (0 <= u <= 1 and 0 <= v <= 1):
        raise SoldNetError(f"The {name}, at ({u:g}, {v:g}), is off the photo: u and v run from 0 to 1")
    return camera.rays(u, v)


def _on_ground(ray: np.ndarray, name: str) -> np.ndarray:
    """Where a ray meets the ground, in units of the camera's height."""
    if ray[2] > -np.sin(np.radians(MIN_DIP)):
        raise SoldNetError(
            f"The {name} is not below the horizon, so it cannot be on level ground. "
            "Click again, or check the camera's pitch"
        )
    return ray / -ray[2]
