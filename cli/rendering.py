"""Rendering to a file that the user names."""

from pathlib import Path

import bpy


def render_to(path: Path) -> None:
    """Saved by name, since Blender would read the # and braces in a render's own path as patterns."""
    bpy.ops.render.render()
    next(image for image in bpy.data.images if image.type == "RENDER_RESULT").save_render(str(path.resolve()))
