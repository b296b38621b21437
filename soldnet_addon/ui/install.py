"""The buttons that install the worker's packages, and their progress."""

import importlib
from typing import Any, ClassVar

import bpy

from .. import jobs, preferences
from ..install.installation import Installation
from .redraw import redraw
from .text import draw_text


def needs_attention() -> bool:
    """Whether `draw_install` has something to say that the user should not have to look for."""
    job = SOLDNET_OT_install_packages.job
    return preferences.packages_missing() or bool(job and (job.error or job.note))


def draw_install(layout: Any, context: Any) -> None:
    """Draw the state of the packages: an install button, its progress, or why it failed."""
    job, column = SOLDNET_OT_install_packages.job, layout.column()
    if job and job.note and not job.error:
        draw_text(column, context, job.note, "ERROR")
    if job and job.is_alive():
        share, text = job.progress()
        row = column.row(align=True)
        row.progress(factor=share, text=text)
        row.operator(SOLDNET_OT_cancel_install.bl_idname, text="", icon="X")
        return
    missing = preferences.packages_missing()
    if job and job.error:
        draw_text(column, context, f"The install failed and changed nothing. {job.error}", "ERROR")
        column.operator("wm.path_open", text="Open the Log", icon="TEXT").filepath = str(job.log)
    elif missing:
        draw_text(column, context, "SOLD-Net needs PyTorch: a download of 250 MB, or 3 GB for NVIDIA cards.")
    if not bpy.app.online_access:
        draw_text(column, context, "Installing needs online access.", "INTERNET_OFFLINE")
        if not bpy.app.online_access_override:
            column.prop(context.preferences.system, "use_online_access", text="Allow Online Access")
    label = "Install PyTorch" if missing else "Reinstall PyTorch"
    column.operator(SOLDNET_OT_install_packages.bl_idname, text=label, icon="IMPORT")


def _follow_install() -> float | None:
    """A timer that redraws the progress bar until the install ends."""
    job = SOLDNET_OT_install_packages.job
    running = job is not None and job.is_alive()
    if not running:
        importlib.invalidate_caches()  # or the new folder stays unseen
    redraw()
    return 0.25 if running else None


class SOLDNET_OT_install_packages(bpy.types.Operator):
    """Download PyTorch and the image readers into this extension's own folder"""

    bl_idname = "soldnet.install_packages"
    bl_label = "Install PyTorch"

    job: ClassVar[Installation | None] = None  # the latest one, which outlives the click

    @classmethod
    def poll(cls, context: Any) -> bool:
        if not bpy.app.online_access:
            cls.poll_message_set("Turn on Allow Online Access in Preferences > System > Network")
            return False
        if cls.job and cls.job.is_alive():
            cls.poll_message_set("An install is running")
            return False
        return True

    @classmethod
    def unregister(cls) -> None:
        if bpy.app.timers.is_registered(_follow_install):
            bpy.app.timers.unregister(_follow_install)
        if cls.job:
            cls.job.cancel()
            cls.job.join()
            cls.job = None

    @classmethod
    def start(cls) -> Installation:
        jobs.shut_down()  # a worker would go on with the old build, and on Windows holds its files
        cls.job = Installation(preferences.packages_folder(), cpu_only=preferences.device() == "cpu")
        cls.job.start()
        return cls.job

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.start()
        bpy.app.timers.register(_follow_install, persistent=True)
        return {"FINISHED"}

    def execute(self, context: Any) -> set[str]:
        job = self.start()
        job.join()
        importlib.invalidate_caches()
        if job.error:
            self.report({"ERROR"}, f"The install failed and changed nothing. {job.error}")
            return {"CANCELLED"}
        if job.note:
            self.report({"WARNING"}, job.note)
        return {"FINISHED"}


class SOLDNET_OT_cancel_install(bpy.types.Operator):
    """Stop installing, and remove what has been downloaded"""

    bl_idname = "soldnet.cancel_install"
    bl_label = "Cancel Install"
    bl_options: ClassVar = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        if job := SOLDNET_OT_install_packages.job:
            job.cancel()
        return {"FINISHED"}


CLASSES = (SOLDNET_OT_install_packages, SOLDNET_OT_cancel_install)
