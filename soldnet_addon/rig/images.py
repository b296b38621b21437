"""The add-on's images. Each is packed as it is made, so a saved file always renders.

They hold linear Rec.709 and are marked as data, which every OCIO configuration has a space for.
"""

from typing import Any

import bpy

from ..scene.state import ROLE
from . import parts

TITLES = {
    "sky_lit": "Sky Light",
    "sun_lit": "Sun Bounce",
    "detail": "Photo Detail",
    "thumbnail": "Photo Thumbnail",
    "grain": "Grain Seeds",
    "sun_disc": "Sun Disc",
    "ground_photo": "Ground Colour",
    "ground_sunlit": "Ground Sunlight",
    "seen_photo": "Photo Colour",
    "seen_sunlit": "Photo Sunlight",
}


def contents(image: Any) -> bytes | None:
    return image.packed_file.data if image and image.packed_file else None


def store(holder: Any, field: str, data: bytes | None) -> None:
    """Put a Radiance file in an image field; None empties the field."""
    if data is None:
        return parts.discard(holder.id_data, holder, field)
    thing = getattr(holder, "object", None)
    name = parts.named(f"{TITLES[field]}: {thing.name}" if thing else TITLES[field])
    image = parts.block(holder, field, lambda: bpy.data.images.new(name, 1, 1, float_buffer=True))
    if contents(image) == data:
        return
    image.pack(data=data, data_len=len(data))
    image.source, image.filepath_raw = "FILE", f"//{bpy.path.clean_name(image.name)}.hdr"
    if not image.colorspace_settings.is_data:
        image.colorspace_settings.is_data = True
    _show(image)


def _show(image: Any) -> None:
    image.buffers_free()
    image.gl_free()
    image.update_tag()


def reload_all() -> None:
    """Undo brings back the packed files, but keeps the pixels that were decoded from later ones."""
    for image in bpy.data.images:
        if ROLE in image:
            _show(image)
