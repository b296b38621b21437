"""A photo as a file that Blender shows rightly: upright, in known colours, and with no metadata, so no location."""

import re
import struct
import zlib
from io import BytesIO

import numpy as np

from ..colour import linear_to_srgb
from ..photo import Photo
from . import containers, decoding, exr
from .picture import Picture, bands

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # the others have no length, or are part of a scan
_START_OF_SCAN, _END, _JFIF, _ADOBE = 0xDA, 0xD9, 0xE0, 0xEE
_PICTURE_SEGMENTS = {*range(0xC0, 0xD0), _START_OF_SCAN, 0xDB, 0xDC, 0xDD}
_BARE_JFIF = b"\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0"


def make_plate(data: bytes, photo: Photo) -> tuple[bytes, str]:
    """The file and its suffix. `photo` is `data` as read, at any size. Nothing is lost to compression.

    An ".exr" is linear Rec.709, times `photo.gain`. Any other is sRGB, in 16 bits if the photo has more than 8.
    """
    if photo.orientation == 1 and photo.plain in ("JPEG", "MPO") and (stripped := _strip_jpeg(data)):
        return stripped, ".jpg"
    if photo.orientation == 1 and photo.plain == "PNG":
        return _strip_png(data), ".png"
    with decoding.opened(BytesIO(data)) as picture:
        pixels = decoding.turn_upright(_gather(picture), 1 if picture.is_upright else picture.metadata.orientation)
    del picture  # the decoder's own copy
    if pixels.dtype.kind == "f":
        return exr.encode(np.ascontiguousarray(pixels)), ".exr"
    return _encode_png(pixels), ".png"


def small_plate(photo: Photo) -> tuple[bytes, str]:
    """The same for a photo as it was read, reduced and in 8 bits."""
    return _encode_png(photo.pixels), ".png"


def _gather(picture: Picture) -> np.ndarray:
    pixels = np.empty((picture.size[1], picture.size[0], 3), picture.depth)
    for top, bottom in bands(picture.size):
        band = picture.srgb(top, bottom) if picture.depth == "uint8" else picture.rows(top, bottom)
        if pixels.dtype.kind == "f":
            band = band.clip(0, np.finfo(pixels.dtype).max)
        elif picture.depth == "uint16":
            band = band.astype(np.uint16) * 257 if band.dtype == np.uint8 else linear_to_srgb(band) * 65535 + 0.5
        pixels[top:bottom] = band
    return pixels


def _encode_png(pixels: np.ndarray) -> bytes:
    """Pillow writes no 16-bit colour."""
    height, width = pixels.shape[:2]
    step, packer = 3 * pixels.itemsize, zlib.compressobj(1)
    chunks = [_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, 2, 0, 0, 0))]
    for top, bottom in bands((width, height)):
        band = np.ascontiguousarray(pixels[top:bottom], pixels.dtype.newbyteorder(">"))
        values = band.view(np.uint8).reshape(bottom - top, -1)
        lines = np.insert(values, 0, 1, axis=1)  # filter 1: each byte less that of the pixel to its left
        lines[:, 1 + step :] -= values[:, :-step]
        chunks.append(_chunk(b"IDAT", packer.compress(lines.tobytes())))
    return b"".join([containers.PNG_MAGIC, *chunks, _chunk(b"IDAT", packer.flush()), _chunk(b"IEND", b"")])


def _chunk(name: bytes, value: bytes) -> bytes:
    return len(value).to_bytes(4) + name + value + zlib.crc32(value, zlib.crc32(name)).to_bytes(4)


def _strip_png(data: bytes) -> bytes:
    kept = [chunk for name, chunk in containers.png_chunks(data) if name in (b"IHDR", b"IDAT")]
    return b"".join([containers.PNG_MAGIC, *kept, _chunk(b"IEND", b"")])


def _strip_jpeg(data: bytes) -> bytes | None:
    """Only the tables and scans, and how their colours are coded; None if the picture has no end."""
    kept, at, in_scan = [data[:2]], 2, False
    while found := _MARKER.search(data, at):
        if in_scan:
            kept.append(data[at : found.start()])
        marker, body = found[0][1], found.end() + 2
        if marker == _END:  # what follows, such as a clip or a gain map, goes too
            return b"".join([*kept, found[0]])
        at, in_scan = found.end() + int.from_bytes(data[found.end() : body]), marker == _START_OF_SCAN
        if marker in _PICTURE_SEGMENTS:
            kept.append(data[found.start() : at])
        elif marker == _JFIF and data.startswith(b"JFIF\0", body):
            kept.append(_BARE_JFIF)
        elif marker == _ADOBE and data.startswith(b"Adobe", body) and at >= body + 12:
            kept.append(b"\xff\xee\0\x0e" + data[body : body + 12])
    return None
