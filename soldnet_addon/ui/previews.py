"""The panel's picture: the photo with the sampled points, above the active object's map."""

from typing import Any

import bpy.utils.previews
import numpy as np

from ...model_core import colour
from ..actions import export
from ..scene import colour_spaces

SIDE = 256
MARKS = {True: (1, 0.55, 0.02), False: (0.05, 0.35, 1)}  # in the sun, and in shade
_collections: list[Any] = []


def _draw(scene: Any, light: Any) -> np.ndarray:
    """(SIDE, SIDE, 4) sRGB, row 0 on top."""
    half, local = SIDE // 2, export.local_light(scene, light)
    photo, sheet = colour_spaces.pixels(scene.soldnet.thumbnail), np.zeros((SIDE, SIDE, 4), np.float32)
    scale = min((half - 4) / photo.shape[0], SIDE / photo.shape[1])
    rows, columns = ((np.arange(max(1, int(side * scale))) / scale).astype(int) for side in photo.shape[:2])
    small = photo[rows][:, columns]
    u, v = light.standing.uv
    distance = np.hypot(np.arange(len(rows))[:, None] - v * len(rows), np.arange(len(columns)) - u * len(columns))
    small[distance < 7], small[distance < 5] = 1, MARKS[local.sun_visibility > 0.5]
    left = (SIDE - len(columns)) // 2
    for area, picture in (
        (sheet[: len(rows), left : left + len(columns)], small),
        (sheet[half:], local.panorama(half)),
    ):
        area[..., :3], area[..., 3] = colour.linear_to_srgb(picture), 1
    return sheet


def icon(scene: Any, light: Any) -> int:
    if not _collections:
        _collections.append(bpy.utils.previews.new())
    collection = _collections[0]
    preview = collection.get("light") or collection.new("light")
    pixels = _draw(scene, light)
    preview.image_size = SIDE, SIDE
    preview.image_pixels_float.foreach_set(pixels[::-1].ravel())
    return preview.icon_id


def clear() -> None:
    while _collections:
        bpy.utils.previews.remove(_collections.pop())
