"""The add-on's preferences, as plain values. `ui/preferences_page.py` declares and draws them."""

import os
import sys
from pathlib import Path
from typing import Any

import bpy

from ..model_core.errors import SoldNetError
from ..model_core.worker.launch import WorkerSettings
from .install import installation, packages

ADDON = __name__.rsplit(".", 2)[0]


def worker_settings() -> WorkerSettings:
    """How to start the worker."""
    python = chosen_path("python")
    # Another Python brings its own packages: ours may be built for a different version.
    folders = [] if python else [folder for folder in packages.locate(packages_folder()).values() if folder]
    return WorkerSettings(
        python=str(python or sys.executable),
        paths=list(dict.fromkeys(folders)),
        device=device(),
        weights=chosen_path("weights"),
    )


def packages_missing() -> bool:
    """Whether the worker cannot start until its packages are installed, as is so while they are being replaced."""
    if chosen_path("python"):
        return False
    return installation.under_way() or not all(packages.locate(packages_folder()).values())


def require_packages() -> None:
    """Say why the worker cannot start, if it cannot."""
    if not packages_missing():
        return
    if installation.under_way():
        raise SoldNetError("PyTorch is being installed. Try again when that has finished")
    raise SoldNetError("PyTorch is not installed. Press Install PyTorch in the SOLD-Net panel")


def packages_folder() -> Path:
    """Where the install button puts the packages for this version of Python."""
    if ADDON.startswith("bl_ext."):
        home = bpy.utils.extension_path_user(ADDON)
    else:  # registered by a script, so Blender keeps no folder for it
        home = bpy.utils.user_resource("DATAFILES", path=ADDON)
    return packages.folder_in(Path(home))


def device() -> str | None:
    """PyTorch's name for the chosen device, or None for the best."""
    choice = _preference("device")
    return None if choice in (None, "AUTO") else choice.lower()


def chosen_path(name: str) -> Path | None:
    """A preference, or else its variable: SOLDNET_PYTHON or SOLDNET_WEIGHTS."""
    text = (_preference(name) or os.environ.get(f"SOLDNET_{name.upper()}", "")).strip().strip('"')
    return Path(bpy.path.abspath(text)).expanduser() if text else None


def _preference(name: str) -> Any:
    """None when the package was registered by a script, which gives it no preferences."""
    addon = bpy.context.preferences.addons.get(ADDON)
    return getattr(addon.preferences, name, None) if addon else None
