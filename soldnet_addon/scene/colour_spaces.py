"""Blender's colour management under any OCIO configuration.

Names differ from studio to studio, so spaces and views are found by what they do to a small chart. The defaults of
the configuration's roles are tried first.
"""

import ast
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Color

from ...model_core import colour
from ...model_core.formats.map_files import encode_radiance

_GREYS = [(level,) * 3 for level in (8, 24, 64, 128, 192, 240)]
CHART = np.array([[*_GREYS, (192, 96, 64), (80, 176, 96), (64, 96, 208)]], np.float32) / 256
EXACT, CLOSE = 1.5 / 255, 8 / 255  # errors on the chart


@dataclass(frozen=True)
class Output:
    """How to show a render so that a plate's pixels come out as they went in."""

    display: str
    view: str
    encode_to: str | None = None  # where no view will do, the compositor encodes, and the view changes nothing


def from_rec709() -> np.ndarray:
    """The (3, 3) matrix that takes a column of linear Rec.709 into the working space."""
    matrix = np.array([Color(primary).from_rec709_linear_to_scene_linear() for primary in np.eye(3)]).T
    return np.eye(3) if np.allclose(matrix, np.eye(3), atol=1e-3) else matrix


def pixels(image: Any) -> np.ndarray:
    """(rows, columns, 3) values as Blender holds them, row 0 on top."""
    width, height = image.size
    values = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(values.ravel())
    return values[::-1, :, :3]


def working_to_rec709(values: np.ndarray) -> np.ndarray:
    return values @ np.linalg.inv(from_rec709()).T.astype(np.float32)


@contextmanager
def _image_of(values: np.ndarray, space: str) -> Iterator[Any]:
    image, data = bpy.data.images.new("SOLD-Net Chart", 1, 1, float_buffer=True), encode_radiance(values)
    try:
        image.pack(data=data, data_len=len(data))
        image.source, image.colorspace_settings.name = "FILE", space
        yield image
    finally:
        bpy.data.images.remove(image)


def decoded(values: np.ndarray, space: str) -> np.ndarray:
    """(rows, columns, 3) values in a space -> linear Rec.709."""
    with _image_of(values, space) as image:
        return working_to_rec709(pixels(image))


def _differs(linear: np.ndarray, wanted: np.ndarray) -> float:
    return float(np.abs(colour.linear_to_srgb(linear) - colour.linear_to_srgb(wanted)).max())


@cache
def is_srgb(space: str) -> bool:
    return _differs(decoded(CHART, space), colour.srgb_to_linear(CHART)) < EXACT


def is_rec709(space: str) -> bool:
    return _differs(decoded(CHART, space), CHART) < EXACT


def _find_space(is_float: bool, hint: str, fits: Callable[[str], bool]) -> str:
    image = bpy.data.images.new("SOLD-Net Chart", 1, 1, float_buffer=is_float)
    default = image.colorspace_settings.name
    names = image.colorspace_settings.bl_rna.properties["name"].enum_items.keys()
    bpy.data.images.remove(image)
    return next(filter(fits, [default, *sorted(names, key=lambda name: hint not in name.lower())]), default)


@cache
def srgb() -> str:
    return _find_space(False, "srgb", is_srgb)


def rec709() -> str:
    return _find_space(True, "709", is_rec709)


def working() -> str:
    return _find_space(True, "linear", lambda space: _differs(decoded(CHART, space), working_to_rec709(CHART)) < EXACT)


def _choices(owner: Any, name: str) -> tuple[str, ...]:
    """Blender lists the displays and the views nowhere but in this message."""
    try:
        setattr(owner, name, "?")
    except TypeError as error:
        return ast.literal_eval(str(error).partition(" not found in ")[2].replace("')", "',)"))
    return ()


def _views(scene: Any, space: str) -> Iterator[tuple[str, str]]:
    """Each display and view, set on the scene in turn. Those that are likely to encode this space come first."""
    display, settings = scene.display_settings, scene.view_settings
    for device in sorted(_choices(display, "display_device"), key=lambda name: "srgb" not in name.lower()):
        display.display_device = device
        views = _choices(settings, "view_transform")
        for view in sorted(views, key=lambda name: (name not in space, name not in ("Standard", "Un-tone-mapped"))):
            settings.view_transform = view
            yield device, view


def _shown(chart: Any, scene: Any, folder: str) -> np.ndarray:
    """The values that a scene's view gives an image."""
    chart.save_render(path := str(Path(folder, "chart.png")), scene=scene)
    shown = bpy.data.images.load(path)
    values = pixels(shown)
    bpy.data.images.remove(shown)
    return values


@contextmanager
def _spare_scene() -> Iterator[Any]:
    scene = bpy.data.scenes.new("SOLD-Net Chart")
    scene.render.dither_intensity = 0
    try:
        yield scene
    finally:
        bpy.data.scenes.remove(scene)


@cache
def views() -> tuple[str, ...]:
    """Those of the display that shows sRGB."""
    with _spare_scene() as scene:
        scene.display_settings.display_device = output().display
        return _choices(scene.view_settings, "view_transform")


@cache
def space_of_view(view: str) -> str | None:
    """The colour space whose values are what one of `views` shows, if the configuration has one."""
    with _spare_scene() as scene, _image_of(CHART, rec709()) as chart, tempfile.TemporaryDirectory() as folder:
        scene.display_settings.display_device, scene.view_settings.view_transform = output().display, view
        shown = _shown(chart, scene, folder)

    def fits(space: str) -> bool:
        return _differs(decoded(shown, space), CHART) < CLOSE

    return space if fits(space := _find_space(True, view.lower(), fits)) else None


def _closest_view(space: str) -> tuple[float, str, str]:
    """The display and view that best give back a file's own values, after their error."""
    found = []
    with _spare_scene() as scene, _image_of(CHART, space) as chart, tempfile.TemporaryDirectory() as folder:
        for display, view in _views(scene, space):
            found.append((float(np.abs(_shown(chart, scene, folder) - CHART).max()), display, view))
            if found[-1][0] < EXACT:
                break
    return min(found)


@cache
def _output(space: str, working_space: bytes) -> Output:
    error, display, view = _closest_view(space)
    if error < CLOSE:
        return Output(display, view)
    return Output(*_closest_view(working())[1:], encode_to=space)


def output(space: str | None = None) -> Output:
    """For a plate in this space; by default for sRGB, which is also how a linear plate is shown."""
    return _output(space or srgb(), from_rec709().tobytes())


def encoded(tree: Any, socket: Any, shown: Output) -> Any:
    """A compositor's picture, ready for this output's view."""
    if not shown.encode_to:
        return socket
    node = tree.nodes.new("CompositorNodeConvertColorSpace")
    node.from_color_space, node.to_color_space = working(), shown.encode_to
    tree.links.new(socket, node.inputs[0])
    return node.outputs[0]
