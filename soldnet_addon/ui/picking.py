"""Operators that take clicks in the photo."""

from typing import Any, ClassVar

import numpy as np
from bpy.props import FloatVectorProperty
from bpy_extras import view3d_utils

from ...model_core import SoldNetError
from .. import jobs
from ..actions import arrange, estimate
from ..rig import assembly
from ..scene import placement
from ..scene.plate import Plate
from .operators import HIDDEN, Waiting, required_selection, selection

NAVIGATION = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM"}


class Picking(Waiting):
    """Collects a click for each prompt into `points`, as (u, v) in turn, and then runs its job."""

    prompts: ClassVar[tuple[str, ...]]

    def invoke(self, context: Any, event: Any) -> set[str]:
        if self.properties.is_property_set("points"):
            return super().invoke(context, event)
        try:
            Plate.of(context.scene, context.scene.camera)
            if not context.area or context.area.type != "VIEW_3D":
                raise SoldNetError("Use this from a 3D viewport")
        except SoldNetError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        context.space_data.region_3d.view_perspective = "CAMERA"
        self._clicks: list[float] = []
        self._prompt(context)
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _prompt(self, context: Any) -> None:
        context.area.header_text_set(f"Click {self.prompts[len(self._clicks) // 2]}. Esc cancels")

    def _stop_picking(self, context: Any) -> None:
        context.area.header_text_set(None)
        context.window.cursor_modal_restore()

    def _clicked(self, context: Any, event: Any) -> list[float]:
        region = next(one for one in context.area.regions if one.type == "WINDOW")
        mouse, viewport = ((event.mouse_x - region.x, event.mouse_y - region.y), context.area.spaces.active.region_3d)
        view = Plate.of(context.scene, context.scene.camera).view(placement.evaluated(context.scene))[0]
        ray = np.array(view3d_utils.region_2d_to_vector_3d(region, viewport, mouse))
        point = [float(part) for part in view.camera.project(ray, view.yaw)]
        return point if viewport.view_perspective == "CAMERA" and all(0 <= part <= 1 for part in point) else []

    def modal(self, context: Any, event: Any) -> set[str]:
        if hasattr(self, "_run"):
            return super().modal(context, event)
        if event.type in ("ESC", "RIGHTMOUSE"):
            self._stop_picking(context)
            return {"CANCELLED"}
        if event.type == "LEFTMOUSE" and event.value == "PRESS":
            self._clicks += self._clicked(context, event)
            if len(self._clicks) == len(self.points):
                self._stop_picking(context)
                self.points = self._clicks
                return self.begin(context, has_handler=True)
            self._prompt(context)
        return {"PASS_THROUGH"} if event.type in NAVIGATION else {"RUNNING_MODAL"}


class SOLDNET_OT_place_object(Picking):
    """Click in the photo to stand the active object there"""

    bl_idname = "soldnet.place_object"
    bl_label = "Place Object"
    prompts = ("where the object stands",)

    points: FloatVectorProperty(size=2, default=(0.5, 0.8), options=HIDDEN)

    def job(self, context: Any) -> jobs.Job:
        scene, thing = context.scene, next(filter(placement.can_be_lit, selection(context)), None)
        if not thing:
            raise SoldNetError("No object is selected. Select the object to place")
        u, v = self.points
        return (yield from arrange.stand_at(scene, scene.camera, thing, u, v, relight=True))


class SOLDNET_OT_shadow_hint(Picking):
    """Fix the sun's direction by three clicks on something upright and its shadow"""

    bl_idname = "soldnet.shadow_hint"
    bl_label = "Sun from a Shadow"
    prompts = ("the foot of something upright", "its top", "the tip of its shadow")

    points: FloatVectorProperty(size=6, options=HIDDEN)

    def job(self, context: Any) -> jobs.Job:
        scene, shadow = context.scene, estimate.checked_points(np.reshape(self.points, (3, 2)))
        things = [] if assembly.lit_objects(scene) else required_selection(context)
        return estimate.estimate(scene, scene.camera, things, shadow=shadow)


CLASSES = (SOLDNET_OT_place_object, SOLDNET_OT_shadow_hint)
