"""Rendering to a file that the user names, with Blender's chatter kept off the terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy


def render_to(path: Path, scene: Any = None) -> None:
    """Saved by name, since Blender would read the # and braces in a render's own path as patterns."""
    scene = scene or bpy.context.scene
    bpy.ops.render.render(scene=scene.name)
    result = next(image for image in bpy.data.images if image.type == "RENDER_RESULT")
    result.save_render(str(path.resolve()), scene=scene)


@contextmanager
def logged_to(path: Path) -> Iterator[None]:
    """Blender prints from C, past `sys.stdout`."""
    sys.stdout.flush()
    terminal = os.dup(1)
    try:
        with path.open("ab") as log:
            os.dup2(log.fileno(), 1)
            yield
    finally:
        sys.stdout.flush()
        os.dup2(terminal, 1)
        os.close(terminal)
