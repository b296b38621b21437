"""What the click tools draw over the photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy_extras import view3d_utils

from ...model_core.camera import View
from ...model_core.worker.protocol import Point

WHITE, DARK, SUN = (1, 1, 1, 1), (0, 0, 0, 0.7), (1, 0.75, 0.1, 1)
DOT, SUN_DOT = 4, 11  # pixels
_RING = np.stack([np.cos(angles := np.linspace(0, 2 * np.pi, 17)), np.sin(angles)], 1)


@dataclass(frozen=True)
class Sketch:
    """In (u, v) of the photo."""

    points: tuple[Point, ...] = ()
    lines: tuple[tuple[Point, Point], ...] = ()
    sunbeam: tuple[Point, Point] | None = None  # it ends at the sun
    label: str = ""


def strokes(sketch: Sketch, view: View, region: Any, viewport: Any) -> Sequence[tuple[np.ndarray, tuple[float, ...]]]:
    """(n, 2) lines in the region's pixels, each with its colour."""

    def pixels(*points: Point) -> np.ndarray:
        places = (view.position + view.camera.rays(*point, view.yaw) for point in points)
        return np.array(
            [view3d_utils.location_3d_to_region_2d(region, viewport, one, default=(0, 0)) for one in places]
        )

    found = [(pixels(*line), WHITE) for line in sketch.lines]
    found += [(pixels(point) + DOT * _RING, WHITE) for point in sketch.points]
    if sketch.sunbeam:
        found += [(pixels(*sketch.sunbeam), SUN), (pixels(sketch.sunbeam[1]) + SUN_DOT * _RING, SUN)]
    return found


class Overlay:
    """Shows `sketch` in one viewport, until it is removed."""

    def __init__(self, area: Any, view: View) -> None:
        self.sketch, self._area, self._view = Sketch(), area, view
        self._handler = bpy.types.SpaceView3D.draw_handler_add(self._draw, (), "WINDOW", "POST_PIXEL")

    def remove(self) -> None:
        bpy.types.SpaceView3D.draw_handler_remove(self._handler, "WINDOW")
        self._area.tag_redraw()

    def _draw(self) -> None:
        import blf  # these three need a window
        import gpu
        from gpu_extras.batch import batch_for_shader

        if bpy.context.area != self._area:
            return
        region, shader = bpy.context.region, gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
        lines = strokes(self.sketch, self._view, region, bpy.context.region_data)
        gpu.state.blend_set("ALPHA")
        shader.uniform_float("viewportSize", (region.width, region.height))
        for width, outline in ((4, DARK), (2, None)):
            for line, colour in lines:
                shader.uniform_float("lineWidth", width)
                shader.uniform_float("color", outline or colour)
                batch_for_shader(shader, "LINE_STRIP", {"pos": [(x, y, 0) for x, y in line]}).draw(shader)
        gpu.state.blend_set("NONE")
        if self.sketch.label and lines:
            blf.size(0, 14 * bpy.context.preferences.system.ui_scale)
            for shift, colour in ((1, DARK), (0, WHITE)):
                blf.color(0, *colour)
                blf.position(0, lines[-1][0][0, 0] + 8 + shift, lines[-1][0][0, 1] + 8 - shift, 0)
                blf.draw(0, self.sketch.label)
