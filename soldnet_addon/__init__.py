"""Everything that needs a Blender scene. Scripts use `api`."""

import bpy

from . import jobs, properties
from .actions import live
from .ui import install as install_buttons
from .ui import look, operators, panel, picking, preferences_page, previews

CLASSES = (
    *preferences_page.CLASSES,
    *install_buttons.CLASSES,
    *properties.CLASSES,
    *operators.CLASSES,
    *picking.CLASSES,
    *panel.CLASSES,
    *look.CLASSES,
)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    properties.register()
    live.register()


def unregister() -> None:
    live.unregister()
    jobs.shut_down()
    previews.clear()
    properties.unregister()
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
