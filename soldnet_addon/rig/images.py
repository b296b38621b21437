"""The add-on's images. Each is packed as it is made, so a saved file always renders."""

from typing import Any

import bpy

from ..scene.state import ROLE
from . import parts


def store(holder: Any, field: str, name: str, data: bytes | None) -> None:
    """Put a Radiance file in an image field; None empties the field."""
    if data is None:
        return parts.discard(holder.id_data, holder, field)
    image = parts.block(holder, field, lambda: bpy.data.images.new(parts.named(name), 1, 1, float_buffer=True))
    if image.packed_file and image.packed_file.data == data:
        return
    image.pack(data=data, data_len=len(data))
    image.source, image.filepath_raw = "FILE", f"//{bpy.path.clean_name(image.name)}.hdr"
    # Factors and masks must not be converted into another working colour space.
    space = "Non-Color" if field in ("detail", "ground_sunlit") else "Linear Rec.709"
    if image.colorspace_settings.name != space:
        image.colorspace_settings.name = space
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
