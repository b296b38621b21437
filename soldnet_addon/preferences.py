"""The add-on's preferences, and the buttons that install the worker's packages."""

import importlib
import os
import sys
import textwrap
from pathlib import Path
from typing import Any, ClassVar

import bpy

from ..model_core.worker.client import WorkerSettings
from .install import dependencies
from .ui.redraw import redraw

ADDON = __name__.rsplit(".", 2)[0]
DEVICES = (
    ("AUTO", "Automatic", "The fastest device that PyTorch finds"),
    ("CUDA", "CUDA", "An NVIDIA graphics card"),
    ("MPS", "Apple GPU", "The graphics processor of an Apple silicon Mac"),
    ("CPU", "CPU", "Leaves all graphics memory to Cycles, and needs a much smaller download than CUDA"),
)


def worker_settings() -> WorkerSettings:
    """The preferences as plain values."""
    python, device, weights = _chosen_path("python"), _preference("device"), _chosen_path("weights")
    # Another Python brings its own packages: ours may be built for a different version.
    folders = [] if python else [folder for folder in dependencies.locate(packages_folder()).values() if folder]
    return WorkerSettings(
        python=str(python or sys.executable),
        paths=list(dict.fromkeys(folders)),
        device=None if device in (None, "AUTO") else device.lower(),
        weights=weights,
    )


def packages_missing() -> bool:
    """Whether the worker cannot start until its packages are installed."""
    return not _chosen_path("python") and not all(dependencies.locate(packages_folder()).values())


def packages_folder() -> Path:
    """Where the install button puts the packages for this version of Python."""
    if ADDON.startswith("bl_ext."):
        home = bpy.utils.extension_path_user(ADDON)
    else:  # registered by a script, so Blender keeps no folder for it
        home = bpy.utils.user_resource("DATAFILES", path=ADDON)
    return Path(home) / f"py{sys.version_info.major}{sys.version_info.minor}"


def draw_install(layout: Any, context: Any) -> None:
    """Draw the state of the packages: an install button, its progress, or why it failed."""
    job, column = SOLDNET_OT_install_packages.job, layout.column()
    if job and job.is_alive():
        share, text = job.progress()
        row = column.row(align=True)
        row.progress(factor=share, text=text)
        row.operator(SOLDNET_OT_cancel_install.bl_idname, text="", icon="X")
        return
    missing = packages_missing()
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


def draw_text(layout: Any, context: Any, text: str, icon: str = "INFO") -> None:
    """A label that wraps to the region's width."""
    pixels = context.region.width / context.preferences.system.ui_scale if context.region else 300
    column = layout.column(align=True)
    for index, line in enumerate(textwrap.wrap(text, max(20, int((pixels - 90) / 6.2)))):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)


def _preference(name: str) -> Any:
    """None when the package was registered by a script, which gives it no preferences."""
    addon = bpy.context.preferences.addons.get(ADDON)
    return getattr(addon.preferences, name, None) if addon else None


def _chosen_path(name: str) -> Path | None:
    """A preference, or else its variable: SOLDNET_PYTHON or SOLDNET_WEIGHTS."""
    text = (_preference(name) or os.environ.get(f"SOLDNET_{name.upper()}", "")).strip().strip('"')
    return Path(bpy.path.abspath(text)).expanduser() if text else None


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

    job: ClassVar[dependencies.Installation | None] = None  # the latest one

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
    def start(cls) -> dependencies.Installation:
        cls.job = dependencies.Installation(packages_folder(), cpu_only=_preference("device") == "CPU")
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
        python, weights = _chosen_path("python"), _chosen_path("weights")
        if weights and not weights.is_dir():
            draw_text(layout, context, f"There is no folder at {weights}", "ERROR")
        if python and not python.is_file():
            draw_text(layout, context, f"There is no Python program at {python}", "ERROR")
        if not python:
            draw_install(layout, context)


CLASSES = (SOLDNET_Preferences, SOLDNET_OT_install_packages, SOLDNET_OT_cancel_install)
