"""Operators that take clicks in the photo."""

from contextlib import suppress
from itertools import pairwise
from typing import Any, ClassVar

import bpy
import numpy as np
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty
from bpy_extras import view3d_utils

from ...model_core import SoldNetError, panorama
from ...model_core.known_surface import MIN_ALBEDO, KnownSurface
from ...model_core.sun.hints_shadow import shadow_sun
from ...model_core.worker.protocol import Point
from .. import jobs
from ..actions import arrange, correct, estimate
from ..rig import assembly
from ..scene import colour_spaces, placement, state
from ..scene.plate import Plate
from .operators import HIDDEN, Waiting, required_selection, selection
from .overlay import Overlay, Sketch

NAVIGATION = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM"}


class Picking(Waiting):
    """Collects a click for each prompt into `points`, as (u, v) in turn, and then runs its job."""

    prompts: ClassVar[tuple[str, ...]]
    takes_release: ClassVar = False  # whether letting go of the button counts as a click

    @property
    def picked(self) -> tuple[Point, ...]:
        return estimate.checked_points(np.reshape(self.points, (-1, 2)))

    def sketch(self, points: tuple[Point, ...]) -> Sketch:
        """What to draw for the clicks so far, and the pointer as the last of them."""
        return Sketch(points, tuple(pairwise(points)))

    def invoke(self, context: Any, event: Any) -> set[str]:
        if self.properties.is_property_set("points"):
            return super().invoke(context, event)
        try:
            self._view = Plate.of(context.scene, context.scene.camera).view(placement.evaluated(context.scene))[0]
            if not context.area or context.area.type != "VIEW_3D":
                raise SoldNetError("Use this from a 3D viewport")
        except SoldNetError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        context.space_data.region_3d.view_perspective = "CAMERA"
        self._clicks: tuple[Point, ...] = ()
        self._overlay: Any = Overlay(context.area, self._view)
        self._show(context, None)
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def prompt(self) -> str:
        return self.prompts[len(self._clicks)]

    def _show(self, context: Any, pointer: Point | None) -> None:
        context.area.header_text_set(f"{self.prompt()}. Esc cancels")
        self._overlay.sketch = self.sketch((*self._clicks, *filter(None, [pointer]))[: len(self.prompts)])
        context.area.tag_redraw()

    def _stop_picking(self, context: Any) -> None:
        if overlay := getattr(self, "_overlay", None):
            self._overlay = None
            overlay.remove()
            context.area.header_text_set(None)
            context.window.cursor_modal_restore()

    def cancel(self, context: Any) -> None:
        self._stop_picking(context)
        super().cancel(context)

    def _pointer(self, context: Any, event: Any) -> Point | None:
        """None off the photo."""
        region = next(one for one in context.area.regions if one.type == "WINDOW")
        mouse, viewport = ((event.mouse_x - region.x, event.mouse_y - region.y), context.area.spaces.active.region_3d)
        ray = np.array(view3d_utils.region_2d_to_vector_3d(region, viewport, mouse))
        u, v = map(float, self._view.camera.project(ray, self._view.yaw))
        return (u, v) if viewport.view_perspective == "CAMERA" and 0 <= u <= 1 and 0 <= v <= 1 else None

    def is_complete(self, context: Any, event: Any) -> bool:
        """Asked at each event after the last click."""
        return True

    def modal(self, context: Any, event: Any) -> set[str]:
        if hasattr(self, "_run"):
            return super().modal(context, event)
        if event.type in ("ESC", "RIGHTMOUSE"):
            self._stop_picking(context)
            return {"CANCELLED"}
        pointer = self._pointer(context, event)
        is_click = event.value == "PRESS" or (self.takes_release and self._clicks and event.value == "RELEASE")
        if event.type == "LEFTMOUSE" and is_click and pointer:
            self._clicks = (*self._clicks, pointer)[: len(self.prompts)]
        if len(self._clicks) == len(self.prompts) and self.is_complete(context, event):
            self._stop_picking(context)
            self.points = np.ravel(self._clicks)
            return self.begin(context, has_handler=True)
        self._show(context, pointer)
        return {"PASS_THROUGH"} if event.type in NAVIGATION else {"RUNNING_MODAL"}


class SOLDNET_OT_place_object(Picking):
    """Click in the photo to stand the active object there: on the ground, a step or a table"""

    bl_idname = "soldnet.place_object"
    bl_label = "Place Object"
    prompts = ("Click where the object stands",)

    points: FloatVectorProperty(size=2, default=(0.5, 0.8), options=HIDDEN)

    def job(self, context: Any) -> jobs.Job:
        scene, thing = context.scene, next(filter(placement.can_be_lit, selection(context)), None)
        if not thing:
            raise SoldNetError("No object is selected. Select the object to place")
        return (yield from arrange.stand_at(scene, scene.camera, thing, *self.picked[0], relight=True))


