"""A photo as a file that Blender shows rightly: upright, in sRGB, and with no metadata, so no location."""

from io import BytesIO

import numpy as np
from PIL import Image

from ..photo import Photo, read_photo

_START_OF_SCAN, _END = 0xDA, b"\xff\xd9"
_METADATA = {*range(0xE1, 0xEE), 0xEF, 0xFE}  # all application segments but JFIF's and Adobe's, and comments


def make_plate(data: bytes, photo: Photo) -> tuple[bytes, str]:
    """The file and its suffix. `photo` is `data` as read, at any size. Pixels are not compressed again."""
    if photo.plain == "EXR":
        return data, ".exr"
    if photo.orientation == 1 and photo.plain in ("JPEG", "MPO") and (stripped := _strip_jpeg(data)):
        return stripped, ".jpg"
    if photo.orientation == 1 and photo.plain == "PNG":
        return _strip_png(data), ".png"
    file = BytesIO()
    Image.fromarray(np.ascontiguousarray(read_photo(data).pixels)).save(file, "PNG", compress_level=1)
    return file.getvalue(), ".png"


def _strip_jpeg(data: bytes) -> bytes | None:
    """None where the segments are not laid end to end. What follows the picture, such as a clip, goes too."""
    kept, at = [data[:2]], 2
    while data[at : at + 1] == b"\xff" and at + 4 <= len(data):
        marker, end = data[at + 1], at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if marker == _START_OF_SCAN:
            return b"".join([*kept, data[at:].partition(_END)[0], _END])
        if marker not in _METADATA:
            kept.append(data[at:end])
        at = end
    return None


def _strip_png(data: bytes) -> bytes:
    kept, at = [data[:8]], 8
    while at < len(data):
        end = at + 12 + int.from_bytes(data[at : at + 4])
        if data[at + 4 : at + 8] in (b"IHDR", b"IDAT", b"IEND"):
            kept.append(data[at:end])
        at = end
    return b"".join(kept)
