"""Photos as people have them, turned into sRGB pixels."""

import math
import os
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from .errors import SoldNetError
from .formats import decoding
from .formats.exif import field_of_view, read_capture
from .sun.hints_exif import Candidate, candidates

FileSource = str | os.PathLike[str] | bytes


@dataclass(frozen=True, eq=False)
class Photo:
    """A decoded picture. `size` and `hfov` describe it the way up that `pixels` is."""

    pixels: np.ndarray = field(repr=False)  # (height, width, 3) sRGB uint8, perhaps shrunk
    size: tuple[int, int]  # width and height before shrinking
    hfov: float | None = None  # degrees across the width, from EXIF
    orientation: int = 1  # the file's EXIF orientation, 1..8
    plain: str | None = None  # as in `StoredImage`
    exposure_value: float | None = None  # EV at ISO 100
    sun_hints: tuple[Candidate, ...] = field(default=(), repr=False)  # all that is kept of time and place
    pitch: float | None = None  # degrees as in `Camera`, from a drone's XMP. Like the hints, of the upright photo
    roll: float | None = None
    height: float | None = None  # metres above the ground
    content: tuple[float, float, float, float] = (0, 0, 1, 1)  # left, top, right, bottom inside a plain border, in u, v
    gain: float = 1  # what a float file's linear values were multiplied by, to expose it normally

    def turned(self, orientation: int) -> "Photo":
        """A photo read with `upright=False`, after an EXIF orientation.

        Any but the file's own leaves it mirrored or on its side, so its hints, pitch and roll are dropped.
        """
        left, top, right, bottom = self.content
        size, hfov = self.size, self.hfov
        if orientation > 4:
            left, top, right, bottom = top, left, bottom, right
            size = size[1], size[0]
            hfov = hfov and math.degrees(2 * math.atan(math.tan(math.radians(hfov / 2)) * size[0] / size[1]))
        if orientation in (2, 3, 6, 7):
            left, right = 1 - right, 1 - left
        if orientation in (3, 4, 7, 8):
            top, bottom = 1 - bottom, 1 - top
        pixels = np.ascontiguousarray(decoding.turn_upright(self.pixels, orientation))
        photo = replace(self, pixels=pixels, size=size, hfov=hfov, content=(left, top, right, bottom))
        return photo if orientation == self.orientation else replace(photo, sun_hints=(), pitch=None, roll=None)


def read_photo(source: FileSource, max_side: int | None = None, upright: bool = True) -> Photo:
    """Decode a file or its bytes, shrunk to at most `max_side`.

    With `upright=False` the EXIF orientation is left unapplied, which is how Blender shows a file.
    """
    name = "the photo" if isinstance(source, bytes) else f"'{os.fspath(source)}'"
    try:
        with _open(source) as file:
            stored = decoding.decode(file, max_side)
    except SoldNetError as error:
        raise SoldNetError(f"Cannot read {name}: {error}") from error
    capture = read_capture(stored.tags, stored.gps)
    turn = stored.orientation if upright else 1
    width, height = stored.size
    size = (height, width) if turn > 4 else (width, height)
    return Photo(
        pixels=np.ascontiguousarray(decoding.turn_upright(stored.pixels, turn)),
        size=size,
        hfov=field_of_view(stored.tags, size),
        orientation=stored.orientation,
        plain=stored.plain,
        exposure_value=capture.exposure_value,
        sun_hints=tuple(candidates(capture)),
    )


def as_photo(source: FileSource | Photo | np.ndarray, max_side: int | None = None) -> Photo:
    """Take a path, a file's bytes, a Photo or a (height, width, 3) sRGB uint8 array."""
    if isinstance(source, str | os.PathLike | bytes):
        return read_photo(source, max_side)
    if isinstance(source, Photo):
        return replace(source, pixels=_shrink(source.pixels, max_side))
    if not isinstance(source, np.ndarray):
        raise SoldNetError(f"A photo must be a path, a file's bytes or an array, not {type(source).__name__}")
    if source.dtype != np.uint8 or source.ndim != 3 or source.shape[2] != 3 or not source.size:
        raise SoldNetError(
            f"An array must be sRGB uint8 of shape (height, width, 3), not {source.dtype} {source.shape}"
        )
    height, width = source.shape[:2]
    return Photo(_shrink(source, max_side), (width, height))


def _open(source: FileSource) -> BinaryIO:
    if isinstance(source, bytes):
        return BytesIO(source)
    try:
        return Path(source).open("rb")
    except (OSError, ValueError) as error:
        raise SoldNetError(getattr(error, "strerror", None) or error) from error


def _shrink(pixels: np.ndarray, max_side: int | None) -> np.ndarray:
    height, width = pixels.shape[:2]
    target = decoding.fit((width, height), max_side)
    if target == (width, height):
        return np.ascontiguousarray(pixels)
    return decoding.shrink(lambda top, bottom: Image.fromarray(pixels[top:bottom]), (width, height), target)
