"""The add-on's page in Blender's preferences."""

from typing import Any

import bpy

from ..preferences import ADDON, chosen_path
from .install import draw_install
from .text import draw_text

DEVICES = (
    ("AUTO", "Automatic", "The fastest device that PyTorch finds"),
    ("CUDA", "CUDA", "An NVIDIA graphics card"),
    ("MPS", "Apple GPU", "The graphics processor of an Apple silicon Mac"),
    ("CPU", "CPU", "Leaves all graphics memory to Cycles, and needs a much smaller download than CUDA"),
)


class SOLDNET_Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON

    device: bpy.props.EnumProperty(name="Device", description="Where the estimator runs", items=DEVICES)
    weights: bpy.props.StringProperty(
        name="Weights Folder",
        description="A folder made by `soldnet train`. Leave empty for the shipped weights",
        subtype="DIR_PATH",
    )
    python: bpy.props.StringProperty(
        name="Python",
        description="A Python program that already has the packages. Leave empty for Blender's own",
        subtype="FILE_PATH",
    )

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.use_property_split = True
        for name in ("device", "weights", "python"):
            layout.prop(self, name)
        python, weights = chosen_path("python"), chosen_path("weights")
        if weights and not weights.is_dir():
            draw_text(layout, context, f"There is no folder at {weights}", "ERROR")
        if python and not python.is_file():
            draw_text(layout, context, f"There is no Python program at {python}", "ERROR")
        if not python:
            draw_install(layout, context)


CLASSES = (SOLDNET_Preferences,)