class SOLDNET_OT_shadow_hint(Picking):
    """Fix the sun's direction by three clicks on something upright and its shadow"""

    bl_idname = "soldnet.shadow_hint"
    bl_label = "Sun from a Shadow"
    prompts = ("Click the foot of something upright", "Click its top", "Click the tip of its shadow")

    points: FloatVectorProperty(size=6, options=HIDDEN)

    def sketch(self, points: tuple[Point, ...]) -> Sketch:
        lines = tuple((points[0], other) for other in points[1:])
        if len(points) == 3:
            with suppress(SoldNetError):
                azimuth, elevation = panorama.to_angles(shadow_sun(self._view.camera, *points))
                (top_u, top_v), (tip_u, tip_v) = points[1:]
                beyond = top_u + 0.4 * (top_u - tip_u), top_v + 0.4 * (top_v - tip_v)
                label = f"Sun {elevation:.0f}° up, {abs(azimuth):.0f}° to the {'right' if azimuth > 0 else 'left'}"
                return Sketch(points, lines, (points[2], beyond), label)
        return Sketch(points, lines)

    def job(self, context: Any) -> jobs.Job:
        scene = context.scene
        things = [] if assembly.lit_objects(scene) else required_selection(context)
        return estimate.estimate(scene, scene.camera, things, shadow=self.picked)


class SOLDNET_OT_match_surface(Picking):
    """Click level ground of a known kind, to set the light's strength and colour by it"""

    bl_idname = "soldnet.match_surface"
    bl_label = "Match a Surface"
    prompts = ("Click a clean patch of it, on level ground",)

    points: FloatVectorProperty(size=2, options=HIDDEN)

    def job(self, context: Any) -> jobs.Job:
        scene, own = context.scene, context.scene.soldnet
        albedo = own.surface
        if own.surface == "colour":
            albedo = colour_spaces.working_to_rec709(np.array(own.surface_colour)).clip(MIN_ALBEDO, 1)
        things = [] if assembly.lit_objects(scene) else required_selection(context)
        return estimate.estimate(scene, scene.camera, things, surface=KnownSurface.of((self.picked[0], albedo)))


class SOLDNET_OT_put_in_front(Picking):
    """Click a real thing in the photo, to put it in front of your objects or behind them"""

    bl_idname = "soldnet.put_in_front"
    bl_label = "In Front or Behind"
    prompts = ("Click the real thing",)

    points: FloatVectorProperty(size=2, options=HIDDEN)
    in_front: BoolProperty(default=True, options=HIDDEN)

    def job(self, context: Any) -> jobs.Job:
        return correct.mark(context.scene, *self.picked[0], self.in_front)


class SOLDNET_OT_set_scale(Picking):
    """Click the foot and the top of something upright, and type its real height"""

    bl_idname = "soldnet.set_scale"
    bl_label = "Set Scale"
    prompts = ("Click the foot of something whose height you know", "Click its top")

    points: FloatVectorProperty(size=4, options=HIDDEN)
    height: FloatProperty(subtype="DISTANCE", min=0, options=HIDDEN)

    def prompt(self) -> str:
        if len(self._clicks) < len(self.prompts):
            return super().prompt()
        return f"Type its height, such as 1.8 m or 6 ft, and press Enter: {getattr(self, '_typed', '')}|"

    def is_complete(self, context: Any, event: Any) -> bool:
        typed, units = getattr(self, "_typed", ""), context.scene.unit_settings
        if event.value != "PRESS":
            return False
        self._typed = typed[:-1] if event.type == "BACK_SPACE" else typed + event.unicode.strip("\r\n")
        if event.type not in ("RET", "NUMPAD_ENTER"):
            return False
        with suppress(ValueError, SyntaxError):
            system = "METRIC" if units.system == "NONE" else units.system
            system = "IMPERIAL" if any(unit in typed for unit in ("ft", "in", "'", '"')) else system
            self.height = bpy.utils.units.to_value(system, "LENGTH", typed.replace(",", ".")) * state.metre(
                context.scene
            )
        return self.height > 0

    def job(self, context: Any) -> jobs.Job:
        foot, top = self.picked
        return correct.set_scale(context.scene, context.scene.camera, foot, top, self.height)


class SOLDNET_OT_set_horizon(Picking):
    """Drag the horizon up or down, or drag along it to tilt it too"""

    bl_idname = "soldnet.set_horizon"
    bl_label = "Drag Horizon"
    prompts = ("Drag the horizon up or down, or drag along the true one",) * 2
    takes_release = True

    points: FloatVectorProperty(size=4, options=HIDDEN)

    def sketch(self, points: tuple[Point, ...]) -> Sketch:
        camera = correct.levelled(self._view.camera, *points) if len(points) == 2 else self._view.camera
        ends = np.transpose(camera.project(panorama.to_direction([-camera.hfov / 2, camera.hfov / 2], 0)))
        left, right = estimate.checked_points(np.nan_to_num(ends))
        return Sketch(points[-1:], ((left, right),), label="Horizon")

    def job(self, context: Any) -> jobs.Job:
        first, second = self.picked
        return correct.set_horizon(context.scene, context.scene.camera, first, second)


CLASSES = (
    SOLDNET_OT_place_object,
    SOLDNET_OT_shadow_hint,
    SOLDNET_OT_match_surface,
    SOLDNET_OT_put_in_front,
    SOLDNET_OT_set_scale,
    SOLDNET_OT_set_horizon,
)
