"""The SOLD-Net tab of the 3D viewport's sidebar."""

from typing import Any, ClassVar

import bpy

from ...model_core.worker.protocol import Estimate
from ..actions import export
from ..jobs import session
from ..rig import assembly, controls
from ..scene import ledger, placement, stand_ins, state, sun_lamp
from ..scene.plate import Plate
from . import previews
from .install import draw_install, needs_attention
from .text import draw_text

MAX_DISAGREEMENT = 10  # degrees between the scene's camera and the photo's


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "SOLD-Net"


class Section(Sidebar):
    bl_parent_id = "SOLDNET_PT_main"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}


class LitSection(Section):
    @classmethod
    def poll(cls, context: Any) -> bool:
        own = context.scene.soldnet
        return bool(own.is_lit and own.sun and own.thumbnail)


def _spot(scene: Any, light: Any) -> dict[str, str]:
    """A label's text and icon."""
    if not any(scene.soldnet.lighting.estimate.sun.irradiance):
        return {"text": "Overcast", "icon": "OUTLINER_DATA_VOLUME"}
    visibility = controls.visibility_now(scene, light)
    if light.standing.across_edge and scene.soldnet.catcher:
        return {"text": "Across a shadow's edge", "icon": "IMAGE_ALPHA"}
    sunlit = visibility > 0.5
    return {
        "text": f"In {'sun' if sunlit else 'shade'} ({visibility:.0%} sun)",
        "icon": "LIGHT_SUN" if sunlit else "SHADING_SOLID",
    }


def confidence(estimate: Estimate) -> str:
    if not any(estimate.sun.irradiance):
        return "The sky is overcast." if estimate.sunny < 0.2 else "Probably overcast. If not, set Edit > Weather."
    if estimate.sun_cone <= 5:
        return f"The sun's direction is exact, from {estimate.sun_source}."
    if estimate.sun_cone <= 30:
        degree = "Sure" if estimate.sun_cone <= 15 else "Fairly sure"
        return f"{degree} of the sun's direction, from {estimate.sun_source}."
    return "Unsure of the sun's direction. If the photo has a shadow, use Edit > Sun from a Shadow."


class SOLDNET_PT_main(Sidebar, bpy.types.Panel):
    bl_label = "SOLD-Net"

    def draw(self, context: Any) -> None:
        layout, scene, own = self.layout, context.scene, context.scene.soldnet
        if needs_attention():
            draw_install(layout.box(), context)
        column = layout.column()
        column.operator("soldnet.load_photo", icon="IMAGE_DATA")
        if plate := Plate.find(scene, scene.camera):
            column.operator("soldnet.place_object", icon="RESTRICT_SELECT_OFF")
        row = column.row()
        row.scale_y = 1.5
        lighting = "soldnet.bake_lighting" if plate and plate.is_footage else "soldnet.estimate_lighting"
        row.operator(lighting, icon="LIGHT_SUN").composite = own.auto_composite and not own.lights
        if session.run and session.run.text:  # under the buttons, so that they stay where they are
            layout.label(text=f"{session.run.text}... Esc cancels", icon="TIME", translate=False)
        notes = (own.lighting.estimate.doubt, *session.advice) if own.is_lit else ()
        for text in filter(None, (session.problem, session.fallback, plate and plate.doubt, *notes)):
            draw_text(layout, context, text, "ERROR")
        if own.is_lit and (disagreement := own.lighting.disagreement) > MAX_DISAGREEMENT:
            box = layout.box()
            draw_text(box, context, f"The camera differs from the photo's by {disagreement:.0f}°.", "ERROR")
            box.operator("soldnet.match_camera", icon="VIEW_CAMERA")


class SOLDNET_PT_light(LitSection, bpy.types.Panel):
    bl_label = "Light"
    bl_options: ClassVar = set()

    def draw(self, context: Any) -> None:
        layout, scene, own = self.layout, context.scene, context.scene.soldnet
        light, estimate = export.light_of(scene, context.object), own.lighting.estimate
        if light.sky_lit and light.sun_lit:
            layout.template_icon(previews.icon(scene, light), scale=9)
        column = layout.column(align=True)
        column.label(**_spot(scene, light), translate=False)
        if sun_lamp.is_turned(own, own.sun):
            column.label(text="Sun from your edit", icon="GREASEPENCIL")
        else:
            draw_text(column, context, confidence(estimate))
        for index, one in enumerate(own.lights if len(own.lights) > 1 else ()):
            row = column.row()
            row.label(
                text=one.object.name if one.object else "(deleted)", icon=_spot(scene, one)["icon"], translate=False
            )
            row.operator("soldnet.forget_object", text="", icon="X", emboss=False).index = index


