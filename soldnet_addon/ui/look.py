"""The panel's Look section, and its operators."""

from functools import cache
from typing import Any, ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..actions import layers, look
from ..rig import controls, look_sliders
from ..rig.look import can_show
from ..scene import colour_spaces
from .operators import Browsing, Simple
from .panel import Section

AS_THE_PHOTO = "As the Photo"


@cache
def _views() -> list[tuple[str, str, str]]:
    """Blender needs an enumeration's texts kept alive."""
    named = [(view, view, f"Show the objects as {view} would") for view in filter(can_show, colour_spaces.views())]
    return [(AS_THE_PHOTO, AS_THE_PHOTO, "Roll the objects' highlights off as the photo's are"), *named]


class SOLDNET_OT_object_view(Simple):
    """Give the objects a view transform of their own, such as AgX. The photo stays as it is"""

    bl_idname = "soldnet.object_view"
    bl_label = "Objects' View"
    bl_property = "view"

    view: EnumProperty(name="View", items=lambda _self, _context: _views())

    def invoke(self, context: Any, event: Any) -> set[str]:
        _views()  # finding them takes a scene, which cannot be made while the menu is drawn
        context.window_manager.invoke_search_popup(self)
        return {"RUNNING_MODAL"}

    def act(self, context: Any) -> None:
        look.set_look(context.scene, {"view": None if self.view == AS_THE_PHOTO else self.view})


class SOLDNET_OT_export_layers(Browsing):
    """Render this frame into one multilayer EXR: the plate, the objects, their shadow, mattes, depth, sun and sky"""

    bl_idname = "soldnet.export_layers"
    bl_label = "Export Layers"
    bl_options: ClassVar = set()

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default="*.exr", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def suggest(self, context: Any) -> None:
        self.filepath = "layers.exr"

    def execute(self, context: Any) -> set[str]:
        return Simple.execute(self, context)  # a render cannot be stepped from a timer

    def act(self, context: Any) -> None:
        layers.export_layers(context.scene, self.path)


class SOLDNET_PT_look(Section, bpy.types.Panel):
    bl_label = "Look"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return look.has_look(context.scene) and all(
            controls.key(name) in context.scene for name in look_sliders.SLIDERS
        )

    def draw(self, context: Any) -> None:
        layout, scene = self.layout, context.scene
        layout.use_property_split = True
        layout.prop(scene, controls.path("camera_look"), text=look_sliders.SLIDERS["camera_look"].label)
        for sliders, is_active in ((look_sliders.CAMERA, scene[controls.key("camera_look")]), (look_sliders.SHADOW, 1)):
            column = layout.column(align=True)
            column.active = bool(is_active)
            for name, slider in sliders.items():
                column.prop(scene, controls.path(name), text=slider.label)
        layout.operator("soldnet.object_view", text=f"View: {scene.soldnet.object_view or AS_THE_PHOTO}", icon="COLOR")
        layout.operator("soldnet.export_layers", icon="RENDERLAYERS")


CLASSES = (SOLDNET_OT_object_view, SOLDNET_OT_export_layers, SOLDNET_PT_look)
