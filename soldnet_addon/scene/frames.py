"""Reading the frames of footage. Blender gives scripts no pixels of them, so a scene of our own renders them.

The worker reads the files of an ordinary sequence itself, which is quicker.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from .. import compat
from . import colour_spaces, movies

FRAME_SIDE = 768
READABLE = (".jpg", ".jpeg", ".png", ".tif", ".tiff")
Reader = Callable[[int, int], bytes | str]


def _is_plain(picture: Any) -> bool:
    """Whether its file shows as it does in the compositor, which is several times slower to read it with."""
    if not movies.is_clip(picture) or movies.is_distorted(picture) or movies.header(picture).hdr:
        return False
    return colour_spaces.is_srgb(picture.colorspace_settings.name) and not colour_spaces.output().encode_to


def _composite(scene: Any, plate: Any) -> None:
    tree, result = compat.start_compositor(scene)
    for node in [node for node in tree.nodes if node.type == "R_LAYERS"]:
        tree.nodes.remove(node)
    fit = tree.nodes.new("CompositorNodeScale")
    compat.scale_to_render(fit, "STRETCH")
    tree.links.new(plate.add_node(tree).outputs[0], fit.inputs[0])
    straight = fit.outputs[0]
    if movies.is_distorted(plate.picture):
        straight = compat.distorted(tree, straight, plate.picture, "UNDISTORT")
    tree.links.new(colour_spaces.encoded(tree, straight, colour_spaces.output()), result)


@contextmanager
def reader(plate: Any) -> Iterator[Reader]:
    """Yield a function from a frame's number and the longest side that is wanted to a PNG, or to a file's path."""
    has_files = _is_plain(plate.picture) and plate.picture.source == "SEQUENCE"
    with _renderer(plate) as render:

        def read(number: int, longest: int) -> bytes | str:
            path = movies.frame_file(plate.picture, number) if has_files else None
            return str(path) if path and path.suffix.lower() in READABLE and path.is_file() else render(number, longest)

        yield read


@contextmanager
def _renderer(plate: Any) -> Iterator[Reader]:
    scene, size, strip = bpy.data.scenes.new("SOLD-Net Frames"), plate.size, None
    try:
        render, shown = scene.render, colour_spaces.output()
        render.engine, render.dither_intensity, render.compositor_device = "CYCLES", 0, "CPU"
        scene.display_settings.display_device, scene.view_settings.view_transform = shown.display, shown.view
        compat.set_still_format(render.image_settings, "PNG")
        render.image_settings.compression, render.image_settings.color_mode = 0, "RGB"
        if _is_plain(clip := plate.picture) and clip.source == "MOVIE":
            start = clip.frame_start - clip.frame_offset
            strip = compat.new_strips(scene).new_movie("Footage", str(movies.file(clip)), 1, start)
            strip.colorspace_settings.name = clip.colorspace_settings.name
        else:
            _composite(scene, plate)
        with tempfile.TemporaryDirectory() as folder:
            render.filepath = str(path := Path(folder, "frame.png"))

            def read(number: int, longest: int) -> bytes:
                scale = min(1, min(longest, FRAME_SIDE) / max(size))
                width, height = (max(4, round(side * scale)) for side in size)
                scene.frame_current, render.resolution_x, render.resolution_y = number, width, height
                if strip:
                    strip.transform.scale_x, strip.transform.scale_y = width / size[0], height / size[1]
                with bpy.context.temp_override(scene=scene):
                    bpy.ops.render.render(write_still=True, scene=scene.name)
                return path.read_bytes()

            yield read
    finally:
        compat.stop_compositor(scene)
        bpy.data.scenes.remove(scene)
