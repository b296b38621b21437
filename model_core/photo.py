"""Photos as people have them, turned into sRGB pixels."""

import math
import os
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np

from .errors import SoldNetError
from .formats import decoding, framing, raw, xmp
from .formats.exif import bordered_field_of_view, field_of_view, read_capture
from .formats.kinds import RAW_SUFFIXES
from .formats.picture import Metadata, Size
from .sun.hints_exif import Candidate, candidates

FileSource = str | os.PathLike[str] | bytes
MAX_FLAT_SPAN = 90  # degrees. A narrower part of a panorama is near enough to what a lens gives
FRAMING_SIDE = 1024  # borders and seams are looked for at no more than this size


@dataclass(frozen=True, eq=False)
class Photo:
    """A decoded picture. `size` and `hfov` describe it the way up that `pixels` is."""

    pixels: np.ndarray = field(repr=False)  # (height, width, 3) sRGB uint8, perhaps shrunk
    size: tuple[int, int]  # width and height before shrinking
    hfov: float | None = None  # degrees across the width, from EXIF
    orientation: int = 1  # the file's EXIF orientation, 1..8
    plain: str | None = None  # as in `Picture`
    exposure_value: float | None = None  # EV at ISO 100
    sun_hints: tuple[Candidate, ...] = field(default=(), repr=False)  # all that is kept of time and place
    pitch: float | None = None  # degrees as in `Camera`, from a drone's XMP. Like the hints, of the upright photo
    roll: float | None = None
    height: float | None = None  # metres above the ground
    content: framing.Box = framing.WHOLE  # the part inside a plain border: left, top, right, bottom in u, v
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
            hfov = hfov and _widened(hfov, size[0] / size[1])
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
        with _open(source) as file, decoding.opened(file, max_side) as picture:
            pixels, size = decoding.stored_pixels(picture, max_side)
        stored = Photo(pixels, size, orientation=picture.metadata.orientation, plain=picture.plain, gain=picture.gain)
        photo = _described(stored.turned(stored.orientation), picture.metadata)
    except SoldNetError as error:
        raise SoldNetError(f"Cannot read {name}: {error}") from error
    if upright:
        return photo
    back = photo.turned(decoding.inverse(photo.orientation))
    return replace(photo, pixels=back.pixels, size=back.size, hfov=back.hfov, content=back.content)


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
    pixels = _shrink(source, max_side)
    try:
        return Photo(pixels, (width, height), content=_content(pixels))
    except SoldNetError as error:
        raise SoldNetError(f"Cannot read the photo: {error}") from error


def _described(photo: Photo, metadata: Metadata) -> Photo:
    """An upright photo with all that its edges and its metadata say."""
    span = xmp.panorama_span(metadata.xmp, photo.size)
    if span and span > MAX_FLAT_SPAN:
        raise framing.panorama_refusal(span)
    content, capture, pose = (
        _content(photo.pixels),
        read_capture(metadata.tags, metadata.gps),
        xmp.read_pose(metadata.xmp),
    )
    return replace(
        photo,
        hfov=span or _whole_hfov(metadata, photo.size, content),
        exposure_value=capture.exposure_value,
        sun_hints=tuple(candidates(capture)),
        pitch=pose.pitch,
        roll=pose.roll,
        height=pose.height,
        content=content,
    )


def _content(pixels: np.ndarray) -> framing.Box:
    """The part inside a border. Refuses a whole sphere."""
    pixels = _shrink(pixels, FRAMING_SIDE)
    left, top, right, bottom = content = framing.find_content(pixels)
    height, width = pixels.shape[:2]
    inside = pixels[round(top * height) : round(bottom * height), round(left * width) : round(right * width)]
    if framing.wraps_round(inside) or (left == 0 and framing.wraps_round(pixels)):  # a sphere's poles may be blank
        raise framing.panorama_refusal(360)
    return content


def _whole_hfov(metadata: Metadata, size: Size, content: framing.Box) -> float | None:
    """A border is added round what the lens saw, but a letterbox may be painted over it."""
    left, top, right, bottom = content
    inside = size[0] * (right - left), size[1] * (bottom - top)
    hfov = content != framing.WHOLE and bordered_field_of_view(metadata.tags, inside, size)
    return _widened(hfov, 1 / (right - left)) if hfov else field_of_view(metadata.tags, size)


def _widened(hfov: float, factor: float) -> float:
    return math.degrees(2 * math.atan(math.tan(math.radians(hfov / 2)) * factor))


def _open(source: FileSource) -> BinaryIO:
    if isinstance(source, bytes):
        return BytesIO(source)
    if Path(source).suffix.lower() in RAW_SUFFIXES:
        raise SoldNetError(raw.REFUSAL)
    try:
        return Path(source).open("rb")
    except (OSError, ValueError) as error:
        raise SoldNetError(getattr(error, "strerror", None) or error) from error


def _shrink(pixels: np.ndarray, max_side: int | None) -> np.ndarray:
    height, width = pixels.shape[:2]
    target = decoding.fit((width, height), max_side)
    if target == (width, height):
        return np.ascontiguousarray(pixels)
    return decoding.shrink(lambda top, bottom: pixels[top:bottom], (width, height), target)
