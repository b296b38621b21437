"""Blender's images and footage, as the worker takes them."""

import json
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...model_core import SoldNetError, colour
from .. import compat

NOTES = "soldnet_notes"  # what a loaded photo's metadata said about its light
FRAME_SIDE = 768


def notes(image: Any) -> dict[str, Any] | None:
    """A plate's notes, unless another file has since been put in its place."""
    if not (found := json.loads(image.get(NOTES, "null"))):
        return None
    packed = image.packed_file
    is_same = packed.size == found["bytes"] if packed else bpy.path.basename(image.filepath) == found["name"]
    return found if is_same else None


def file_of(picture: Any) -> Path:
    """The file of an image or a clip that is not packed."""
    path = Path(os.path.normpath(bpy.path.abspath(picture.filepath, library=picture.library)))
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


def pixels(image: Any) -> np.ndarray:
    """(rows, columns, 3) values as Blender holds them, row 0 on top."""
    width, height = image.size
    values = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(values.ravel())
    return values[::-1, :, :3]


@dataclass(frozen=True)
class Still:
    image: Any
    turn: int = 1

    @property
    def _unsaved(self) -> bool:
        return self.image.is_dirty or self.image.source != "FILE"

    def describe(self) -> dict[str, Any]:
        image = self.image
        if self._unsaved:
            version = zlib.crc32(self.content().tobytes())
        elif image.packed_file:
            version = image.session_uid, image.packed_file.as_pointer(), image.packed_file.size
        else:
            path = file_of(image)
            version = path, path.stat().st_mtime_ns, path.stat().st_size
        return {"key": repr((version, self.turn)), "name": image.name, "turn": self.turn, "notes": notes(image)}

    def content(self) -> Any:
        image = self.image
        if not self._unsaved:
            return image.packed_file.data if image.packed_file else str(file_of(image))
        if not all(image.size):
            raise SoldNetError(f"The image '{image.name}' has no pixels")
        values = pixels(image)
        return colour.linear_to_bytes(values) if image.is_float else (values * 255 + 0.5).astype(np.uint8)


@dataclass(frozen=True)
class Frame:
    """One frame of a plate that is footage."""

    plate: Any
    number: int
    turn: int

    def describe(self) -> dict[str, Any]:
        picture, user = self.plate.picture, self.plate.background.image_user
        timing = [getattr(owner, name, 0) for owner in (picture, user) for name in ("frame_start", "frame_offset")]
        path = file_of(picture)
        key = repr((path, path.stat().st_mtime_ns, timing, self.number, self.turn))
        return {"key": key, "name": f"{picture.name}, frame {self.number}", "turn": self.turn}

    def content(self) -> bytes:
        with frame_reader(self.plate) as read:
            return read(self.number)


@contextmanager
def frame_reader(plate: Any) -> Iterator[Any]:
    """Yield a function from a frame number to a small PNG. Only the compositor can reach a movie's frames."""
    scene = bpy.data.scenes.new("SOLD-Net Frames")
    try:
        render, scale = scene.render, min(1, FRAME_SIDE / max(plate.size))
        render.resolution_x, render.resolution_y = (max(4, round(side * scale)) for side in plate.size)
        render.engine, render.dither_intensity, scene.view_settings.view_transform = "CYCLES", 0, "Standard"
        compat.set_still_format(render.image_settings, "PNG")
        render.image_settings.compression, render.image_settings.color_mode = 0, "RGB"
        tree, result = compat.start_compositor(scene)
        for node in [node for node in tree.nodes if node.type == "R_LAYERS"]:
            tree.nodes.remove(node)
        fit = tree.nodes.new("CompositorNodeScale")
        compat.scale_to_render(fit, "STRETCH")
        tree.links.new(plate.add_node(tree).outputs[0], fit.inputs[0])
        tree.links.new(fit.outputs[0], result)
        with tempfile.TemporaryDirectory() as folder:
            render.filepath = str(path := Path(folder, "frame.png"))

            def read(number: int) -> bytes:
                scene.frame_current = number
                with bpy.context.temp_override(scene=scene):
                    bpy.ops.render.render(write_still=True, scene=scene.name)
                return path.read_bytes()

            yield read
    finally:
        compat.stop_compositor(scene)
        bpy.data.scenes.remove(scene)
