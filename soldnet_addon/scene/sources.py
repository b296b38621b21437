"""Blender's images and footage, as the worker takes them."""

import hashlib
import os
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...model_core import SoldNetError, colour, records
from ...model_core.worker.protocol import Content, Notes, Role, Source
from . import colour_spaces, frames, movies
from .frames import FRAME_SIDE
from .state import ROLE

NOTES = "soldnet_notes"  # the custom property of a loaded photo's image


def notes(image: Any) -> Notes | None:
    """A plate's notes, unless another file has since been put in its place."""
    if '"key"' not in image.get(NOTES, ""):
        return None
    found, packed = records.from_json(Notes, image[NOTES]), image.packed_file
    is_same = packed.size == found.bytes if packed else bpy.path.basename(image.filepath) == found.name
    return found if is_same else None


def is_loaded(picture: Any) -> bool:
    """Whether Load Photo brought in this image or clip."""
    return bool(picture) and (ROLE if movies.is_clip(picture) else NOTES) in picture


def is_linear_file(picture: Any) -> bool:
    return picture.filepath.lower().endswith((".exr", ".hdr"))


def _key(*version: Any) -> str:
    return hashlib.sha256(repr(version).encode()).hexdigest()[:32]


def file_of(picture: Any) -> Path:
    """The file of an image or a clip that is not packed."""
    path = Path(os.path.normpath(movies.file(picture)))
    if not path.is_file():
        raise SoldNetError(f"The file of '{picture.name}' is missing: there is no {path}")
    return path


def size_of_file(image: Any) -> tuple[int, int]:
    path = file_of(image)
    return _decoded_size(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _decoded_size(path: Path, version: int) -> tuple[int, int]:
    image = bpy.data.images.load(str(path))
    width, height = image.size
    bpy.data.images.remove(image)
    return width, height


@dataclass(frozen=True)
class Still:
    image: Any
    turn: int = 1
    role: Role = "photo"

    @property
    def _unsaved(self) -> bool:
        return self.image.is_dirty or self.image.source != "FILE"

    @property
    def _is_retagged(self) -> bool:
        """Whether Blender has been told that the file is in another space than the worker would take it to be."""
        is_usual = colour_spaces.is_rec709 if is_linear_file(self.image) else colour_spaces.is_srgb
        return self.role == "photo" and not is_usual(self.image.colorspace_settings.name)

    def describe(self) -> Source:
        image, known = self.image, notes(self.image)
        space = image.colorspace_settings.name if self._is_retagged else None
        if self._unsaved:
            key = _key(zlib.crc32(self._shown().tobytes()))
        elif known and image.packed_file and not space:
            key = known.key  # the worker has it from Load Photo
        elif image.packed_file:
            key = _key(image.session_uid, image.packed_file.as_pointer(), image.packed_file.size, space)
        else:
            path = file_of(image)
            key = _key(path, path.stat().st_mtime_ns, path.stat().st_size, space)
        return Source(key, image.name, self.turn, known, self.role)

    def content(self) -> Content:
        image = self.image
        if self._unsaved or self._is_retagged:
            return self._shown()
        return image.packed_file.data if image.packed_file else str(file_of(image))

    def _shown(self) -> np.ndarray:
        """What Blender holds, in sRGB, at no more than a few times the size that the worker reads."""
        image, space = self.image, self.image.colorspace_settings.name
        if not all(image.size):
            raise SoldNetError(f"The image '{image.name}' has no pixels")
        step = max(1, max(image.size) // (2 * FRAME_SIDE))
        values = colour_spaces.pixels(image)[step // 2 :: step, step // 2 :: step]
        if image.is_float:
            return colour.linear_to_bytes(colour_spaces.working_to_rec709(values))
        if colour_spaces.is_srgb(space):
            return (values * 255 + 0.5).astype(np.uint8)
        return colour.linear_to_bytes(colour_spaces.decoded(values, space))


@dataclass(frozen=True)
class Frame:
    """One frame of a plate that is footage."""

    plate: Any
    number: int
    turn: int

    def describe(self) -> Source:
        picture, user = self.plate.picture, self.plate.background.image_user
        timing = [getattr(owner, name, 0) for owner in (picture, user) for name in ("frame_start", "frame_offset")]
        path = file_of(picture)
        key = _key(path, path.stat().st_mtime_ns, timing, self.number, picture.colorspace_settings.name)
        return Source(key, f"{picture.name}, frame {self.number}", self.turn)

    def content(self) -> Content:
        with frames.reader(self.plate) as read:
            return read(self.number, FRAME_SIDE)