class SOLDNET_PT_edit(LitSection, bpy.types.Panel):
    bl_label = "Edit"

    def draw(self, context: Any) -> None:
        layout, scene, own = self.layout, context.scene, context.scene.soldnet
        layout.use_property_split = True
        layout.operator("soldnet.shadow_hint", icon="LIGHT_SUN")
        row = layout.row(align=True)
        row.use_property_split = False
        row.operator("soldnet.match_surface", icon="EYEDROPPER")
        row.prop(own, "surface", text="")
        if own.surface == "colour":
            layout.prop(own, "surface_colour")
        column = layout.column(align=True)
        for name, axis in (("sun_azimuth", 2), ("sun_elevation", 0)):
            row = column.row(align=True)
            row.use_property_decorate = False
            row.prop(own, name)
            row.prop_decorator(own.sun, "rotation_euler", index=axis)
        column.prop(own.sun.data, "angle", text="Softness")
        for labels in (
            {"sun_gain": "Sun", "sun_tint": "Colour"},
            {"sky_gain": "Sky", "sky_tint": "Colour"},
            {"exposure": "Exposure"},
        ):
            column = layout.column(align=True)
            for name, label in labels.items():
                column.prop(scene, controls.path(name), text=label)
        column = layout.column(align=True)
        column.prop(scene, controls.path("fix_visibility"), text="Set Visibility")
        if controls.fixed_visibility(scene) is not None:
            column.prop(scene, controls.path("sun_visibility"), text="Visibility", slider=True)
        column = layout.column()
        for name in ("weather", "sun_in_map"):
            column.prop(own, name)
        column.use_property_split = False
        for name in state.LENDERS:
            column.label(text=own.bl_rna.properties[name].name)
            column.template_ID(own, name, open="image.open")
        if own.baked:
            draw_text(layout, context, "After moving the sun or changing the weather, bake again to relight the maps.")
        row = layout.row(align=True)
        row.operator("soldnet.reset_edits", icon="LOOP_BACK")
        row.operator("soldnet.export_map", icon="EXPORT")


class SOLDNET_PT_shape(Section, bpy.types.Panel):
    bl_label = "Shape and Scale"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(Plate.find(context.scene, context.scene.camera))

    def draw(self, context: Any) -> None:
        layout, own = self.layout, context.scene.soldnet
        layout.prop(own, "camera_height")
        row = layout.row(align=True)
        row.operator("soldnet.set_scale", icon="DRIVER_DISTANCE")
        row.operator("soldnet.set_horizon", icon="NOCURVE")
        layout.prop(own, "use_shape")
        if own.shape:
            row = layout.row(align=True)
            row.operator("soldnet.put_in_front", text="In Front", icon="SELECT_SUBTRACT").in_front = True
            row.operator("soldnet.put_in_front", text="Behind", icon="SELECT_EXTEND").in_front = False
            layout.operator("soldnet.edit_shape", icon="EDITMODE_HLT")


class SOLDNET_PT_composite(Section, bpy.types.Panel):
    bl_label = "Composite"

    def draw(self, context: Any) -> None:
        layout, own = self.layout, context.scene.soldnet
        layout.prop(own, "auto_composite")
        layout.operator("soldnet.setup_composite", icon="NODE_COMPOSITING")
        if own.catcher:
            layout.prop(own.catcher, "location", index=2, text="Ground Height")
        marked = bool(context.object and placement.stands_for_the_photo(context.object))
        text = "Unmark Holdouts" if marked else "Mark as Holdouts"
        layout.operator("soldnet.mark_holdouts", text=text, icon="HOLDOUT_ON").holdout = not marked
        for floor in ledger.changed(context.scene, stand_ins.FLOOR):
            draw_text(layout, context, f"'{floor.name}' is taken to be the photo's ground. Unmark it to see it.")


class SOLDNET_PT_motion(Section, bpy.types.Panel):
    bl_label = "Motion"

    def draw(self, context: Any) -> None:
        layout, scene, own = self.layout, context.scene, context.scene.soldnet
        row = layout.row()
        row.active = not own.baked
        row.prop(own, "live")
        layout.operator("soldnet.bake_lighting", icon="RENDER_ANIMATION").composite = (
            own.auto_composite and not own.lights
        )
        if own.baked:
            layout.label(text="Baked for frames {} to {}".format(*own.lighting.frames), translate=False)
        if (thing := context.object) and (thing in assembly.lit_objects(scene) or placement.can_be_lit(thing)):
            layout.prop(thing, "soldnet_anchor")


class SOLDNET_PT_finish(Section, bpy.types.Panel):
    bl_label = "Clean Up"
    bl_order = 1
    bl_options: ClassVar = {"HIDE_HEADER"}

    def draw(self, context: Any) -> None:
        if context.scene.soldnet.lights or context.scene.soldnet.overrides:
            self.layout.operator("soldnet.restore", icon="RECOVER_LAST")
        if session.worker:
            self.layout.operator("soldnet.stop_worker", icon="QUIT")


CLASSES = (
    SOLDNET_PT_main,
    SOLDNET_PT_light,
    SOLDNET_PT_edit,
    SOLDNET_PT_shape,
    SOLDNET_PT_composite,
    SOLDNET_PT_motion,
    SOLDNET_PT_finish,
)
